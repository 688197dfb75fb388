//! docker and podman.

use super::{Call, Effect, Reading};

pub(super) fn read(call: &Call<'_>) -> Reading {
    Reading::Does(match call.subcommands(&["-f", "--file"]) {
        ("push" | "login", _) | (_, "push" | "imagetools" | "deploy") => Effect::Publish,
        _ if call.has(&["--push"]) => Effect::Publish,
        ("pull", _) | (_, "pull") => Effect::Fetch,
        _ => Effect::Check,
    })
}
