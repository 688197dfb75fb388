//! actions/setup-go.

use ci_heal_types::Language;

use super::{Action, Inputs, Translated, Translation};

pub(super) const ACTION: Action = (&["actions/setup-go"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let version = inputs
        .get("go-version")
        .or_else(|| inputs.version_in(&inputs.get("go-version-file")?, &["go", "golang"]));
    Ok(Translation::toolchain(Language::Go, version))
}
