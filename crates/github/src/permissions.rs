//! What a token may do, found out without changing anything.

use ci_heal_types::RepoName;
use secrecy::ExposeSecret;
use serde_json::Value;

use crate::client::Credentials;
use crate::{Client, Error};

/// A permission that ci-heal uses, as GitHub's settings name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    /// Runs, jobs and logs.
    ActionsRead,
    /// Check runs and annotations. No fine-grained token has it.
    ChecksRead,
    /// Commit statuses.
    StatusesRead,
    /// Fetching.
    ContentsRead,
    /// Pushing and merging.
    ContentsWrite,
    /// Listing pull requests.
    PullRequestsRead,
    /// Opening pull requests and commenting.
    PullRequestsWrite,
}

impl std::fmt::Display for Permission {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::ActionsRead => "Actions: read",
            Self::ChecksRead => "Checks: read",
            Self::StatusesRead => "Commit statuses: read",
            Self::ContentsRead => "Contents: read",
            Self::ContentsWrite => "Contents: write",
            Self::PullRequestsRead => "Pull requests: read",
            Self::PullRequestsWrite => "Pull requests: write",
        })
    }
}

impl Client {
    /// Checks that GitHub accepts the token, with a request that every kind of token may make.
    pub async fn check_token(&self) -> Result<(), Error> {
        let path =
            if matches!(self.credentials, Credentials::App(_)) { "app" } else { "rate_limit" };
        match self.get::<Value>(self.host().endpoint([path])).await {
            // Enterprise Server answers so where it has no limits.
            Err(Error::Refused { status: 404, .. }) if path != "app" => Ok(()),
            other => other.map(drop),
        }
    }

    /// The permissions that the token lacks in a repository. Only an App's tell of writing to pull requests.
    pub async fn missing_permissions(&self, name: &RepoName) -> Result<Vec<Permission>, Error> {
        let repository = self.repository(name).await?;
        let branch = repository.default_branch.as_deref().unwrap_or("HEAD");
        let mut missing = Vec::new();
        for (permission, parts) in [
            (Permission::ActionsRead, &["actions", "runs"][..]),
            (Permission::ChecksRead, &["commits", branch, "check-runs"]),
            (Permission::StatusesRead, &["commits", branch, "status"]),
            (Permission::ContentsRead, &["branches", branch]),
            (Permission::PullRequestsRead, &["pulls"]),
        ] {
            match self.get::<Value>(self.in_repository(name, parts)).await {
                Err(Error::Refused { status: 403, .. }) => missing.push(permission),
                // An empty repository has no commit to ask about.
                Ok(_) | Err(Error::Refused { status: 404 | 409 | 422, .. }) => {}
                Err(error) => return Err(error),
            }
        }
        // The first request of a push, which changes nothing.
        let url =
            format!("{}/info/refs?service=git-receive-pack", self.host().clone_url_of(&repository));
        let token = self.token(Some(name)).await?;
        let request = self
            .http
            .get(url)
            .basic_auth("x-access-token", token.as_ref().map(ExposeSecret::expose_secret));
        if !repository.may_push() || matches!(request.send().await?.status().as_u16(), 401 | 403) {
            missing.push(Permission::ContentsWrite);
        }
        if self
            .app_permissions(name)
            .await?
            .is_some_and(|all| all.get("pull_requests").is_none_or(|level| level != "write"))
        {
            missing.push(Permission::PullRequestsWrite);
        }
        Ok(missing)
    }
}
