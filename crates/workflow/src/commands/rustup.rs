//! rustup.

use ci_heal_types::{Language, Toolchain};

use super::{Call, Effect, Reading};

const WITH_VALUE: &[&str] = &["--profile", "--component", "-c", "--target", "-t", "--toolchain"];

pub(super) fn read(call: &Call<'_>) -> Reading {
    let operands: Vec<&str> = call.operands(WITH_VALUE).into_iter().map(|(_, word)| word).collect();
    let channels = match operands.as_slice() {
        ["run", ..] => return call.launches(2, WITH_VALUE, false),
        ["toolchain", "install" | "add", channels @ ..]
        | ["override", "set" | "add", channels @ ..] => channels,
        ["install" | "update" | "default", channels @ ..] => channels,
        _ => &[],
    };
    let toolchain = |channel: &&str| Toolchain {
        language: Language::Rust,
        version: Some((*channel).to_owned()),
    };
    Reading::Needs(
        channels.iter().filter(|channel| !channel.contains('$')).map(toolchain).collect(),
        Box::new(Reading::Does(Effect::Fetch)),
    )
}
