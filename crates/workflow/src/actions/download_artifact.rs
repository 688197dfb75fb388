//! actions/download-artifact. Jobs run apart here, so there is nothing to download.

use super::{Action, Inputs, Translated};

pub(super) const ACTION: Action = (&[NAME], translate);
pub(crate) const NAME: &str = "actions/download-artifact";

fn translate(_: &Inputs<'_>) -> Translated {
    Err("artifacts are not passed between jobs here".to_owned())
}
