//! astral-sh/ruff-action.

use super::{Action, Inputs, Translated, Translation, from_pypi};

pub(super) const ACTION: Action = (&["astral-sh/ruff-action", "chartboost/ruff-action"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let version = inputs
        .version("version")
        .or_else(|| pinned_in(&inputs.file(&inputs.or("version-file", "pyproject.toml"))?));
    let arguments = inputs.or("args", "check");
    let mut translation = Translation::installing(from_pypi("ruff", version));
    if arguments != "--version" {
        translation.checks =
            format!("RUFF_OUTPUT_FORMAT=github ruff {arguments} {}", inputs.or("src", "."));
    }
    Ok(translation)
}

/// The range in the first requirement on ruff, such as `"ruff>=0.6"`.
fn pinned_in(text: &str) -> Option<String> {
    let range = |part: &str| {
        Some(part.trim().strip_prefix("ruff")?.replace(' ', ""))
            .filter(|range| range.starts_with(['=', '<', '>', '~']))
    };
    text.split(['"', '\'', '\n'])
        .filter_map(range)
        .find(|range| range.ends_with(|last: char| last.is_ascii_digit() || last == '*'))
}
