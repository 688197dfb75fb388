//! actions/setup-node.

use ci_heal_types::Language;

use super::{Action, Inputs, Translated, Translation};

pub(super) const ACTION: Action = (&["actions/setup-node"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let from_file = || {
        let path = inputs.get("node-version-file")?;
        if !path.ends_with("package.json") {
            return inputs.version_in(&path, &["node", "nodejs"]);
        }
        let manifest: serde_json::Value = serde_json::from_str(&inputs.file(&path)?).ok()?;
        ["volta", "engines"]
            .iter()
            .find_map(|table| manifest[table]["node"].as_str())
            .map(str::to_owned)
    };
    Ok(Translation::toolchain(Language::Node, inputs.get("node-version").or_else(from_file)))
}
