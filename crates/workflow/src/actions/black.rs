//! psf/black.

use super::{Action, Inputs, Translated, Translation, from_pypi};

pub(super) const ACTION: Action = (&["psf/black"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let package = if inputs.or("jupyter", "") == "true" { "black[jupyter]" } else { "black" };
    let check =
        format!("black {} {}", inputs.or("options", "--check --diff"), inputs.or("src", "."));
    Ok(Translation::checking(from_pypi(package, inputs.version("version")), check))
}
