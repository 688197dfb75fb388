//! astral-sh/setup-uv.

use ci_heal_types::Language;

use super::{Action, Inputs, Translated, Translation, from_pypi};

pub(super) const ACTION: Action = (&["astral-sh/setup-uv", "hynek/setup-cached-uv"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let required = || {
        inputs
            .toml("uv.toml", &["required-version"])
            .or_else(|| inputs.toml("pyproject.toml", &["tool", "uv", "required-version"]))
    };
    let mut translation =
        Translation::installing(from_pypi("uv", inputs.version("version").or_else(required)));
    if let Some(version) =
        inputs.get("python-version").or_else(|| inputs.version_in(".python-version", &[]))
    {
        translation.sets_up = Translation::toolchain(Language::Python, Some(version)).sets_up;
        // The version that really runs may be only the nearest to the one that was asked for.
        translation.installs.push_str("\necho \"UV_PYTHON=$(python -c 'import sys; print(\"%d.%d\" % sys.version_info[:2])')\" >> \"$GITHUB_ENV\"");
    }
    if inputs.or("activate-environment", "") == "true" {
        translation.installs.push_str("\nuv venv\necho \"VIRTUAL_ENV=$PWD/.venv\" >> \"$GITHUB_ENV\"\necho \"$PWD/.venv/bin\" >> \"$GITHUB_PATH\"");
    }
    Ok(translation)
}
