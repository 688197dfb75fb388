//! Gradle and its wrapper.

use super::{Call, Effect, Reading};

pub(super) fn read(call: &Call<'_>) -> Reading {
    let publishes = |task: &str| {
        let task = task.rsplit(':').next().unwrap_or_default().to_lowercase();
        let sends = [
            "publish",
            "upload",
            "deploy",
            "release",
            "closeandrelease",
            "coveralls",
            "sonar",
            "jib",
        ];
        sends.iter().any(|start| task.starts_with(start)) && !task.ends_with("tomavenlocal")
    };
    if call.operands(&["-x", "-p"]).iter().any(|(_, task)| publishes(task)) || call.has(&["--scan"])
    {
        Reading::Does(Effect::Publish)
    } else {
        Reading::InstallsAndChecks(call.with_arguments("--continue"))
    }
}
