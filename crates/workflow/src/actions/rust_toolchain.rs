//! The actions that make a Rust toolchain the default.

use ci_heal_types::Language;

use super::{Action, Inputs, Translated, Translation};

pub(super) const ACTION: Action =
    (&["dtolnay/rust-toolchain", "actions-rs/toolchain", "hecrj/setup-rust-action"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let is_channel = |name: &&str| {
        name.starts_with("1.")
            || ["stable", "beta", "nightly"].iter().any(|channel| name.starts_with(channel))
    };
    let asked = inputs
        .get("toolchain")
        .or_else(|| inputs.get("rust-version"))
        .or_else(|| Some(inputs.reference).filter(is_channel).map(str::to_owned));
    // These actions set rustup's default, and a toolchain file outranks that.
    let channel =
        if inputs.or("override", "") == "true" { asked } else { from_file(inputs).or(asked) };
    Ok(Translation::toolchain(Language::Rust, channel))
}

pub(super) fn from_file(inputs: &Inputs<'_>) -> Option<String> {
    let channel = |file| inputs.toml(file, &["toolchain", "channel"]);
    channel("rust-toolchain")
        .or_else(|| channel("rust-toolchain.toml"))
        .or_else(|| inputs.version_in("rust-toolchain", &[]))
}
