//! Repositories, branches and pull requests.

use ci_heal_types::{CommitId, RepoName};
use jiff::Timestamp;
use serde::Deserialize;

/// A repository.
#[derive(Clone, Debug, Deserialize)]
pub struct Repository {
    /// Its present name.
    pub full_name: RepoName,
    /// Its default branch.
    pub default_branch: Option<String>,
    pub(crate) clone_url: Option<String>,
    allow_merge_commit: Option<bool>,
    allow_squash_merge: Option<bool>,
    allow_rebase_merge: Option<bool>,
    permissions: Option<Permissions>,
}

#[derive(Clone, Debug, Deserialize)]
struct Permissions {
    pull: Option<bool>,
    push: Option<bool>,
}

impl Repository {
    /// Not every answer says, and then GitHub's refusal does.
    pub(crate) fn allows(&self, merge_method: &str) -> bool {
        let setting = match merge_method {
            "merge" => self.allow_merge_commit,
            "squash" => self.allow_squash_merge,
            _ => self.allow_rebase_merge,
        };
        setting.unwrap_or(true)
    }

    /// This is a person's role. An App has none, so for it even `pull` is false.
    pub(crate) fn may_push(&self) -> bool {
        self.permissions
            .as_ref()
            .is_none_or(|role| (role.pull, role.push) != (Some(true), Some(false)))
    }
}

/// An account.
#[derive(Clone, Debug, Deserialize)]
pub struct User {
    /// Its name. An App's ends in `[bot]`.
    pub login: String,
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
    /// Its description.
    pub body: Option<String>,
    /// When it was closed or merged.
    pub closed_at: Option<Timestamp>,
    /// The branch with the change.
    pub head: Side,
    /// The branch that it would merge into.
    pub base: Side,
    #[serde(default)]
    labels: Vec<Label>,
    merged_at: Option<Timestamp>,
    merge_commit_sha: Option<CommitId>,
    pub(crate) node_id: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct Label {
    name: String,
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

    /// Whether it has a label. Their names ignore case.
    pub fn has_label(&self, name: &str) -> bool {
        self.labels.iter().any(|label| label.name.eq_ignore_ascii_case(name))
    }

    /// The commit that merged it. Until then GitHub shows a trial merge there, which does not count.
    pub fn merge_commit(&self) -> Option<&CommitId> {
        self.merge_commit_sha.as_ref().filter(|_| self.merged || self.merged_at.is_some())
    }
}

/// A branch.
#[derive(Clone, Debug, Deserialize)]
pub struct Branch {
    /// Its newest commit.
    pub commit: Tip,
    /// Whether protection or a ruleset applies to it.
    #[serde(default)]
    pub protected: bool,
    #[serde(default)]
    pub(crate) protection: serde_json::Value,
}

/// The newest commit of a branch.
#[derive(Clone, Debug, Deserialize)]
pub struct Tip {
    /// Its id.
    pub sha: CommitId,
}
