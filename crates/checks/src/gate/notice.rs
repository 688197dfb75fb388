//! The gate's decisions, and the event that each becomes.

use ci_heal_types::{CommitId, Conclusion};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CiEvent, PullState, Rules, Stall, Watcher, frame};

/// What a watch is told, or why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// A check failed, within the budget.
    Failed {
        /// On how many commits it has failed since it last passed.
        attempt: usize,
    },
    /// A check failed on one commit too many.
    Exhausted {
        /// On how many commits it has failed since it last passed.
        attempt: usize,
    },
    /// All checks have passed.
    Passed,
    /// No verdict is coming.
    Stalled(Stall),
    /// The pull request is no longer open, which ends the watch.
    Closed(PullState),
    /// The gate is off, so the event goes through as it is.
    Forwarded,
    /// The event only goes to the log.
    Dropped(DropReason),
}

/// Why an event woke nobody.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DropReason {
    /// It is not a failure.
    NotActionable,
    /// The check's attempts are spent, and the watch knows.
    Exhausted,
    /// It is about an earlier head.
    StaleHead,
    /// The check has a later result on the same commit.
    Superseded,
    /// The watch has had this result.
    Duplicate,
    /// The pull request is no longer open.
    PullRequestClosed,
    /// Nobody watches its pull request.
    NoWatch,
    /// A delivery with this id was received before.
    Redelivered,
    /// Its repository is not among the configured ones.
    NotServed,
    /// It is about neither CI nor a pull request.
    OtherEvent,
    /// Its payload lacks what its kind always has.
    Malformed,
    /// GitHub would not say what the head is, however often it was asked.
    HeadUnknown,
}

impl Decision {
    /// The name of the event that stands for a drop.
    pub const DROPPED: &str = "dispatch.dropped";

    /// The name of its event.
    pub fn event(self) -> &'static str {
        match self {
            Self::Failed { .. } => "ci.check_failed",
            Self::Exhausted { .. } => "ci.autofix_exhausted",
            Self::Passed => "ci.passed",
            Self::Stalled(_) => "ci.stalled",
            Self::Closed(_) => "pr.closed",
            Self::Forwarded => "ci.event",
            Self::Dropped(_) => Self::DROPPED,
        }
    }

    fn reason(self) -> Option<&'static str> {
        Some(match self {
            Self::Dropped(reason) => reason.code(),
            Self::Closed(PullState::Merged) => "merged",
            Self::Closed(_) => "closed",
            Self::Stalled(Stall::NoChecks) => "no-checks",
            Self::Stalled(Stall::Cancelled) => "cancelled",
            Self::Stalled(Stall::AwaitsApproval) => "awaits-approval",
            Self::Stalled(Stall::BrokenWorkflow) => "broken-workflow",
            _ => return None,
        })
    }
}

impl DropReason {
    /// Its spelling in the event log.
    pub fn code(self) -> &'static str {
        match self {
            Self::NotActionable => "ci-not-actionable",
            Self::Exhausted => "ci-autofix-exhausted",
            Self::StaleHead => "ci-stale-head",
            Self::Superseded => "ci-superseded",
            Self::Duplicate => "ci-duplicate",
            Self::PullRequestClosed => "ci-pull-request-closed",
            Self::NoWatch => "ci-no-watch",
            Self::Redelivered => "ci-redelivered",
            Self::NotServed => "ci-repository-not-served",
            Self::OtherEvent => "ci-other-event",
            Self::Malformed => "ci-malformed",
            Self::HeadUnknown => "ci-head-unknown",
        }
    }
}

/// The details of an event.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Notice {
    /// The watch that it concerns.
    pub watch: Option<i64>,
    /// As `OWNER/REPO#N`.
    pub pull_request: Option<String>,
    /// The watch's work item.
    pub work_item: Option<String>,
    /// The check's name.
    pub check: Option<String>,
    /// How the check finished.
    #[schemars(with = "Option<String>")]
    pub conclusion: Option<Conclusion>,
    /// The commit.
    #[schemars(with = "Option<String>")]
    pub head_sha: Option<CommitId>,
    /// The check's page.
    pub url: Option<String>,
    /// On how many commits the check has failed since it last passed.
    pub attempt: Option<usize>,
    /// On how many it may.
    pub max_attempts: Option<usize>,
    /// Why the event was dropped, CI stalled, the pull request closed or a read failed.
    pub reason: Option<String>,
    /// What to tell the agent. It never holds text from a log.
    pub prompt: Option<String>,
    /// GitHub's name for the event behind this one, such as `check_run`.
    pub source: Option<String>,
    /// For `ci.event`, GitHub's payload, which is untrusted data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payload: Option<Value>,
}

impl Notice {
    /// What an event says by itself.
    pub fn about(event: &CiEvent) -> Self {
        let result = event.result.as_ref();
        Self {
            check: result.map(|result| result.name.clone()),
            conclusion: result.map(|result| result.conclusion),
            head_sha: Some(event.head.clone()),
            url: result.and_then(|result| result.url.clone()),
            source: Some(event.kind.clone()),
            ..Self::default()
        }
    }

    /// The same event as one that woke nobody.
    pub fn dropped(self, reason: DropReason) -> Self {
        Self { reason: Some(reason.code().to_owned()), prompt: None, ..self }
    }

    pub(super) fn new(
        decision: Decision,
        rules: Rules,
        watcher: &Watcher,
        event: Option<&CiEvent>,
    ) -> Self {
        let mut notice = Self {
            pull_request: Some(watcher.pull_request.to_string()),
            work_item: watcher.work_item.clone(),
            reason: decision.reason().map(str::to_owned),
            ..event.map(Self::about).unwrap_or_default()
        };
        notice.head_sha = notice.head_sha.or_else(|| watcher.told.head.clone());
        match decision {
            Decision::Failed { attempt } | Decision::Exhausted { attempt } => {
                (notice.attempt, notice.max_attempts) = (Some(attempt), Some(rules.max_attempts));
            }
            Decision::Passed => notice.conclusion = Some(Conclusion::Success),
            Decision::Forwarded => notice.payload = event.map(|event| event.payload.clone()),
            _ => {}
        }
        notice.prompt = frame::prompt(decision, watcher.prompt_template.as_deref(), &notice);
        notice
    }
}
