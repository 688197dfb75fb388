//! Repair pull requests: how a red branch's fix is named, recognised and withdrawn.

use std::collections::BTreeSet;

use ci_heal_github::{Merge, PullRequest};
use ci_heal_types::{BranchRef, Check, CommitId, Conclusion, Failure, PullRequestRef};
use serde::{Deserialize, Serialize};

use crate::ledger::{marked, marker};
use crate::source::is_our_commit;
use crate::{Engine, Error, Ledger};

const PREFIX: &str = "ci-heal/";

/// The pull request that carries a branch's fix.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Repair {
    /// Its number.
    pub number: u64,
    /// Its own branch.
    pub branch: String,
    /// The red commit that it starts from.
    pub red: CommitId,
    /// The checks on that commit.
    pub red_checks: Vec<Check>,
    /// What GitHub last said of merging it.
    pub merge: Option<Merge>,
    /// When it last asked for the merge, and the pull request's `mergeable_state` then.
    pub asked: Option<(i64, Option<String>)>,
}

/// What a repair's description carries in its hidden line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Label {
    pub(crate) commit: CommitId,
    pub(crate) failures: BTreeSet<String>,
    /// The checks that failed on the red commit.
    pub(crate) checks: BTreeSet<String>,
    pub(crate) ledger: Ledger,
    /// We closed it, and not a person.
    #[serde(default)]
    pub(crate) is_obsolete: bool,
}

impl Repair {
    /// It depends on the red commit alone, so that workers which race meet on one branch.
    pub(crate) fn branch_for(target: &BranchRef, red: &CommitId) -> String {
        format!("{PREFIX}{}-{}", target.branch, &red[..12])
    }

    /// The commit that merged it.
    pub fn merged(&self) -> Option<&CommitId> {
        if let Some(Merge::Done(commit)) = &self.merge { Some(commit) } else { None }
    }
}

impl Label {
    /// The label of a repair pull request. Only those who may push to the repository can make one.
    pub(crate) fn of(pull: &PullRequest) -> Option<Self> {
        marked(
            pull.body
                .as_ref()
                .filter(|_| pull.head.branch.starts_with(PREFIX) && !pull.is_fork())?,
        )
    }

    pub(crate) fn covers(&self, failures: &[Failure]) -> bool {
        identities(failures).is_subset(&self.failures)
    }
}

/// Short digests of the checks that ended in one of these ways.
pub(crate) fn checks_that(checks: &[Check], ended: fn(Conclusion) -> bool) -> BTreeSet<String> {
    let selected = checks.iter().filter(|check| check.conclusion.is_some_and(ended));
    selected.map(|check| crate::digest(&(&check.workflow, &check.name))).collect()
}

/// Short digests, since a failure without a log is known by names that anyone may have chosen.
pub(crate) fn identities(failures: &[Failure]) -> BTreeSet<String> {
    failures.iter().map(|failure| crate::digest(&failure.identity())).collect()
}

impl Engine {
    /// A branch's repair pull requests: the open ones, and those that were closed lately.
    pub(crate) async fn repairs_of(
        &self,
        target: &BranchRef,
    ) -> Result<Vec<(PullRequest, Label)>, Error> {
        let pulls = self.github()?.pull_requests_into(&target.repository, &target.branch).await?;
        Ok(pulls
            .into_iter()
            .filter_map(|pull| Label::of(&pull).map(|label| (pull, label)))
            .collect())
    }

    /// Closes the open repairs that `is_obsolete` picks. One that a person has pushed to is theirs, and stays.
    pub(crate) async fn withdraw_repairs(
        &self,
        target: &BranchRef,
        is_obsolete: impl Fn(u64, &Label) -> bool,
        why: &str,
    ) -> Result<(), Error> {
        let (client, repository) = (self.github()?, &target.repository);
        for (pull, label) in self.repairs_of(target).await? {
            if !pull.is_open() || !is_obsolete(pull.number, &label) {
                continue;
            }
            if pull.head.sha != label.commit {
                let (committer, message) =
                    client.commit_signature(repository, &pull.head.sha).await?;
                if !is_our_commit(&committer, &message) {
                    continue;
                }
            }
            let (_, description) =
                pull.body.as_deref().and_then(|body| body.split_once('\n')).unwrap_or_default();
            let body = format!(
                "{}\n**Closed as obsolete: {why}.**\n\n{description}",
                marker(&Label { is_obsolete: true, ..label })
            );
            let reference = PullRequestRef { repository: repository.clone(), number: pull.number };
            client.close_pull_request(&reference, &pull.head.sha, &body).await?;
            if !client.pull_request(&reference).await?.is_open() {
                client.delete_branch(repository, &pull.head.branch, &pull.head.sha).await?;
            }
        }
        Ok(())
    }
}
