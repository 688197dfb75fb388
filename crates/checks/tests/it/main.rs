//! Rolling checks up, and GitHub's verdict on a fix.

#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

mod gate;

use ci_heal_checks::{CommitChecks, Observation, observe, rollup};
use ci_heal_types::{Check, CheckKind, CheckStatus, RollupConclusion};

/// Checks written as `name:conclusion`, or as a bare name for one that still runs.
fn checks(text: &str) -> Vec<Check> {
    let check = |word: &str| {
        let (name, conclusion) = word.split_once(':').map_or((word, None), |(name, end)| {
            (name, Some(serde_json::from_value(end.into()).unwrap()))
        });
        let status =
            if conclusion.is_some() { CheckStatus::Completed } else { CheckStatus::InProgress };
        Check {
            name: name.to_owned(),
            workflow: None,
            kind: CheckKind::CheckRun,
            status,
            conclusion,
            url: None,
        }
    };
    text.split_whitespace().map(check).collect()
}

#[test]
fn only_passes_roll_up_to_success() {
    for (text, conclusion) in [
        ("a:success b:skipped c:neutral", RollupConclusion::Success),
        ("a:timed_out b", RollupConclusion::Failure),
        ("a:success b", RollupConclusion::Pending),
        ("a:success b:cancelled", RollupConclusion::None),
        ("a:something_new", RollupConclusion::None),
        ("a:skipped", RollupConclusion::None),
        ("", RollupConclusion::None),
    ] {
        assert_eq!(rollup(&checks(text)).conclusion, conclusion, "{text}");
    }
}

#[test]
fn a_fix_is_confirmed_only_by_the_checks_that_matter() {
    let name = |name: &str| vec![name.to_owned()];
    for (now, required, expected) in [
        ("red:success green:success cut:success slow", Some(""), Observation::Confirmed),
        ("red:success green:success cut", Some(""), Observation::Waiting(name("cut"))),
        ("red:success green:success slow", None, Observation::Waiting(name("slow"))),
        ("red:success green:success", Some("review"), Observation::Waiting(name("review"))),
        ("red:success green", Some(""), Observation::Waiting(name("green"))),
        ("green:success", Some(""), Observation::Waiting(name("red"))),
        ("red:skipped green:success", Some(""), Observation::Unconfirmed(name("red"))),
        ("red:success green:cancelled", Some(""), Observation::Unconfirmed(name("green"))),
        ("red:success green:failure", Some(""), Observation::Failing(name("green"))),
    ] {
        let required = required.map(|names| names.split_whitespace().map(str::to_owned).collect());
        let now = CommitChecks { checks: checks(now), ..CommitChecks::default() };
        assert_eq!(
            observe(&checks("red:failure green:success cut:cancelled"), &now, required.as_ref()),
            expected,
            "{now:?}"
        );
    }
}
