//! Finding, opening and closing pull requests. Each write reads back before it is tried again.

use ci_heal_types::{CommitId, PullRequestRef, RepoName};
use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use crate::client::retrying;
use crate::{Changed, Client, Error, PullRequest};

/// A pull request to open, between two branches of one repository.
#[derive(Clone, Copy, Debug)]
pub struct NewPullRequest<'a> {
    /// The branch with the change.
    pub head: &'a str,
    /// The branch that it would merge into.
    pub base: &'a str,
    /// Its title.
    pub title: &'a str,
    /// Its description.
    pub body: &'a str,
}

impl Client {
    pub(crate) fn at_pull(&self, pull: &PullRequestRef, parts: &[&str]) -> Url {
        self.in_repository(
            &pull.repository,
            &[&["pulls", &pull.number.to_string()], parts].concat(),
        )
    }

    fn pulls(&self, repository: &RepoName, filters: &[(&str, &str)]) -> Url {
        let mut url = self.in_repository(repository, &["pulls"]);
        url.query_pairs_mut().extend_pairs(filters);
        url
    }

    /// A pull request.
    pub async fn pull_request(&self, reference: &PullRequestRef) -> Result<PullRequest, Error> {
        self.get(self.at_pull(reference, &[])).await
    }

    /// The open pull request for a branch: the repository's own, or else a fork's of that name if there is just one.
    pub async fn pull_request_for_branch(
        &self,
        repository: &RepoName,
        branch: &str,
    ) -> Result<Option<PullRequest>, Error> {
        if let Some(pull) = self
            .pull_requests_from(repository, branch)
            .await?
            .into_iter()
            .find(PullRequest::is_open)
        {
            return Ok(Some(pull));
        }
        let mut forks: Vec<PullRequest> =
            self.list(self.pulls(repository, &[("state", "open")]), None).await?;
        forks.retain(|pull| pull.head.branch == branch);
        Ok(forks.pop().filter(|_| forks.is_empty()))
    }

    /// The pull requests from one of the repository's own branches, closed ones too, oldest first.
    pub async fn pull_requests_from(
        &self,
        repository: &RepoName,
        branch: &str,
    ) -> Result<Vec<PullRequest>, Error> {
        let head = format!("{}:{branch}", repository.owner());
        let mut pulls: Vec<PullRequest> =
            self.list(self.pulls(repository, &[("head", &head), ("state", "all")]), None).await?;
        pulls.retain(|pull| pull.head.branch == branch);
        pulls.sort_by_key(|pull| pull.number);
        Ok(pulls)
    }

    /// The open pull requests into a branch, and of the closed ones the hundred that changed last.
    pub async fn pull_requests_into(
        &self,
        repository: &RepoName,
        base: &str,
    ) -> Result<Vec<PullRequest>, Error> {
        let closed =
            [("base", base), ("state", "closed"), ("sort", "updated"), ("direction", "desc")];
        // In this order, one that closes meanwhile is seen twice rather than never.
        let mut pulls: Vec<PullRequest> =
            self.list(self.pulls(repository, &[("base", base), ("state", "open")]), None).await?;
        let closed =
            self.changed::<PullRequest>(self.pulls(repository, &closed), None, None).await?;
        for pull in closed.into_iter().flat_map(|closed| closed.items) {
            pulls.retain(|open| open.number != pull.number);
            pulls.push(pull);
        }
        pulls.retain(|pull| pull.base.branch == base);
        Ok(pulls)
    }

    /// Every open pull request, unless none has changed since `tag`.
    pub async fn open_pull_requests(
        &self,
        repository: &RepoName,
        tag: Option<&str>,
    ) -> Result<Option<Changed<PullRequest>>, Error> {
        // Whatever changes moves to the first page.
        let url = self
            .pulls(repository, &[("state", "open"), ("sort", "updated"), ("direction", "desc")]);
        match self.changed(url.clone(), None, tag).await? {
            Some(first) if !first.is_whole => {
                Ok(Some(Changed { items: self.list(url, None).await?, is_whole: true, ..first }))
            }
            all => Ok(all),
        }
    }

    /// Opens a pull request, unless its branch has ever had one. Gives that branch's first.
    pub async fn ensure_pull_request(
        &self,
        repository: &RepoName,
        new: NewPullRequest<'_>,
    ) -> Result<PullRequest, Error> {
        let content =
            json!({"head": new.head, "base": new.base, "title": new.title, "body": new.body});
        let (url, existing) = (self.in_repository(repository, &["pulls"]), async || {
            Ok::<_, Error>(self.pull_requests_from(repository, new.head).await?.into_iter().next())
        });
        retrying(|| async {
            if let Some(pull) = existing().await? {
                return Ok(pull);
            }
            match self.write(Method::POST, &url, Some(&content)).await {
                Err(error @ Error::Refused { status: 422, .. }) => existing().await?.ok_or(error),
                opened => opened,
            }
        })
        .await
    }

    /// Closes a pull request with a new description, if it is still open at `head`.
    pub async fn close_pull_request(
        &self,
        pull: &PullRequestRef,
        head: &CommitId,
        body: &str,
    ) -> Result<(), Error> {
        let content = json!({"state": "closed", "body": body});
        retrying(|| async {
            let now = self.pull_request(pull).await?;
            if now.is_open() && now.head.sha == *head {
                self.write::<Value>(Method::PATCH, &self.at_pull(pull, &[]), Some(&content))
                    .await?;
            }
            Ok(())
        })
        .await
    }

    /// Deletes a branch, if it is still at `tip`.
    pub async fn delete_branch(
        &self,
        repository: &RepoName,
        branch: &str,
        tip: &CommitId,
    ) -> Result<(), Error> {
        let parts: Vec<&str> =
            ["git", "refs", "heads"].into_iter().chain(branch.split('/')).collect();
        let url = self.in_repository(repository, &parts);
        let deleted = retrying(|| async {
            if self.branch(repository, branch).await?.commit.sha == *tip {
                self.write::<Value>(Method::DELETE, &url, None).await?;
            }
            Ok(())
        });
        match deleted.await {
            Err(Error::Refused { status: 404 | 422, .. }) => Ok(()),
            other => other,
        }
    }
}
