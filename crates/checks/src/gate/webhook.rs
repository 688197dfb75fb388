//! What a webhook's payload is about.

use ci_heal_github::{CheckRun, Status};
use ci_heal_types::RepoName;
use serde::Deserialize;
use serde_json::Value;

use super::{CheckResult, CiEvent, Origin};
use crate::reported::Reported;

const CI_KINDS: [&str; 5] = ["check_run", "check_suite", "workflow_run", "workflow_job", "status"];

/// A webhook that may concern a watch.
#[derive(Clone, Debug)]
pub struct Webhook {
    /// The repository that sent it.
    pub repository: RepoName,
    /// The pull requests that it names. A status names none, and nothing names a fork's.
    pub numbers: Vec<u64>,
    /// What CI said. Without it, the pull request itself has changed.
    pub event: Option<CiEvent>,
    /// Whether something has passed, which may have been the last thing that ran.
    pub may_complete: bool,
}

impl Webhook {
    /// Whether webhooks of this kind can concern a watch.
    pub fn is_relevant(kind: &str) -> bool {
        kind == "pull_request" || CI_KINDS.contains(&kind)
    }

    /// The repository that a payload of any kind names.
    pub fn repository_of(payload: &Value) -> Option<RepoName> {
        payload["repository"]["full_name"].as_str()?.parse().ok()
    }

    /// Reads a payload. Nothing, if it lacks what its kind always has.
    pub fn parse(kind: &str, payload: Value) -> Option<Self> {
        let repository = Self::repository_of(&payload).filter(|_| Self::is_relevant(kind))?;
        if kind == "pull_request" {
            let numbers = vec![payload[kind]["number"].as_u64()?];
            return Some(Self { repository, numbers, event: None, may_complete: false });
        }
        let (subject, commit, outcome) = match kind {
            "status" => (&payload, "sha", "state"),
            _ => (&payload[kind], "head_sha", "conclusion"),
        };
        let reported: Option<Reported> = match kind {
            "check_run" => Some(CheckRun::deserialize(subject).ok()?.into()),
            "status" => Some(Status::deserialize(subject).ok()?.into()),
            _ => None,
        };
        let pulls = subject["pull_requests"].as_array().into_iter().flatten();
        Some(Self {
            repository,
            numbers: pulls.filter_map(|pull| pull["number"].as_u64()).collect(),
            may_complete: kind != "workflow_job"
                && matches!(subject[outcome].as_str(), Some("success" | "neutral" | "skipped")),
            event: Some(CiEvent {
                origin: Origin::Webhook,
                kind: kind.to_owned(),
                head: subject[commit].as_str()?.parse().ok()?,
                result: reported.and_then(CheckResult::of),
                payload,
            }),
        })
    }
}
