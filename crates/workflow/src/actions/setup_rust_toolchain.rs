//! actions-rust-lang/setup-rust-toolchain, which also denies warnings unless told otherwise.

use ci_heal_types::Language;

use super::{Action, Inputs, Translated, Translation, rust_toolchain};
use crate::shell::quote;

pub(super) const ACTION: Action = (&["actions-rust-lang/setup-rust-toolchain"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let listed =
        inputs.get("toolchain").and_then(|list| Some(list.rsplit(',').next()?.trim().to_owned()));
    let mut translation = Translation::toolchain(
        Language::Rust,
        listed.or_else(|| rust_toolchain::from_file(inputs)),
    );
    let flags = if inputs.with.get("rustflags").is_null() {
        Some("-D warnings".to_owned())
    } else {
        inputs.get("rustflags")
    };
    if let Some(flags) = flags {
        translation.installs = format!(
            "[ -n \"$RUSTFLAGS\" ] || echo {} >> \"$GITHUB_ENV\"",
            quote(&format!("RUSTFLAGS={flags}"))
        );
    }
    Ok(translation)
}
