//! EmbarkStudios/cargo-deny-action.

use super::{Action, Inputs, Translated, Translation, from_crates};

pub(super) const ACTION: Action = (&["embarkstudios/cargo-deny-action"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let check = format!(
        "cargo deny --manifest-path {} {} {} {}",
        inputs.or("manifest-path", "Cargo.toml"),
        inputs.or("arguments", "--all-features"),
        inputs.or("command", "check"),
        inputs.or("command-arguments", ""),
    );
    Ok(Translation::checking(from_crates("cargo-deny", "cargo-deny", None), check))
}
