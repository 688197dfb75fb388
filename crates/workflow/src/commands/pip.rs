//! pip and pipx.

use super::{Call, Effect, Reading};

const REQUIREMENTS: &[&str] = &["-r", "--requirement", "--requirements"];
const WITH_VALUE: &[&str] = &[
    "-r",
    "--requirement",
    "--requirements",
    "-c",
    "--constraint",
    "-i",
    "--index-url",
    "--extra-index-url",
    "-f",
    "--find-links",
    "-t",
    "--target",
    "--python",
    "--group",
    "--cache-dir",
];

pub(super) fn read(call: &Call<'_>) -> Reading {
    Reading::Does(match call.subcommands(WITH_VALUE).0 {
        "install" => install_effect(call),
        "download" | "uninstall" | "config" => Effect::Fetch,
        "list" | "freeze" | "show" | "cache" | "debug" => Effect::Neutral,
        _ => Effect::Check,
    })
}

/// Installing from a path builds the project, and must be done again for each patch.
pub(super) fn install_effect(call: &Call<'_>) -> Effect {
    let lists_a_path = |file: &&str| {
        let text = call.file(file).unwrap_or_default();
        text.lines().any(|line| {
            line.starts_with(['.', '/']) || line.starts_with("-e") || line.contains("file:")
        })
    };
    let names_a_path = call
        .arguments
        .iter()
        .any(|word| word.text.starts_with("-e") || word.text.starts_with("--editable"))
        || call.operands(WITH_VALUE).iter().any(|(_, word)| is_path(word));
    if names_a_path || call.values(REQUIREMENTS).iter().any(lists_a_path) {
        Effect::Build
    } else {
        Effect::Fetch
    }
}

fn is_path(requirement: &str) -> bool {
    let is_remote = requirement.contains("://") && !requirement.contains("file:");
    !is_remote
        && (requirement.starts_with(['.', '$'])
            || requirement.contains('/')
            || requirement.ends_with(".whl"))
}

pub(super) fn read_pipx(call: &Call<'_>) -> Reading {
    match call.subcommands(&["--python"]).0 {
        "run" => call.launches(1, &["--spec", "--python"], true),
        _ => Reading::Does(install_effect(call)),
    }
}
