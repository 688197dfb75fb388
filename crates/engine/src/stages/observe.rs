//! Observe: only GitHub can say `healed`.

use std::time::Duration;

use ci_heal_checks::{CommitChecks, Observation, observe, rollup};
use ci_heal_types::{Check, CommitId, Target};

use super::{Finding, Work, since};
use crate::{Ending, Error, Happened, TaskState, count};

/// How long a pull request may go on showing the commit that ours replaced.
const LAG: Duration = Duration::from_secs(120);

/// Whether these checks were expected to go on failing.
pub(super) fn is_foreseen(names: &[String], before: &[Check], state: &TaskState) -> bool {
    let before = rollup(before).failing;
    let is_partial = state.verified.as_ref().is_some_and(|patch| !patch.unmended().is_empty());
    let was_left =
        |name: &String| is_partial || !state.failures.iter().any(|failure| failure.name == *name);
    names.iter().all(|name| before.contains(name) && was_left(name))
}

pub(super) fn healed(commit: &CommitId, checks: &CommitChecks) -> Result<Finding, Error> {
    Happened::Ended(Ending::healed(commit))
        .saying(format!("{} passed", count(checks.checks.len(), "check")))
}

impl Work<'_> {
    pub(super) async fn observe(&mut self, state: &mut TaskState) -> Result<Finding, Error> {
        let (Some(reference), Some(commit)) = (state.pull_request(), state.commit.clone()) else {
            return Err(Error::WrongState("the task has pushed nothing to observe".to_owned()));
        };
        if let Target::Branch(target) = state.target.clone() {
            return self.follow_repair(&target, &reference, &commit, state).await;
        }
        let (client, repository) = (self.engine.github()?, &reference.repository);
        let (pull, checks) = tokio::try_join!(
            client.pull_request(&reference),
            CommitChecks::read(client, repository, &commit)
        )?;
        let rules = client.rules(repository, &pull.base.branch).await?;
        let observation =
            observe(&state.checks, &checks, rules.as_ref().map(|rules| &rules.checks));
        if observation == Observation::Confirmed && pull.head.sha == commit {
            return healed(&commit, &checks);
        }
        match self.engine.overtaken(&pull, state).await? {
            Some(ending) => ending.ends(),
            None if pull.head.sha == commit => {
                self.without_confirmation(observation, &checks, state)
            }
            None if since(state.waiting_since) > LAG => Ending::fix_removed().ends(),
            None => self.wait_for(state, &["the pull request to show our commit".to_owned()], true),
        }
    }

    /// What follows from checks that do not confirm a commit of ours.
    pub(super) fn without_confirmation(
        &self,
        observation: Observation,
        checks: &CommitChecks,
        state: &TaskState,
    ) -> Result<Finding, Error> {
        match (observation, checks.held_run()) {
            (Observation::Failing(names), _) if is_foreseen(&names, &state.checks, state) => {
                Ending::partial(&names, state.shortfall.as_ref()).ends()
            }
            (Observation::Failing(names), _) => Ending::failed_in_ci(&names).ends(),
            (Observation::Unconfirmed(names), _) => Ending::no_verdict(names).ends(),
            (_, Some(run)) => Ending::run_held(run.html_url.as_deref()).ends(),
            (Observation::Waiting(names), None) => {
                self.wait_for(state, &names, !checks.checks.is_empty() || checks.is_running())
            }
            (Observation::Confirmed, None) => self.wait_for(state, &["GitHub".to_owned()], true),
        }
    }
}
