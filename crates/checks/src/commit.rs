//! Everything that has reported on one commit.

use std::collections::HashSet;

use ci_heal_github::{Client, Error, Job, Run};
use ci_heal_types::{Check, CheckStatus, CommitId, Conclusion, RepoName};
use futures_util::future::try_join_all;

use crate::reported::Reported;

/// The checks of one commit, and the workflow runs behind them.
#[derive(Clone, Debug, Default)]
pub struct CommitChecks {
    /// The latest result of each check.
    pub checks: Vec<Check>,
    /// The latest run of each workflow for each event.
    pub runs: Vec<Run>,
}

impl CommitChecks {
    /// Reads them. A token that cannot read check runs, as no fine-grained one can, gets the runs' jobs in their place.
    pub async fn read(
        client: &Client,
        repository: &RepoName,
        commit: &CommitId,
    ) -> Result<Self, Error> {
        Ok(Self::read_reports(client, repository, commit).await?.0)
    }

    /// Reads them, and gives beside them all that GitHub says of each check.
    pub(crate) async fn read_reports(
        client: &Client,
        repository: &RepoName,
        commit: &CommitId,
    ) -> Result<(Self, Vec<Reported>), Error> {
        let (check_runs, statuses, runs) = tokio::join!(
            client.check_runs(repository, commit),
            client.statuses(repository, commit),
            client.runs(repository, commit)
        );
        let mut all_runs = runs?;
        all_runs.sort_by_key(|run| std::cmp::Reverse(run.id));
        let source = |run: &Run| format!("{} {}", run.workflow(), run.event);
        let mut seen = HashSet::new();
        let runs: Vec<Run> =
            all_runs.iter().filter(|run| seen.insert(source(run))).cloned().collect();
        let mut this = Self { checks: Vec::new(), runs };
        let mut reports: Vec<Reported> = match check_runs {
            Ok(mut check_runs) => {
                check_runs.sort_by_key(|check| std::cmp::Reverse(check.id));
                let mut seen = HashSet::new();
                check_runs.retain(|check| {
                    let run = all_runs.iter().find(|run| {
                        run.check_suite_id.is_some() && run.check_suite_id == check.suite()
                    });
                    seen.insert((check.name.clone(), check.app(), run.map(source)))
                });
                check_runs.into_iter().rev().map(Reported::from).collect()
            }
            Err(error) if error.is_unavailable() => {
                let jobs = this.jobs(client, repository, |_| true).await?;
                jobs.into_iter().map(Reported::from).collect()
            }
            Err(error) => return Err(error),
        };
        reports.extend(statuses?.into_iter().map(Reported::from));
        this.checks = reports.iter().map(|report| report.check.clone()).collect();
        Ok((this, reports))
    }

    /// Whether a workflow is queued or running.
    pub fn is_running(&self) -> bool {
        self.runs
            .iter()
            .any(|run| run.status != Some(CheckStatus::Completed) && !awaits_approval(run))
    }

    /// A run that starts only when a person approves it.
    pub fn held_run(&self) -> Option<&Run> {
        self.runs.iter().find(|run| awaits_approval(run))
    }

    /// A run whose workflow GitHub could not read. It has no jobs and no checks.
    pub fn broken_run(&self) -> Option<&Run> {
        self.runs.iter().find(|run| run.conclusion == Some(Conclusion::StartupFailure))
    }

    /// The jobs that have failed, those of runs that are still going included.
    pub async fn failed_jobs(
        &self,
        client: &Client,
        repository: &RepoName,
    ) -> Result<Vec<(Run, Job)>, Error> {
        let mut jobs = self
            .jobs(client, repository, |run| run.conclusion != Some(Conclusion::Skipped))
            .await?;
        jobs.retain(|(_, job)| job.conclusion.is_some_and(Conclusion::is_failing));
        Ok(jobs)
    }

    async fn jobs(
        &self,
        client: &Client,
        repository: &RepoName,
        select: fn(&Run) -> bool,
    ) -> Result<Vec<(Run, Job)>, Error> {
        let runs: Vec<&Run> = self.runs.iter().filter(|run| select(run)).collect();
        let jobs =
            try_join_all(runs.iter().map(|run| client.jobs(repository, run.id, run.run_attempt)))
                .await?;
        Ok(runs
            .into_iter()
            .zip(jobs)
            .flat_map(|(run, jobs)| jobs.into_iter().map(|job| (run.clone(), job)))
            .collect())
    }
}

fn awaits_approval(run: &Run) -> bool {
    run.conclusion == Some(Conclusion::ActionRequired)
}
