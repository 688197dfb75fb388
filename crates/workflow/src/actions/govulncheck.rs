//! golang/govulncheck-action.

use super::{Action, Inputs, Translated};

pub(super) const ACTION: Action = (&["golang/govulncheck-action"], translate);

fn translate(_: &Inputs<'_>) -> Translated {
    Err("it asks a database of advisories, whose answer changes without the source".to_owned())
}
