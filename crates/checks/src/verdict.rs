//! Whether GitHub has confirmed a fix.

use std::collections::BTreeSet;

use ci_heal_types::{Check, CheckKind, Conclusion};

use crate::CommitChecks;
use crate::rollup::{is_failing, is_passing, is_pending};

/// What the checks on our commit say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Observation {
    /// The checks that failed and all required ones have passed, and none that passed or was a check run before fails or still runs.
    Confirmed,
    /// These checks fail.
    Failing(Vec<String>),
    /// These checks have not finished, or not reported yet.
    Waiting(Vec<String>),
    /// These checks were skipped or cancelled, so nothing will confirm the fix.
    Unconfirmed(Vec<String>),
}

/// Compares the checks on our commit with those on its parent. Where `required` is unknown, every check counts as required.
pub fn observe(
    before: &[Check],
    now: &CommitChecks,
    required: Option<&BTreeSet<String>>,
) -> Observation {
    let names = |checks: &[Check], select: fn(&Check) -> bool| -> BTreeSet<String> {
        checks.iter().filter(|check| select(check)).map(|check| check.name.clone()).collect()
    };
    let mut failing = names(&now.checks, is_failing);
    failing.extend(now.broken_run().map(|run| run.workflow().to_owned()));
    if !failing.is_empty() {
        return Observation::Failing(failing.into_iter().collect());
    }
    let (failed, passed, reported) =
        (names(before, is_failing), names(before, is_passing), names(&now.checks, |_| true));
    let needed = &failed | required.unwrap_or(&reported);
    // A leg that was cancelled when its sibling failed has never passed anywhere.
    let watched = &(&needed | &passed) | &names(before, |check| check.kind == CheckKind::CheckRun);
    // A job that needs others reports only when they have finished.
    let absent = if now.is_running() { &watched } else { &needed } - &reported;
    let waiting = &(&names(&now.checks, is_pending) & &watched) | &absent;
    if !waiting.is_empty() || now.checks.is_empty() {
        return Observation::Waiting(waiting.into_iter().collect());
    }
    let has_run = names(&now.checks, |check| {
        is_passing(check) && check.conclusion != Some(Conclusion::Skipped)
    });
    let unconfirmed =
        &(&failed - &has_run) | &(&names(&now.checks, |check| !is_passing(check)) & &watched);
    if unconfirmed.is_empty() {
        Observation::Confirmed
    } else {
        Observation::Unconfirmed(unconfirmed.into_iter().collect())
    }
}
