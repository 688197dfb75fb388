//! cargo.

use ci_heal_types::{Language, Toolchain};

use super::{Call, Effect, Reading, quote_all, raw_text};
use crate::shell::Word;

pub(super) fn read(call: &Call<'_>) -> Reading {
    let effect = match call.subcommands(&["--config", "-Z", "--color"]).0 {
        "publish" if call.has(&["--dry-run"]) => Effect::Check,
        "publish" | "login" | "yank" | "owner" | "release" => Effect::Publish,
        "install" if call.has(&["--path"]) => Effect::Build,
        "update" if call.has(&["--locked"]) => Effect::Check,
        "install" | "binstall" | "fetch" | "update" | "generate-lockfile" => Effect::Fetch,
        _ => Effect::Check,
    };
    let channel = call
        .arguments
        .first()
        .and_then(|word| word.text.strip_prefix('+'))
        .filter(|name| !name.contains('$'));
    let toolchain = channel
        .map(|channel| Toolchain { language: Language::Rust, version: Some(channel.to_owned()) });
    let reading = if effect == Effect::Check {
        Reading::InstallsAndChecks("fetch".to_owned())
    } else {
        Reading::Does(effect)
    };
    Reading::Needs(toolchain.into_iter().collect(), Box::new(reading))
}

pub(super) fn narrow(arguments: &[Word], tests: &[String]) -> Option<String> {
    let subcommand = arguments.iter().find(|word| !word.text.starts_with('+'))?;
    // A doctest's name holds spaces, at which the filter would be split.
    if subcommand.text != "test" || tests.iter().any(|test| test.contains(' ')) {
        return None;
    }
    let separator = if arguments.iter().any(|word| word.text == "--") { "" } else { "-- " };
    Some(format!(
        "{} {separator}{}",
        raw_text(arguments),
        quote_all(tests.iter().map(String::as_str))
    ))
}
