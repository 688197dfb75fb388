//! Observe, for a branch: the repair pull request's checks, then its merge, then the merged commit's checks.

use std::collections::BTreeSet;
use std::time::Duration;

use ci_heal_checks::{CommitChecks, Observation, observe, rollup};
use ci_heal_github::{Merge, PullRequest, Rules};
use ci_heal_types::{BranchRef, CommitId, PullRequestRef};

use super::observe::{healed, is_foreseen};
use super::{Finding, PATIENCE_FOR_CHECKS, Work, since};
use crate::{Ending, Error, Happened, Repair, TaskState};

const AFTER_A_REFUSAL: Duration = Duration::from_secs(15 * 60);
/// A queue does not say when it throws a pull request out.
const IN_THE_QUEUE: Duration = Duration::from_secs(2 * 3600);

fn repair_of(state: &mut TaskState) -> Result<&mut Repair, Error> {
    state
        .repair
        .as_mut()
        .ok_or_else(|| Error::WrongState("the task has no repair pull request".to_owned()))
}

/// Whether CI has come and gone without these checks.
fn will_not_report(names: &[String], checks: &CommitChecks, state: &TaskState) -> bool {
    let is_over = !checks.checks.is_empty() && !checks.is_running() && checks.held_run().is_none();
    is_over
        && !rollup(&checks.checks).pending.iter().any(|name| names.contains(name))
        && since(state.waiting_since) >= PATIENCE_FOR_CHECKS
}

