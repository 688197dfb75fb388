//! git.

use super::{Call, Effect, Reading};

pub(super) fn read(call: &Call<'_>) -> Reading {
    Reading::Does(match call.subcommands(&["-C", "-c"]).0 {
        "push" => Effect::Publish,
        "clone" => Effect::Download,
        "fetch" | "submodule" | "lfs" | "remote" => Effect::Fetch,
        "config" | "rev-parse" | "describe" | "log" | "ls-files" | "show" | "merge-base" => {
            Effect::Neutral
        }
        _ => Effect::Check,
    })
}
