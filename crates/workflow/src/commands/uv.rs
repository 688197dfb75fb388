//! uv and uvx.

use ci_heal_types::{Language, Toolchain};

use super::{Call, Effect, Reading, pip};

const WITH_VALUE: &[&str] = &[
    "--with",
    "-w",
    "--with-editable",
    "--with-requirements",
    "--from",
    "--group",
    "--only-group",
    "--no-group",
    "--extra",
    "--python",
    "-p",
    "--package",
    "--project",
    "--directory",
    "--index",
    "--env-file",
    "--resolution",
    "--constraints",
    "-c",
];

pub(super) fn read(call: &Call<'_>) -> Reading {
    Reading::Does(match call.subcommands(WITH_VALUE) {
        ("run", _) => return call.launches(1, WITH_VALUE, true),
        ("tool", "run") => return call.launches(2, WITH_VALUE, true),
        ("python", "install") => {
            let toolchain = |(_, version): &(usize, &str)| Toolchain {
                language: Language::Python,
                version: Some((*version).to_owned()),
            };
            return Reading::Needs(
                call.operands(WITH_VALUE)[2..].iter().map(toolchain).collect(),
                Box::new(Reading::Does(Effect::Fetch)),
            );
        }
        ("publish", _) => Effect::Publish,
        ("sync", _)
            if call.has(&[
                "--no-install-project",
                "--no-install-workspace",
                "--only-group",
                "--only-dev",
            ]) =>
        {
            Effect::Fetch
        }
        ("sync", _) => Effect::Build,
        ("pip" | "tool", "install") => pip::install_effect(call),
        ("venv" | "python" | "cache" | "self", _) | ("pip", "sync") => Effect::Fetch,
        ("pip", "list" | "freeze") | ("tree", _) => Effect::Neutral,
        _ => Effect::Check,
    })
}

pub(super) fn read_uvx(call: &Call<'_>) -> Reading {
    call.launches(0, WITH_VALUE, true)
}
