//! The counts of one pull request. They belong to no watch, so a new watch grants no new attempts.

use std::collections::{BTreeMap, BTreeSet};

use ci_heal_types::{CheckKind, CommitId};
use serde::{Deserialize, Serialize};

use super::{CheckResult, Reading};

const REMEMBERED_HEADS: usize = 32;
/// No reading takes this many milliseconds, so a greater gap means that a clock was set back.
const LONGEST_READING: i64 = 120_000;

/// What has failed on a pull request, and on how many commits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ledger {
    head: Option<CommitId>,
    read_at: i64,
    earlier_heads: Vec<CommitId>,
    /// For each name, the earlier heads on which it has failed since it last passed.
    failed_on: BTreeMap<String, BTreeSet<CommitId>>,
    /// For each name, the latest result on the head from each suite that reports under it.
    standings: BTreeMap<String, Vec<Standing>>,
    /// An earlier head had check runs, so statuses alone are not the whole of CI.
    expects_check_runs: bool,
    /// Since when nothing has run or failed on the head.
    pub(super) quiet_since: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Standing {
    kind: CheckKind,
    suite: Option<u64>,
    id: u64,
    is_failing: bool,
    /// It has passed on this head, which wiped out its earlier failures.
    has_passed: bool,
}

impl Ledger {
    /// The head commit, as last read.
    pub fn head(&self) -> Option<&CommitId> {
        self.head.as_ref()
    }

    /// Whether this commit is the head or was lately.
    pub fn knows(&self, commit: &CommitId) -> bool {
        self.head() == Some(commit) || self.earlier_heads.contains(commit)
    }

    /// For each check, on how many commits it has failed since it last passed.
    pub fn attempts(&self) -> BTreeMap<String, usize> {
        self.failures().into_iter().map(|(name, commits)| (name, commits.len())).collect()
    }

    /// Takes the head from a reading, unless a later reading came first.
    pub(super) fn follow(&mut self, reading: &Reading) -> bool {
        if (1..LONGEST_READING).contains(&(self.read_at - reading.at)) {
            return false;
        }
        self.read_at = reading.at;
        if self.head() != Some(&reading.head) {
            self.failed_on = self.failures();
            self.expects_check_runs = self
                .standings
                .values()
                .flatten()
                .any(|standing| standing.kind == CheckKind::CheckRun);
            self.standings.clear();
            self.quiet_since = None;
            self.earlier_heads.splice(..0, self.head.replace(reading.head.clone()));
            self.earlier_heads.truncate(REMEMBERED_HEADS);
        }
        true
    }

    /// Counts a pass or a failure on the head, and gives its attempt. Nothing, if a later result is known.
    pub(super) fn record(&mut self, result: &CheckResult) -> Option<usize> {
        let CheckResult { kind, suite, id, .. } = *result;
        let standings = self.standings.entry(result.name.clone()).or_default();
        let known = standings.iter().position(|known| (known.kind, known.suite) == (kind, suite));
        if known.is_some_and(|index| standings[index].id > id) {
            return None;
        }
        let is_failing = result.conclusion.is_failing();
        let has_passed =
            known.is_some_and(|index| standings.remove(index).has_passed) || !is_failing;
        standings.push(Standing { kind, suite, id, is_failing, has_passed });
        Some(self.failures_of(&result.name).len())
    }

    /// A pass that arrives after the next push still wipes out the failures before its commit.
    pub(super) fn record_late_pass(&mut self, name: &str, commit: &CommitId) {
        let Some(place) = self.earlier_heads.iter().position(|head| head == commit) else { return };
        if let Some(failed_on) =
            self.failed_on.get_mut(name).filter(|failed_on| !failed_on.contains(commit))
        {
            failed_on.retain(|head| self.earlier_heads[..place].contains(head));
        }
        self.failed_on.retain(|_, commits| !commits.is_empty());
    }

    /// Takes in a reading in which all has passed. It is not believed while a later failure is known.
    pub(super) fn record_green(&mut self, results: &[CheckResult]) -> bool {
        let mut is_green = true;
        for (name, standings) in &mut self.standings {
            for standing in standings.iter_mut().filter(|standing| standing.is_failing) {
                let is_later = |result: &CheckResult| {
                    result.name == *name && result.kind == standing.kind && result.id >= standing.id
                };
                if results.iter().any(is_later) {
                    (standing.is_failing, standing.has_passed) = (false, true);
                }
                is_green &= !standing.is_failing;
            }
        }
        is_green
    }

    /// Whether a check that failed before has yet to report on the head, or only a quick status has.
    pub(super) fn awaits_more(&self, results: &[CheckResult]) -> bool {
        (self.expects_check_runs && results.iter().all(|result| result.kind == CheckKind::Status))
            || self.failed_on.keys().any(|name| results.iter().all(|result| result.name != *name))
    }

    /// A check that a green head does not have was renamed or removed, and will never pass.
    pub(super) fn forget_absent(&mut self, results: &[CheckResult]) {
        self.expects_check_runs = false;
        self.failed_on.retain(|name, _| results.iter().any(|result| result.name == *name));
    }

    fn failures(&self) -> BTreeMap<String, BTreeSet<CommitId>> {
        let names = self.failed_on.keys().chain(self.standings.keys());
        let all = names.map(|name| (name.clone(), self.failures_of(name)));
        all.filter(|(_, commits)| !commits.is_empty()).collect()
    }

    /// A pass wipes out only its own failures: a job of the same name in another workflow may still be red.
    fn failures_of(&self, name: &str) -> BTreeSet<CommitId> {
        let standings = self.standings.get(name).map_or(&[][..], Vec::as_slice);
        let is_reset =
            !standings.is_empty() && standings.iter().all(|standing| standing.has_passed);
        let earlier = self.failed_on.get(name).filter(|_| !is_reset).into_iter().flatten();
        let head = self.head().filter(|_| standings.iter().any(|standing| standing.is_failing));
        earlier.chain(head).cloned().collect()
    }
}
