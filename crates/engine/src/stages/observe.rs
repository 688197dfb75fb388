//! Observe: only GitHub can say `healed`.

use ci_heal_checks::{CommitChecks, Observation, observe, rollup};
use ci_heal_types::Target;

use super::collect::overtaken;
use super::{Finding, Work};
use crate::{Ending, Error, Happened, TaskState, count};

impl Work<'_> {
    pub(super) async fn observe(&mut self, state: &mut TaskState) -> Result<Finding, Error> {
        let (Target::PullRequest(reference), Some(commit)) = (&state.target, &state.commit) else {
            return Err(Error::WrongState("the task has pushed nothing to observe".to_owned()));
        };
        let (client, repository) = (self.engine.github()?, &reference.repository);
        let (pull, checks) = tokio::try_join!(
            client.pull_request(reference),
            CommitChecks::read(client, repository, commit)
        )?;
        let required = client.required_checks(repository, &pull.base.branch).await?;
        let observation = observe(&state.checks, &checks, required.as_ref());
        if observation == Observation::Confirmed && pull.head.sha == *commit {
            return Happened::Ended(Ending::healed(commit))
                .saying(format!("{} passed", count(checks.checks.len(), "check")));
        }
        // For a moment after a push, GitHub still gives the old head, which does not count as a move.
        if let Some(ending) = overtaken(&pull, state) {
            return ending.ends();
        }
        match (observation, checks.held_run()) {
            (Observation::Failing(names), _) => {
                let before = rollup(&state.checks).failing;
                let was_left = |name: &String| {
                    before.contains(name)
                        && !state.failures.iter().any(|failure| failure.name == *name)
                };
                let is_partial =
                    state.verified.as_ref().is_some_and(|patch| !patch.unmended().is_empty());
                let is_foreseen = names.iter().all(was_left)
                    || (is_partial && names.iter().all(|name| before.contains(name)));
                if is_foreseen {
                    Ending::partial(&names, state.shortfall.as_ref())
                } else {
                    Ending::failed_in_ci(&names)
                }
                .ends()
            }
            (Observation::Unconfirmed(names), _) => Ending::no_verdict(names).ends(),
            (Observation::Waiting(_), Some(run)) => {
                Ending::run_held(run.html_url.as_deref()).ends()
            }
            (Observation::Waiting(names), None) => {
                self.wait_for(state, &names, !checks.checks.is_empty() || checks.is_running())
            }
            (Observation::Confirmed, _) => {
                self.wait_for(state, &["the pull request to show our commit".to_owned()], true)
            }
        }
    }
}
