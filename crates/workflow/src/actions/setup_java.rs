//! actions/setup-java.

use ci_heal_types::Language;

use super::{Action, Inputs, Translated, Translation};

pub(super) const ACTION: Action = (&["actions/setup-java"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let listed =
        inputs.get("java-version").and_then(|list| Some(list.lines().last()?.trim().to_owned()));
    let version =
        listed.or_else(|| inputs.version_in(&inputs.get("java-version-file")?, &["java"]));
    Ok(Translation::toolchain(Language::Java, version))
}
