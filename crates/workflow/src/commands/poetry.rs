//! poetry, and the Python project managers that share its verbs.

use super::{Call, Effect, Reading};

const WITH_VALUE: &[&str] = &["-C", "--directory", "-e", "--env"];

pub(super) fn read(call: &Call<'_>) -> Reading {
    Reading::Does(match call.subcommands(WITH_VALUE).0 {
        "run" => return call.launches(1, WITH_VALUE, call.tool == "hatch"),
        "publish" => Effect::Publish,
        "install" | "sync"
            if call.has(&["--no-root", "--no-self", "--only-deps"]) || call.tool == "pipenv" =>
        {
            Effect::Fetch
        }
        "install" | "sync" => Effect::Build,
        "config" | "env" | "self" | "venv" | "use" => Effect::Fetch,
        _ => Effect::Check,
    })
}
