//! What the gate is told: single events, and readings of a whole pull request.

use ci_heal_types::{CheckKind, CheckStatus, CommitId, Conclusion};
use serde_json::Value;

use crate::reported::Reported;

/// One thing that CI said about a commit.
#[derive(Clone, Debug)]
pub struct CiEvent {
    /// How it came.
    pub origin: Origin,
    /// GitHub's name for it, such as `check_run`.
    pub kind: String,
    /// The commit.
    pub head: CommitId,
    /// The result, if a check has finished.
    pub result: Option<CheckResult>,
    /// The webhook's payload, or one shaped like it.
    pub payload: Value,
}

/// How an event came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// GitHub sent it.
    Webhook,
    /// We read it, as we will again and again.
    Poll,
}

/// A finished check run or commit status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckResult {
    /// The check's name.
    pub name: String,
    /// Which system reported it.
    pub kind: CheckKind,
    /// Its id. A later result of the same check has a higher one.
    pub id: u64,
    /// Its check suite, which tells apart two workflows' jobs of one name.
    pub suite: Option<u64>,
    /// How it finished.
    pub conclusion: Conclusion,
    /// Where a person reads more.
    pub url: Option<String>,
}

impl CheckResult {
    pub(super) fn of(Reported { check, id, suite, .. }: Reported) -> Option<Self> {
        let conclusion = check.conclusion.filter(|_| check.status == CheckStatus::Completed)?;
        Some(Self { name: check.name, kind: check.kind, id, suite, conclusion, url: check.url })
    }

    /// Whether it failed or passed. A cancelled run did neither.
    pub fn is_decisive(&self) -> bool {
        self.conclusion.is_failing() || self.conclusion.is_passing()
    }
}

/// A pull request, as GitHub showed it at one time.
#[derive(Clone, Debug)]
pub struct Reading {
    /// When the reading began, in milliseconds since 1970.
    pub at: i64,
    /// Its head commit.
    pub head: CommitId,
    /// Whether it is open.
    pub state: PullState,
    /// What its checks come to, if they were read.
    pub verdict: Option<Verdict>,
    /// Its finished checks, if they were read.
    pub results: Vec<CheckResult>,
}

/// Whether a pull request is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullState {
    /// It is.
    Open,
    /// It was merged.
    Merged,
    /// It was closed without merging.
    Closed,
}

/// What all the checks of a commit come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Something fails or still runs.
    Unsettled,
    /// Everything has finished and passed.
    Passed,
    /// Nothing fails or runs, and yet it is no pass.
    Stalled(Stall),
}

/// Why no verdict is coming.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    /// No check has reported, or all were skipped.
    NoChecks,
    /// A check was cancelled.
    Cancelled,
    /// A person must approve a workflow run.
    AwaitsApproval,
    /// GitHub could not start a workflow.
    BrokenWorkflow,
}
