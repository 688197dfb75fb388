//! Maven and its wrapper.

use super::{Call, Effect, Reading};

pub(super) fn read(call: &Call<'_>) -> Reading {
    let goals =
        call.operands(&["-f", "--file", "-s", "--settings", "-pl", "--projects", "-P", "-T"]);
    let publishes = |goal: &str| {
        goal.split(':').any(|part| {
            part.ends_with("deploy")
                || matches!(part, "release" | "sonar" | "coveralls" | "publish")
        })
    };
    if goals.iter().any(|(_, goal)| publishes(goal)) {
        Reading::Does(Effect::Publish)
    } else if !goals.is_empty()
        && goals
            .iter()
            .all(|(_, goal)| matches!(*goal, "dependency:go-offline" | "dependency:resolve"))
    {
        Reading::Does(Effect::Fetch)
    } else {
        Reading::InstallsAndChecks(call.with_arguments("--fail-never"))
    }
}
