//! pre-commit/action, and the same for prek.

use super::{Action, Inputs, Translated, Translation, from_pypi};

pub(super) const ACTION: Action = (&["pre-commit/action", "j178/prek-action"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let tool = if inputs.name.contains("prek") { "prek" } else { "pre-commit" };
    let install = from_pypi(tool, inputs.version("prek-version"));
    if inputs.or("install-only", "") == "true" {
        return Ok(Translation::installing(install));
    }
    let arguments =
        inputs.get("extra_args").unwrap_or_else(|| inputs.or("extra-args", "--all-files"));
    Ok(Translation::checking(
        install,
        format!("{tool} run --show-diff-on-failure --color=always {arguments}"),
    ))
}
