//! pre-commit and prek.

use super::{Call, Effect, Reading};

pub(super) fn read(call: &Call<'_>) -> Reading {
    match call.subcommands(&["-c", "--config"]).0 {
        "install" | "install-hooks" => Reading::Does(Effect::Fetch),
        _ => Reading::InstallsAndChecks("install-hooks".to_owned()),
    }
}
