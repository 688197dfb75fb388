//! actions/setup-python.

use ci_heal_types::Language;

use super::{Action, Inputs, Translated, Translation};

pub(super) const ACTION: Action = (&["actions/setup-python"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let listed =
        inputs.get("python-version").and_then(|list| Some(list.lines().last()?.trim().to_owned()));
    let from_file = || match inputs.or("python-version-file", ".python-version") {
        path if path.ends_with(".toml") => inputs.toml(&path, &["project", "requires-python"]),
        path => inputs.version_in(&path, &["python"]),
    };
    Ok(Translation::toolchain(Language::Python, listed.or_else(from_file)))
}
