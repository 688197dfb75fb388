//! The REST operations, one method each.

use std::collections::BTreeSet;

use ci_heal_types::{CommitId, PullRequestRef, RepoName};
use serde_json::Value;
use url::Url;

use crate::{
    Annotation, Branch, CheckRun, Client, Error, Job, PullRequest, Repository, Run, Status,
};

impl Client {
    pub(crate) fn in_repository(&self, repository: &RepoName, parts: &[&str]) -> Url {
        self.host().endpoint(
            ["repos", repository.owner(), repository.name()]
                .into_iter()
                .chain(parts.iter().copied()),
        )
    }

    /// Checks that GitHub accepts the token, with a request that every kind of token may make.
    pub async fn check_token(&self) -> Result<(), Error> {
        match self.get::<Value>(self.host().endpoint(["rate_limit"])).await {
            // Enterprise Server answers so where it has no limits.
            Ok(_) | Err(Error::Refused { status: 404, .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// A repository.
    pub async fn repository(&self, repository: &RepoName) -> Result<Repository, Error> {
        self.get(self.in_repository(repository, &[])).await
    }

    /// A pull request.
    pub async fn pull_request(&self, reference: &PullRequestRef) -> Result<PullRequest, Error> {
        self.get(
            self.in_repository(&reference.repository, &["pulls", &reference.number.to_string()]),
        )
        .await
    }

    /// The open pull request for a branch: the repository's own, or else a fork's of that name if there is just one.
    pub async fn pull_request_for_branch(
        &self,
        repository: &RepoName,
        branch: &str,
    ) -> Result<Option<PullRequest>, Error> {
        let all = self.in_repository(repository, &["pulls"]);
        let mut own = all.clone();
        own.query_pairs_mut().append_pair("head", &format!("{}:{branch}", repository.owner()));
        let is_for_branch = |pull: &PullRequest| pull.head.branch == branch;
        if let Some(pull) = self.list(own, None).await?.into_iter().find(is_for_branch) {
            return Ok(Some(pull));
        }
        let mut forks: Vec<PullRequest> =
            self.list(all, None).await?.into_iter().filter(is_for_branch).collect();
        Ok(forks.pop().filter(|_| forks.is_empty()))
    }

    /// A branch.
    pub async fn branch(&self, repository: &RepoName, branch: &str) -> Result<Branch, Error> {
        self.get(self.in_repository(repository, &["branches", branch])).await
    }

    /// The checks that rulesets and classic protection require on a branch. Nothing, where they cannot be read.
    pub async fn required_checks(
        &self,
        repository: &RepoName,
        branch: &str,
    ) -> Result<Option<BTreeSet<String>>, Error> {
        let rules = self
            .list::<Value>(self.in_repository(repository, &["rules", "branches", branch]), None);
        let (rules, branch) = match tokio::try_join!(rules, self.branch(repository, branch)) {
            Err(error) if error.is_unavailable() => return Ok(None),
            other => other?,
        };
        if branch.protected && branch.protection.is_null() {
            return Ok(None);
        }
        let classic = &branch.protection["required_status_checks"];
        let lists = rules
            .iter()
            .map(|rule| &rule["parameters"]["required_status_checks"])
            .chain([&classic["checks"], &classic["contexts"]]);
        let checks = lists.filter_map(Value::as_array).flatten();
        Ok(Some(
            checks
                .filter_map(|check| check.as_str().or(check["context"].as_str()))
                .map(str::to_owned)
                .collect(),
        ))
    }

    /// The check runs on a commit.
    pub async fn check_runs(
        &self,
        repository: &RepoName,
        commit: &CommitId,
    ) -> Result<Vec<CheckRun>, Error> {
        self.list(
            self.in_repository(repository, &["commits", commit, "check-runs"]),
            Some("check_runs"),
        )
        .await
    }

    /// The latest status of each context on a commit.
    pub async fn statuses(
        &self,
        repository: &RepoName,
        commit: &CommitId,
    ) -> Result<Vec<Status>, Error> {
        self.list(self.in_repository(repository, &["commits", commit, "status"]), Some("statuses"))
            .await
    }

    /// A check run's annotations.
    pub async fn annotations(
        &self,
        repository: &RepoName,
        check_run: u64,
    ) -> Result<Vec<Annotation>, Error> {
        self.list(
            self.in_repository(repository, &["check-runs", &check_run.to_string(), "annotations"]),
            None,
        )
        .await
    }

    /// The workflow runs for a commit.
    pub async fn runs(&self, repository: &RepoName, commit: &CommitId) -> Result<Vec<Run>, Error> {
        let mut url = self.in_repository(repository, &["actions", "runs"]);
        url.query_pairs_mut().append_pair("head_sha", commit);
        self.list(url, Some("workflow_runs")).await
    }

    /// The jobs of one attempt of a run, or of its latest.
    pub async fn jobs(
        &self,
        repository: &RepoName,
        run: u64,
        attempt: Option<u64>,
    ) -> Result<Vec<Job>, Error> {
        let (run, attempt) = (run.to_string(), attempt.map(|attempt| attempt.to_string()));
        let attempt = attempt.iter().flat_map(|attempt| ["attempts", attempt]);
        let parts: Vec<&str> =
            ["actions", "runs", &run].into_iter().chain(attempt).chain(["jobs"]).collect();
        self.list(self.in_repository(repository, &parts), Some("jobs")).await
    }
}