impl Work<'_> {
    pub(super) async fn follow_repair(
        &mut self,
        target: &BranchRef,
        reference: &PullRequestRef,
        commit: &CommitId,
        state: &mut TaskState,
    ) -> Result<Finding, Error> {
        let (client, repository) = (self.engine.github()?, &target.repository);
        if let Some(merged) = repair_of(state)?.merged().cloned() {
            return self.confirm_merge(target, merged, state).await;
        }
        // The tip is read first, so that it is never this very pull request's merge.
        let tip = client.branch(repository, &target.branch).await?.commit.sha;
        let pull = client.pull_request(reference).await?;
        if let Some(merged) = pull
            .merge_commit()
            .filter(|_| pull.head.sha == *commit && pull.base.branch == target.branch)
        {
            return self.confirm_merge(target, merged.clone(), state).await;
        }
        if let Some(ending) = self.engine.overtaken(&pull, state).await? {
            return ending.ends();
        }
        let (checks, on_tip, rules) = tokio::try_join!(
            CommitChecks::read(client, repository, commit),
            CommitChecks::read(client, repository, &tip),
            client.rules(repository, &target.branch)
        )?;
        let of_tip = observe(&repair_of(state)?.red_checks, &on_tip, Some(&BTreeSet::new()));
        if of_tip == Observation::Confirmed {
            return Ending::repair_obsolete("the branch passes without it").ends();
        }
        if pull.mergeable == Some(false) {
            return Ending::repair_obsolete("it conflicts with the branch").ends();
        }
        match observe(&state.checks, &checks, rules.as_ref().map(|rules| &rules.checks)) {
            Observation::Confirmed => {}
            // A workflow that runs only on a push can give its verdict only after the merge.
            Observation::Waiting(names) if will_not_report(&names, &checks, state) => {
                return self
                    .wait_for_a_person(
                        state,
                        reference,
                        &format!("{} did not run on it", crate::ending::some_of(names)),
                    )
                    .await;
            }
            observation => return self.without_confirmation(observation, &checks, state),
        }
        let Some(rules) = rules else {
            return self
                .wait_for_a_person(state, reference, "the branch's rules cannot be read")
                .await;
        };
        if !self.engine.config.repository(repository).is_some_and(|settings| settings.merge) {
            return self.wait_for_a_person(state, reference, "").await;
        }
        if pull.head.sha != *commit {
            return self.wait_for(state, &["the pull request to show our commit".to_owned()], true);
        }
        if matches!(of_tip, Observation::Waiting(_)) && on_tip.is_running() {
            return self.wait_for(
                state,
                &[format!("CI on {}, which may not need the fix", tip.short())],
                true,
            );
        }
        self.ask_for_merge(reference, &pull, &rules, repair_of(state)?).await?;
        let repair = repair_of(state)?;
        let asked_since = repair.asked.as_ref().map(|(time, _)| since(*time)).unwrap_or_default();
        match repair.merge.clone().unwrap_or(Merge::NotYet) {
            Merge::Done(merged) => {
                state.waiting_since = crate::now();
                self.confirm_merge(target, merged, state).await
            }
            Merge::Blocked(why) | Merge::Refused(why) => {
                self.wait_for_a_person(state, reference, &why).await
            }
            Merge::Queued if asked_since > IN_THE_QUEUE => {
                self.wait_for_a_person(state, reference, "the merge queue has not merged it").await
            }
            Merge::Queued | Merge::Pending(_) => {
                self.wait_for(state, &["the merge queue".to_owned()], true)
            }
            Merge::NotYet => self.wait_for(state, &["GitHub to judge the merge".to_owned()], true),
        }
    }

    /// A person's time does not count against the task's.
    async fn wait_for_a_person(
        &self,
        state: &mut TaskState,
        pull: &PullRequestRef,
        why: &str,
    ) -> Result<Finding, Error> {
        state.is_clock_stopped = true;
        let what =
            format!("a person to merge {pull}{}{why}", if why.is_empty() { "" } else { ": " });
        self.call_a_person("merge".to_owned(), format!("A fix is waiting for {what}."), state)
            .await;
        Happened::NotYet.saying(what)
    }

    /// What the queue has thrown out is not put in again, and a refusal stands until something changes.
    async fn ask_for_merge(
        &self,
        reference: &PullRequestRef,
        pull: &PullRequest,
        rules: &Rules,
        repair: &mut Repair,
    ) -> Result<(), Error> {
        let client = self.engine.github()?;
        let is_as_it_was = |(time, state): &(i64, Option<String>)| {
            *state == pull.mergeable_state && since(*time) < AFTER_A_REFUSAL
        };
        repair.merge = Some(match &repair.merge {
            Some(Merge::Queued) => return Ok(()),
            Some(Merge::Refused(_)) if repair.asked.as_ref().is_some_and(is_as_it_was) => {
                return Ok(());
            }
            Some(Merge::Pending(request)) => client.merge_request(reference, request).await?,
            _ => {
                self.hold_lease().await?;
                repair.asked = Some((crate::now(), pull.mergeable_state.clone()));
                client.merge(reference, &pull.head.sha, &pull.base.branch, rules).await?
            }
        });
        Ok(())
    }

    async fn confirm_merge(
        &self,
        target: &BranchRef,
        merged: CommitId,
        state: &mut TaskState,
    ) -> Result<Finding, Error> {
        let (client, repository) = (self.engine.github()?, &target.repository);
        if repair_of(state)?.merged().is_none() {
            (repair_of(state)?.merge, state.waiting_since) =
                (Some(Merge::Done(merged.clone())), crate::now());
        }
        let (checks, rules) = tokio::try_join!(
            CommitChecks::read(client, repository, &merged),
            client.rules(repository, &target.branch)
        )?;
        let before = repair_of(state)?.red_checks.clone();
        // Some required checks run on pull requests alone.
        let runs_here =
            |name: &String| before.iter().chain(&checks.checks).any(|check| check.name == *name);
        let required = rules.map(|rules| rules.checks.into_iter().filter(runs_here).collect());
        match observe(&before, &checks, required.as_ref()) {
            Observation::Confirmed => healed(&merged, &checks),
            Observation::Waiting(names) if will_not_report(&names, &checks, state) => {
                Ending::no_verdict(names).ends()
            }
            Observation::Failing(names) if !is_foreseen(&names, &before, state) => {
                Ending::merge_fails(&merged, &names).ends()
            }
            observation => self.without_confirmation(observation, &checks, state),
        }
    }
}
