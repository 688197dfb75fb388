//! Reads a pull request for the gate.

use ci_heal_github::{Client, Error};
use ci_heal_types::{CheckKind, Conclusion, PullRequestRef, RollupConclusion};
use serde_json::json;

use super::{CheckResult, CiEvent, Origin, PullState, Reading, Stall, Verdict};
use crate::{CommitChecks, rollup};

impl Reading {
    /// Reads the head commit, and whether the pull request is open.
    pub async fn of_head(client: &Client, reference: &PullRequestRef) -> Result<Self, Error> {
        let at = jiff::Timestamp::now().as_millisecond();
        let pull = client.pull_request(reference).await?;
        let state = match (pull.is_open(), pull.merged) {
            (true, _) => PullState::Open,
            (false, true) => PullState::Merged,
            (false, false) => PullState::Closed,
        };
        Ok(Self { at, head: pull.head.sha, state, verdict: None, results: Vec::new() })
    }

    /// Reads the checks of an open pull request as well.
    pub async fn of_checks(client: &Client, reference: &PullRequestRef) -> Result<Self, Error> {
        let mut reading = Self::of_head(client, reference).await?;
        if reading.state == PullState::Open {
            let (commit, reports) =
                CommitChecks::read_reports(client, &reference.repository, &reading.head).await?;
            reading.verdict = Some(Verdict::of(&commit));
            reading.results = reports.into_iter().filter_map(CheckResult::of).collect();
        }
        Ok(reading)
    }

    /// Each result, shaped as the webhook would have delivered it.
    pub fn events(&self, reference: &PullRequestRef) -> Vec<CiEvent> {
        let repository = json!({"full_name": reference.repository});
        let event = |result: &CheckResult| {
            let CheckResult { name, id, suite, conclusion, url, .. } = result;
            let (kind, payload) = match result.kind {
                CheckKind::CheckRun => {
                    let run = json!({
                        "id": id, "name": name, "head_sha": self.head, "status": "completed", "conclusion": conclusion,
                        "html_url": url, "check_suite": {"id": suite}, "pull_requests": [{"number": reference.number}],
                    });
                    (
                        "check_run",
                        json!({"action": "completed", "check_run": run, "repository": repository}),
                    )
                }
                CheckKind::Status => (
                    "status",
                    json!({"id": id, "context": name, "sha": self.head, "state": conclusion, "target_url": url, "repository": repository}),
                ),
            };
            let (head, result) = (self.head.clone(), Some(result.clone()));
            CiEvent { origin: Origin::Poll, kind: kind.to_owned(), head, result, payload }
        };
        self.results.iter().map(event).collect()
    }
}

impl Verdict {
    /// What a commit's checks come to. A job that needs others has no check until they end, so the runs count too.
    pub fn of(commit: &CommitChecks) -> Self {
        let has_run =
            commit.checks.iter().any(|check| check.conclusion != Some(Conclusion::Skipped));
        match rollup(&commit.checks).conclusion {
            RollupConclusion::Failure | RollupConclusion::Pending => Self::Unsettled,
            _ if commit.is_running() => Self::Unsettled,
            _ if commit.held_run().is_some() => Self::Stalled(Stall::AwaitsApproval),
            _ if commit.broken_run().is_some() => Self::Stalled(Stall::BrokenWorkflow),
            RollupConclusion::Success => Self::Passed,
            RollupConclusion::None if has_run => Self::Stalled(Stall::Cancelled),
            RollupConclusion::None => Self::Stalled(Stall::NoChecks),
        }
    }
}
