//! The stages, a file each, and what they keep in memory for as long as one lease lasts.

mod collect;
mod memory;
mod observe;
mod publish;
mod repair;
mod reproduce;
mod triage;
mod verify;

use std::time::Duration;

use ci_heal_policy::Budget;
use ci_heal_proof::Proof;
use ci_heal_state::Lease;
use ci_heal_types::{Stage, Target};

use crate::{Ending, Engine, Error, Happened, Source, TaskState, now};
use repair::Ladder;

/// How long a commit may go without any check before we say that none is coming.
const PATIENCE_FOR_CHECKS: Duration = Duration::from_secs(5 * 60);

/// What a stage did, and the same in a few words.
pub(crate) struct Finding {
    pub(crate) happened: Happened,
    pub(crate) summary: String,
}

impl Happened {
    fn saying(self, summary: impl Into<String>) -> Result<Finding, Error> {
        Ok(Finding { happened: self, summary: summary.into() })
    }
}

impl Ending {
    fn ends(self) -> Result<Finding, Error> {
        let summary = self.reason.replace('_', " ");
        Happened::Ended(self).saying(summary)
    }
}

/// The work under one lease. Snapshots are local, so they go when it does.
pub(crate) struct Work<'a> {
    engine: &'a Engine,
    /// Absent where only a reproduction was asked for.
    lease: Option<&'a Lease>,
    /// The budget with the repository's own limits, once its policy has been read.
    budget: Option<Budget>,
    proof: Option<Proof>,
    /// Present from the time that this lease reproduced, or found that it could not.
    ladder: Option<Ladder>,
}

impl<'a> Work<'a> {
    pub(crate) fn new(engine: &'a Engine, lease: Option<&'a Lease>) -> Self {
        Self { engine, lease, budget: None, proof: None, ladder: None }
    }

    pub(crate) fn into_proof(self) -> Option<Proof> {
        self.proof
    }

    pub(crate) async fn run(
        &mut self,
        stage: Stage,
        state: &mut TaskState,
    ) -> Result<Finding, Error> {
        if let (None, Some(source), Target::PullRequest(_)) =
            (&self.budget, &state.source, &state.target)
        {
            // A mirror that was deleted is fetched again by the stage that needs it.
            self.budget =
                self.engine.policy(source, &state.request).await.ok().map(|policy| policy.budget);
        }
        let (time_left, budget) = (self.time_left(state), self.budget(state).elapsed);
        let work = async {
            match stage {
                Stage::Collect => self.collect(state).await,
                Stage::Triage => self.triage(state).await,
                Stage::Reproduce => self.reproduce(state).await,
                Stage::Repair => self.repair(state).await,
                Stage::Verify => self.verify(state).await,
                Stage::Publish => self.publish(state).await,
                Stage::Observe => self.observe(state).await,
                Stage::Outcome => Err(Error::WrongState("the task has ended".to_owned())),
            }
        };
        match time_left
            .filter(|_| matches!(stage, Stage::Reproduce | Stage::Repair | Stage::Verify))
        {
            Some(left) => tokio::time::timeout(left, work).await.unwrap_or_else(|_| {
                Ending::out_of_time(budget, &format!("in the {stage} stage")).ends()
            }),
            None => work.await,
        }
    }

    fn budget(&self, state: &TaskState) -> Budget {
        self.budget.as_ref().unwrap_or(&self.engine.config.budget).lowered(&state.request.budget())
    }

    /// What is left of the elapsed budget. A folder has one only if the caller gave it.
    pub(crate) fn time_left(&self, state: &TaskState) -> Option<Duration> {
        let has_budget =
            matches!(state.target, Target::PullRequest(_)) || state.request.max_elapsed.is_some();
        has_budget.then(|| self.budget(state).elapsed.saturating_sub(since(state.started_at)))
    }

    /// Waits for CI, for as long as the budget lasts. Without any check, the wait is a short one.
    fn wait_for(
        &self,
        state: &TaskState,
        names: &[String],
        has_checks: bool,
    ) -> Result<Finding, Error> {
        let what =
            if names.is_empty() { "CI to start".to_owned() } else { crate::ending::some_of(names) };
        let is_over = self.time_left(state).is_some_and(|left| left.is_zero());
        if !has_checks && (is_over || since(state.waiting_since) >= PATIENCE_FOR_CHECKS) {
            Ending::no_checks(state.commit.is_some()).ends()
        } else if is_over {
            Ending::out_of_time(self.budget(state).elapsed, &format!("waiting for {what}")).ends()
        } else {
            Happened::NotYet.saying(what)
        }
    }
}

fn since(time: i64) -> Duration {
    Duration::from_millis(u64::try_from(now() - time).unwrap_or(0))
}

fn source_of(state: &TaskState) -> Result<&Source, Error> {
    state.source.as_ref().ok_or_else(|| Error::WrongState("the task has no source yet".to_owned()))
}
