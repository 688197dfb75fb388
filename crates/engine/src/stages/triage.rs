//! Triage: from the logs and GitHub's history alone, sets aside what no patch on this pull request should mend.

use ci_heal_checks::{CommitChecks, rollup};
use ci_heal_policy::Backend;
use ci_heal_types::{Category, Failure, RepoName, Target};
use ci_heal_workflow::Recipe;

use super::collect::{overtaken, read_failures};
use super::{Finding, Work, source_of};
use crate::ending::some_of;
use crate::{Ending, Error, Happened, Source, TaskState};

fn is_infrastructure(failure: &Failure) -> bool {
    failure
        .diagnosis
        .as_ref()
        .is_some_and(|diagnosis| diagnosis.category == Category::Infrastructure)
}

impl Work<'_> {
    pub(super) async fn triage(&mut self, state: &mut TaskState) -> Result<Finding, Error> {
        let Target::PullRequest(reference) = state.target.clone() else {
            return Happened::Done.saying("");
        };
        let outage = state
            .failures
            .iter()
            .find(|failure| is_infrastructure(failure))
            .map(Ending::infrastructure);
        if let Some(ending) =
            outage.clone().filter(|_| state.failures.iter().all(is_infrastructure))
        {
            return ending.ends();
        }
        if let Some(ending) = self.ensure_source(state).await? {
            return ending.ends();
        }
        let (source, sandbox) = (source_of(state)?.clone(), &self.engine.config.sandbox);
        if source.is_fork && (!sandbox.run_forks || sandbox.backend == Backend::TrustedLocal) {
            return Ending::fork(&state.failures).ends();
        }
        let bench = self.engine.bench(&state.target, &source, &state.request).await?;
        let recipes = bench.recipes();
        let recipe_of =
            |failure: &Failure| Recipe::for_failed_job(&recipes, &failure.workflow, &failure.name);
        let is_summary =
            |failure: &Failure| recipe_of(failure).is_some_and(|recipe| recipe.is_summary);
        if !state.failures.iter().all(is_summary) {
            state.failures.retain(|failure| !is_summary(failure) && !is_infrastructure(failure));
        }
        if let Some(ending) = outage.filter(|_| state.failures.is_empty()) {
            return ending.ends();
        }
        if !state.request.jobs.is_empty() {
            let known = some_of(state.failures.iter().map(|failure| &failure.name));
            let is_asked = |failure: &Failure, name: &String| {
                failure.name == *name
                    || recipe_of(failure).is_some_and(|recipe| recipe.is_called(name))
            };
            state
                .failures
                .retain(|failure| state.request.jobs.iter().any(|name| is_asked(failure, name)));
            if state.failures.is_empty() {
                return Err(Error::WrongState(format!(
                    "none of the jobs that --job names has failed; these have: {known}"
                )));
            }
        }
        // A person who only asks to reproduce is not held to these.
        if self.lease.is_some() {
            if self.stands_on_base(&reference.repository, &source, &state.failures).await? {
                return Ending::base_broken(
                    source.base_branch.as_deref().unwrap_or_default(),
                    &state.failures,
                )
                .ends();
            }
            if source.cycles >= bench.policy().budget.cycles {
                return Ending::out_of_cycles(source.cycles).ends();
            }
        }
        let kind = |failure: &Failure| {
            failure
                .diagnosis
                .as_ref()
                .map_or("log gone".to_owned(), |diagnosis| diagnosis.category.to_string())
        };
        Happened::Done.saying(some_of(
            state.failures.iter().map(|failure| format!("{} ({})", failure.name, kind(failure))),
        ))
    }

    /// Fetches a pull request's source unless the task has it. Says why not, if the pull request has moved on.
    pub(super) async fn ensure_source(
        &self,
        state: &mut TaskState,
    ) -> Result<Option<Ending>, Error> {
        let Target::PullRequest(reference) = &state.target else { return Ok(None) };
        if let Some(source) = &state.source
            && self.engine.mirror(&source.project).await?.has(&source.head).await?
        {
            return Ok(None);
        }
        let pull = self.engine.github()?.pull_request(reference).await?;
        let ending = overtaken(&pull, state);
        if ending.is_none() {
            state.source = Some(self.engine.fetch_pull_request(reference, &pull).await?);
        }
        Ok(ending)
    }

    /// Whether the base branch fails each of these jobs with the same signature.
    async fn stands_on_base(
        &self,
        repository: &RepoName,
        source: &Source,
        failures: &[Failure],
    ) -> Result<bool, Error> {
        let client = self.engine.github()?;
        let checks = match CommitChecks::read(client, repository, &source.trusted).await {
            Err(error) if error.is_unavailable() => return Ok(false),
            checks => checks?,
        };
        let failing = rollup(&checks.checks).failing;
        if !failures.iter().all(|failure| failing.contains(&failure.name)) {
            return Ok(false);
        }
        let mut jobs = checks.failed_jobs(client, repository).await?;
        jobs.retain(|(_, job)| failures.iter().any(|failure| failure.name == job.name));
        let on_base = read_failures(client, repository, &jobs).await?;
        let signature = |failure: &Failure| {
            failure.diagnosis.as_ref().and_then(|diagnosis| diagnosis.signature.clone())
        };
        Ok(failures.iter().all(|ours| {
            signature(ours).is_some()
                && on_base.iter().any(|theirs| signature(theirs) == signature(ours))
        }))
    }
}
