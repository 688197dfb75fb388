//! The go command.

use super::{Call, Effect, Reading, raw_text};
use crate::shell::{Word, quote};

pub(super) fn read(call: &Call<'_>) -> Reading {
    let is_remote = call.arguments.iter().any(|word| word.text.contains('@'));
    match call.subcommands(&["-C"]) {
        ("mod", "download") | ("get", _) => Reading::Does(Effect::Fetch),
        ("install", _) if is_remote => Reading::Does(Effect::Fetch),
        ("install", _) => Reading::Does(Effect::Build),
        ("env", _) => Reading::Does(Effect::Neutral),
        ("run", package) if package.contains('@') => call.launches(1, &["-C"], true),
        _ => Reading::InstallsAndChecks("mod download".to_owned()),
    }
}

pub(super) fn narrow(arguments: &[Word], tests: &[String]) -> Option<String> {
    let function = |test: &String| {
        test.split(['/', '.', ' ', ':']).find(|part| part.starts_with("Test")).map(str::to_owned)
    };
    let functions: Vec<String> = tests.iter().map(function).collect::<Option<_>>()?;
    let pattern = quote(&format!("^({})$", functions.join("|")));
    (arguments.first()?.text == "test").then(|| format!("{} -run {pattern}", raw_text(arguments)))
}
