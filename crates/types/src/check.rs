//! What GitHub reports on a commit.

use serde::{Deserialize, Serialize};

/// One check run or commit status.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    /// The check run's name, or the status's context.
    pub name: String,
    /// The workflow file behind it, where that is known. Two workflows may name a job alike.
    pub workflow: Option<String>,
    /// Which of GitHub's two systems reported it.
    pub kind: CheckKind,
    /// Whether it has finished.
    pub status: CheckStatus,
    /// How it finished.
    pub conclusion: Option<Conclusion>,
    /// Where a person reads more.
    pub url: Option<String>,
}

/// GitHub's two systems for reporting on a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckKind {
    /// The Checks API, which Actions uses.
    CheckRun,
    /// The older commit statuses.
    Status,
}

/// How far a check, run or job has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    /// It waits for a runner.
    Queued,
    /// It is running.
    InProgress,
    /// It has a conclusion.
    Completed,
    /// Any other state, none of which is finished.
    #[serde(other)]
    Pending,
}

/// How a check, run, job or step finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    /// It passed.
    Success,
    /// It failed.
    Failure,
    /// It finished without a verdict, which GitHub counts as a pass.
    Neutral,
    /// It was stopped, most often by a newer push.
    Cancelled,
    /// Its condition was false.
    Skipped,
    /// It ran out of time.
    TimedOut,
    /// A person must act first.
    ActionRequired,
    /// GitHub gave up on it.
    Stale,
    /// Its workflow could not start.
    StartupFailure,
    /// A value that is newer than this program. It never counts as a pass.
    #[serde(other)]
    Unknown,
}

impl Conclusion {
    /// Whether this is a failure. A cancelled run is neither failing nor passing.
    pub fn is_failing(self) -> bool {
        matches!(self, Self::Failure | Self::TimedOut | Self::ActionRequired | Self::StartupFailure)
    }

    /// Whether this satisfies a required check.
    pub fn is_passing(self) -> bool {
        matches!(self, Self::Success | Self::Neutral | Self::Skipped)
    }
}

/// One verdict for all the checks of a commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rollup {
    /// The verdict.
    pub conclusion: RollupConclusion,
    /// How many checks there are.
    pub total: usize,
    /// The names of those that failed.
    pub failing: Vec<String>,
    /// The names of those that have not finished.
    pub pending: Vec<String>,
}

/// The verdict of a [`Rollup`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RollupConclusion {
    /// At least one check failed.
    Failure,
    /// None failed, and at least one has not finished.
    Pending,
    /// Every check passed.
    Success,
    /// There is no verdict: no check reported, or one was cancelled.
    None,
}
