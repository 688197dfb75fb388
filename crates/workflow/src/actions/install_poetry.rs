//! The actions that install Poetry.

use super::{Action, Inputs, Translated, Translation, from_pypi};
use crate::shell::quote;

pub(super) const ACTION: Action =
    (&["snok/install-poetry", "abatilo/actions-poetry", "gr1n/setup-poetry"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let mut script =
        from_pypi("poetry", inputs.version("version").or_else(|| inputs.version("poetry-version")));
    for setting in ["create", "in-project"] {
        if let Some(value) = inputs.get(&format!("virtualenvs-{setting}")) {
            script.push_str(&format!("\npoetry config virtualenvs.{setting} {}", quote(&value)));
        }
    }
    Ok(Translation::installing(script))
}
