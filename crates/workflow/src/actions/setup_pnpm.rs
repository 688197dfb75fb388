//! pnpm/action-setup.

use super::{Action, Inputs, Translated, Translation, from_npm};
use crate::commands::package_manifest;

pub(super) const ACTION: Action = (&["pnpm/action-setup"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let declared = || {
        let manifest = package_manifest(
            inputs.files,
            inputs.or("package_json_file", "").trim_end_matches("package.json"),
        );
        Some(
            manifest["packageManager"]
                .as_str()?
                .strip_prefix("pnpm@")?
                .split('+')
                .next()?
                .to_owned(),
        )
    };
    let mut translation =
        Translation::installing(from_npm("pnpm", inputs.version("version").or_else(declared)));
    if inputs.get("run_install").is_some_and(|value| value != "false" && value != "null") {
        translation.checks = "pnpm install".to_owned();
    }
    Ok(translation)
}
