//! Whether GitHub has confirmed a fix.

use std::collections::BTreeSet;

use ci_heal_types::{Check, CheckKind, Conclusion};

use crate::CommitChecks;
use crate::rollup::{is_failing, is_passing, is_pending};

/// A check's name and workflow.
type Identity = (String, Option<String>);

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
    let select = |checks: &[Check], select: fn(&Check) -> bool| -> BTreeSet<Identity> {
        checks
            .iter()
            .filter(|check| select(check))
            .map(|check| (check.name.clone(), check.workflow.clone()))
            .collect()
    };
    let names = |checks: BTreeSet<Identity>| {
        let mut names: Vec<String> = checks.into_iter().map(|(name, _)| name).collect();
        names.dedup();
        names
    };
    let mut failing = select(&now.checks, is_failing);
    failing.extend(now.broken_run().map(|run| (run.workflow().to_owned(), None)));
    if !failing.is_empty() {
        return Observation::Failing(names(failing));
    }
    let (failed, reported) = (select(before, is_failing), select(&now.checks, |_| true));
    // A requirement is a bare name, which every check of that name must meet.
    let bearers = |name: &String| {
        let named: Vec<Identity> = reported
            .iter()
            .filter(|(known, _)| known.eq_ignore_ascii_case(name))
            .cloned()
            .collect();
        if named.is_empty() { vec![(name.clone(), None)] } else { named }
    };
    let needed = &failed
        | &required.map_or_else(
            || reported.clone(),
            |required| required.iter().flat_map(bearers).collect(),
        );
    // A leg that was cancelled when its sibling failed has never passed anywhere.
    let watched =
        &needed | &select(before, |check| is_passing(check) || check.kind == CheckKind::CheckRun);
    // A job that needs others reports only when they have finished.
    let absent = if now.is_running() { &watched } else { &needed } - &reported;
    let waiting = &(&select(&now.checks, is_pending) & &watched) | &absent;
    if !waiting.is_empty() || now.checks.is_empty() || now.held_run().is_some() {
        return Observation::Waiting(names(waiting));
    }
    let has_run = select(&now.checks, |check| {
        is_passing(check) && check.conclusion != Some(Conclusion::Skipped)
    });
    let mut unconfirmed =
        &(&failed - &has_run) | &(&select(&now.checks, |check| !is_passing(check)) & &watched);
    unconfirmed.extend(
        now.unpassed_run()
            .filter(|_| unconfirmed.is_empty())
            .map(|run| (run.workflow().to_owned(), None)),
    );
    if unconfirmed.is_empty() {
        Observation::Confirmed
    } else {
        Observation::Unconfirmed(names(unconfirmed))
    }
}
