//! baptiste0928/cargo-install.

use super::{Action, Inputs, Translated, Translation, from_crates};

pub(super) const ACTION: Action = (&["baptiste0928/cargo-install"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let package = inputs.get("crate").ok_or("it names no crate")?;
    Ok(Translation::installing(from_crates(&package, &package, inputs.version("version"))))
}
