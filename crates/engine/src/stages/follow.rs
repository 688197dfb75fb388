//! Observe, for a branch: the repair pull request's checks, then its merge, then the merged commit's checks.

use std::collections::BTreeSet;

use ci_heal_checks::{CommitChecks, Observation, observe};
use ci_heal_github::{Merge, Rules};
use ci_heal_types::{BranchRef, CommitId, PullRequestRef};

use super::observe::{healed, is_foreseen};
use super::{Finding, PATIENCE_FOR_CHECKS, Work, since};
use crate::{Ending, Error, Happened, Repair, TaskState};

fn repair_of(state: &mut TaskState) -> Result<&mut Repair, Error> {
    state
        .repair
        .as_mut()
        .ok_or_else(|| Error::WrongState("the task has no repair pull request".to_owned()))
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
        if let Some(merged) = pull.merge_commit().filter(|_| pull.head.sha == *commit) {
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
            Observation::Waiting(names)
                if !checks.checks.is_empty()
                    && !checks.is_running()
                    && !checks.checks.iter().any(|check| names.contains(&check.name))
                    && since(state.waiting_since) >= PATIENCE_FOR_CHECKS =>
            {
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
        if matches!(of_tip, Observation::Waiting(_)) && on_tip.is_running() {
            return self.wait_for(
                state,
                &[format!("CI on {}, which may not need the fix", tip.short())],
                true,
            );
        }
        let merge = self.merge(reference, commit, &rules, repair_of(state)?.merge.clone()).await?;
        if let Merge::Done(merged) = merge {
            return self.confirm_merge(target, merged, state).await;
        }
        match repair_of(state)?.merge.insert(merge).clone() {
            Merge::Blocked(why) => self.wait_for_a_person(state, reference, &why).await,
            Merge::Queued | Merge::Pending(_) => {
                self.wait_for(state, &["the merge queue".to_owned()], true)
            }
            Merge::NotYet | Merge::Done(_) => {
                self.wait_for(state, &["GitHub to judge the merge".to_owned()], true)
            }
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

    /// What the queue has thrown out is not put in again.
    async fn merge(
        &self,
        pull: &PullRequestRef,
        commit: &CommitId,
        rules: &Rules,
        so_far: Option<Merge>,
    ) -> Result<Merge, Error> {
        let client = self.engine.github()?;
        Ok(match so_far {
            Some(Merge::Queued) => Merge::Queued,
            Some(Merge::Pending(request)) => client.merge_request(pull, &request).await?,
            _ => {
                self.hold_lease().await?;
                client.merge(pull, commit, rules).await?
            }
        })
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
            Observation::Failing(names) if !is_foreseen(&names, &before, state) => {
                Ending::merge_fails(&merged, &names).ends()
            }
            observation => self.without_confirmation(observation, &checks, state),
        }
    }
}
