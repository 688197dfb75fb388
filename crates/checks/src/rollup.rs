//! Many checks as one verdict.

use ci_heal_types::{Check, CheckStatus, Conclusion, Rollup, RollupConclusion};

/// Success needs every check to have passed, and at least one of them to have run.
pub fn rollup(checks: &[Check]) -> Rollup {
    let names = |select: fn(&Check) -> bool| {
        checks.iter().filter(|check| select(check)).map(|check| check.name.clone()).collect()
    };
    let (failing, pending): (Vec<_>, Vec<_>) = (names(is_failing), names(is_pending));
    let has_run = |check: &Check| check.conclusion != Some(Conclusion::Skipped);
    let conclusion = if !failing.is_empty() {
        RollupConclusion::Failure
    } else if !pending.is_empty() {
        RollupConclusion::Pending
    } else if checks.iter().all(is_passing) && checks.iter().any(has_run) {
        RollupConclusion::Success
    } else {
        RollupConclusion::None
    };
    Rollup { conclusion, total: checks.len(), failing, pending }
}

pub(crate) fn is_pending(check: &Check) -> bool {
    check.status != CheckStatus::Completed
}

pub(crate) fn is_failing(check: &Check) -> bool {
    !is_pending(check) && check.conclusion.is_some_and(Conclusion::is_failing)
}

pub(crate) fn is_passing(check: &Check) -> bool {
    !is_pending(check) && check.conclusion.is_some_and(Conclusion::is_passing)
}
