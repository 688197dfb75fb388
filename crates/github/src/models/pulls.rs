//! Repositories, branches and pull requests.

use ci_heal_types::{CommitId, RepoName};
use serde::Deserialize;

/// A repository.
#[derive(Clone, Debug, Deserialize)]
pub struct Repository {
    /// Its present name.
    pub full_name: RepoName,
    /// Its default branch.
    pub default_branch: Option<String>,
    pub(crate) clone_url: Option<String>,
}

/// A pull request.
#[derive(Clone, Debug, Deserialize)]
pub struct PullRequest {
    /// Its number.
    pub number: u64,
    /// `open` or `closed`.
    pub state: String,
    /// Whether it is a draft.
    #[serde(default)]
    pub draft: bool,
    /// Whether it was merged. A list of pull requests does not say.
    #[serde(default)]
    pub merged: bool,
    /// Whether it merges without conflict. Absent while GitHub works that out.
    pub mergeable: Option<bool>,
    /// `clean`, `blocked`, `behind`, `dirty` and so on.
    pub mergeable_state: Option<String>,
    /// Its page.
    pub html_url: Option<String>,
    /// The branch with the change.
    pub head: Side,
    /// The branch that it would merge into.
    pub base: Side,
}

/// One end of a pull request.
#[derive(Clone, Debug, Deserialize)]
pub struct Side {
    /// The branch's name.
    #[serde(rename = "ref")]
    pub branch: String,
    /// Its commit.
    pub sha: CommitId,
    /// Its repository; absent for a fork that was deleted.
    pub repo: Option<Repository>,
}

impl PullRequest {
    /// Whether it is open.
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    /// Whether its branch lives in another repository.
    pub fn is_fork(&self) -> bool {
        self.head
            .repo
            .as_ref()
            .zip(self.base.repo.as_ref())
            .is_none_or(|(head, base)| head.full_name != base.full_name)
    }
}

/// A branch.
#[derive(Clone, Debug, Deserialize)]
pub struct Branch {
    /// Whether protection or a ruleset applies to it.
    #[serde(default)]
    pub protected: bool,
    #[serde(default)]
    pub(crate) protection: serde_json::Value,
}
