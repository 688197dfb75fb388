//! crate-ci/typos.

use super::{Action, Inputs, Translated, Translation, from_pypi};
use crate::shell::quote;

pub(super) const ACTION: Action = (&["crate-ci/typos"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let version = inputs.reference.strip_prefix('v').map(str::to_owned);
    let config =
        inputs.get("config").map(|file| format!(" --config {}", quote(&file))).unwrap_or_default();
    Ok(Translation::checking(
        from_pypi("typos", version),
        format!("typos {}{config}", inputs.or("files", ".")),
    ))
}
