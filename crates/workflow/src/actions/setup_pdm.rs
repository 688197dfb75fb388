//! pdm-project/setup-pdm.

use ci_heal_types::Language;

use super::{Action, Inputs, Translated, Translation, from_pypi};

pub(super) const ACTION: Action = (&["pdm-project/setup-pdm"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let python = Translation::toolchain(Language::Python, inputs.get("python-version"));
    Ok(Translation { installs: from_pypi("pdm", inputs.version("version")), ..python })
}
