//! The work on one commit: what it is aimed at, where it stands and how it ended.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{BranchRef, PullRequestRef, RepoName};

/// Where a task's source comes from and its fix goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Target {
    /// A folder on this machine.
    Local(PathBuf),
    /// A pull request on GitHub.
    PullRequest(PullRequestRef),
    /// A branch on GitHub that is kept green.
    Branch(BranchRef),
    /// A log that a person imported, by name. No stage runs on it.
    Log(String),
}

impl Target {
    /// Its repository, if it is on GitHub.
    pub fn repository(&self) -> Option<&RepoName> {
        match self {
            Self::PullRequest(PullRequestRef { repository, .. })
            | Self::Branch(BranchRef { repository, .. }) => Some(repository),
            Self::Local(_) | Self::Log(_) => None,
        }
    }
}

/// A step of the state machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Read what failed.
    Collect,
    /// Set aside what no patch could mend.
    Triage,
    /// Make it fail here.
    Reproduce,
    /// Find a candidate.
    Repair,
    /// Prove the candidate.
    Verify,
    /// Hand over the fix.
    Publish,
    /// Wait for GitHub's verdict.
    Observe,
    /// The task has ended.
    Outcome,
}

impl Stage {
    /// Whether it runs the project's code, and so takes a sandbox and its time.
    pub fn runs_code(self) -> bool {
        matches!(self, Self::Reproduce | Self::Repair | Self::Verify)
    }
}

/// The rung of the repair ladder that made a patch, cheapest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// A patch that was verified for the same failure before.
    Remembered,
    /// The failing tool's own fix mode.
    Fixer,
    /// A language model.
    Model,
    /// An outside coding agent.
    Agent,
}

/// How a task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// GitHub confirmed the fix.
    Healed,
    /// The fix passed here and was not published.
    Verified,
    /// Nothing was failing.
    AlreadyGreen,
    /// The task is still open. Only a command that stops waiting reports this.
    Pending,
    /// The fix mends some failures and breaks nothing.
    Partial,
    /// No candidate passed.
    NoFix,
    /// The failure did not happen here.
    NotReproduced,
    /// The failure comes and goes on unchanged code.
    Flaky,
    /// The runner, the network or the account failed.
    Infrastructure,
    /// The base branch has the same failure.
    BaseBroken,
    /// The job cannot run here.
    Unsupported,
    /// No check reported on the commit.
    NoChecks,
    /// Cycles, time or money ran out.
    BudgetExhausted,
    /// A newer commit took this one's place.
    Superseded,
    /// A patch waits for a person's yes.
    NeedsApproval,
    /// GitHub refused the push.
    PublishRefused,
    /// The task outlived its lifetime.
    Expired,
    /// A person stopped it, or the pull request closed.
    Cancelled,
    /// A person resolved it.
    ResolvedManually,
}
