//! Collect: the folder's files, or the pull request's failed jobs and their logs.

use ci_heal_checks::{CommitChecks, read_failure, rollup};
use ci_heal_github::{Client, Job, PullRequest, Run};
use ci_heal_types::{Failure, PullRequestRef, RepoName, RollupConclusion, Target};
use futures_util::{StreamExt, TryStreamExt};

use super::{Finding, Work};
use crate::ending::some_of;
use crate::{Ending, Error, Happened, TaskState, count};

const LOGS_AT_ONCE: usize = 6;

/// Why the work on a pull request is over, if it is.
pub(super) fn overtaken(pull: &PullRequest, state: &TaskState) -> Option<Ending> {
    let is_known = state.head.is_none()
        || [&state.head, &state.commit]
            .iter()
            .any(|commit| commit.as_ref() == Some(&pull.head.sha));
    if pull.is_open() {
        (!is_known).then(|| Ending::head_changed(Some(&pull.head.sha)))
    } else {
        Some(Ending::closed())
    }
}

pub(super) async fn read_failures(
    client: &Client,
    repository: &RepoName,
    jobs: &[(Run, Job)],
) -> Result<Vec<Failure>, Error> {
    let reads: Vec<_> =
        jobs.iter().map(|(run, job)| read_failure(client, repository, run, job)).collect();
    Ok(futures_util::stream::iter(reads).buffered(LOGS_AT_ONCE).try_collect().await?)
}

impl Work<'_> {
    pub(super) async fn collect(&mut self, state: &mut TaskState) -> Result<Finding, Error> {
        match state.target.clone() {
            Target::Local(path) => {
                state.source = Some(self.engine.read_folder(&path).await?);
                Happened::Done.saying("the folder as it is")
            }
            Target::PullRequest(reference) => self.collect_pull_request(&reference, state).await,
        }
    }

    async fn collect_pull_request(
        &mut self,
        reference: &PullRequestRef,
        state: &mut TaskState,
    ) -> Result<Finding, Error> {
        let (client, repository) = (self.engine.github()?, &reference.repository);
        let pull = client.pull_request(reference).await?;
        if let Some(ending) = overtaken(&pull, state) {
            return ending.ends();
        }
        state.head = Some(pull.head.sha.clone());
        let checks = CommitChecks::read(client, repository, &pull.head.sha).await?;
        let rollup = rollup(&checks.checks);
        let jobs = if rollup.failing.is_empty() {
            Vec::new()
        } else {
            checks.failed_jobs(client, repository).await?
        };
        if jobs.is_empty() {
            return match (checks.broken_run(), checks.held_run(), rollup.conclusion) {
                (Some(run), ..) => Ending::broken_workflow(run.workflow()).ends(),
                (_, Some(run), _) => Ending::run_held(run.html_url.as_deref()).ends(),
                _ if checks.is_running() || !rollup.pending.is_empty() || rollup.total == 0 => {
                    self.wait_for(state, &rollup.pending, rollup.total > 0 || checks.is_running())
                }
                (.., RollupConclusion::Failure) => Ending::external_checks(&rollup.failing).ends(),
                (.., RollupConclusion::Success) => Ending::green_checks().ends(),
                _ => {
                    let unfinished = checks.checks.iter().filter(|check| {
                        check.conclusion != Some(ci_heal_types::Conclusion::Success)
                    });
                    Ending::no_verdict(unfinished.map(|check| &check.name)).ends()
                }
            };
        }
        // Triage may not need the source, and fetches it again if it does.
        let (failures, source) = tokio::join!(
            read_failures(client, repository, &jobs),
            self.engine.fetch_pull_request(reference, &pull)
        );
        (state.failures, state.checks, state.source) = (failures?, checks.checks, source.ok());
        let names = some_of(state.failures.iter().map(|failure| &failure.name));
        Happened::Done.saying(format!(
            "{} failed on {}: {names}",
            count(jobs.len(), "job"),
            pull.head.sha.short()
        ))
    }
}
