//! The event that starts a run, and the `github` context and variables that follow from it.

use std::collections::BTreeMap;

use ci_heal_types::{CommitId, RepoName};

use crate::expression::{Object, Value};

/// What is known of the event that a job runs for.
#[derive(Clone, Debug, Default)]
pub struct Event {
    /// `push`, `pull_request` and so on. Unset, each job gets the one of those two under which it would run.
    pub name: Option<String>,
    /// The repository, where it is known.
    pub repository: Option<RepoName>,
    /// The commit under test.
    pub commit: Option<CommitId>,
    /// The branch under test.
    pub branch: Option<String>,
    /// The branch that a pull request would merge into, and its commit.
    pub base: Option<(String, CommitId)>,
    /// The pull request's number.
    pub number: Option<u64>,
}

/// The folders that a job sees.
#[derive(Clone, Debug)]
pub struct RunnerPaths {
    /// `GITHUB_WORKSPACE`.
    pub workspace: String,
    /// `RUNNER_TEMP`.
    pub temp: String,
}

impl RunnerPaths {
    /// The folders of GitHub's own Linux runners.
    pub(crate) fn hosted(github: &Value) -> Self {
        let repository = github.get("repository").to_text();
        let name =
            repository.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or("repository");
        Self {
            workspace: format!("/home/runner/work/{name}/{name}"),
            temp: "/home/runner/work/_temp".to_owned(),
        }
    }

    pub(crate) fn runner_context(&self) -> Object {
        let arch = if cfg!(target_arch = "aarch64") { "ARM64" } else { "X64" };
        let tool_cache = format!("{}/_tool", self.temp);
        let entries =
            [("os", "Linux"), ("arch", arch), ("temp", &self.temp), ("tool_cache", &tool_cache)];
        entries.into_iter().chain([("name", "ci-heal"), ("environment", "github-hosted")]).collect()
    }
}

/// Whether a workflow's `on` lists an event for branches. A `push` of tags alone is a release.
pub(crate) fn listens_for(on: &Value, event: &str) -> bool {
    let Some(events) = on.as_object() else {
        return on.items().iter().any(|name| name.to_text() == event);
    };
    let has = |keys: [&str; 2]| keys.iter().any(|key| !events.get(event).get(key).is_null());
    events.contains(event)
        && (has(["branches", "branches-ignore"]) || !has(["tags", "tags-ignore"]))
}

impl Event {
    /// The `github` context. What we do not know is unknown, so that conditions on it hold.
    pub(crate) fn context(&self, name: &str, workflow: &str, job: &str) -> Object {
        let known = |text: Option<&str>| text.map_or(Value::Unknown, Value::from);
        let branch = self.branch.as_deref().map_or("main".to_owned(), inert);
        let is_pull_request = name.starts_with("pull_request");
        let number = self.number.unwrap_or(1);
        let (base_branch, base_commit) =
            self.base.as_ref().map(|(branch, commit)| (inert(branch), &**commit)).unzip();
        let base_branch = base_branch.unwrap_or_else(|| branch.clone());
        let (prefix, ref_name, head_ref, base_ref) = match is_pull_request {
            true => ("pull", format!("{number}/merge"), branch.as_str(), base_branch.as_str()),
            false => ("heads", branch.clone(), "", ""),
        };
        let commit = known(self.commit.as_deref());
        let side = |branch: &str, commit: Value| {
            Object::from_iter([("ref", branch.into()), ("sha", commit)]).open()
        };
        let pull_request = Object::from_iter([
            ("number", Value::Number(number as f64)),
            ("head", side(head_ref, commit.clone()).into()),
            ("base", side(base_ref, known(base_commit.or(self.commit.as_deref()))).into()),
        ]);
        let pull_request = if is_pull_request { pull_request.open().into() } else { Value::Null };
        let payload =
            Object::from_iter([("pull_request", pull_request), ("inputs", Value::Null)]).open();
        let mut github = Object::from_iter([
            ("event_name", name),
            ("workflow", workflow),
            ("job", job),
            ("ref", &format!("refs/{prefix}/{ref_name}")),
            ("ref_name", &ref_name),
            ("ref_type", "branch"),
            ("head_ref", head_ref),
            ("base_ref", base_ref),
            ("run_id", "1"),
            ("run_number", "1"),
            ("run_attempt", "1"),
            ("actor", "ci-heal"),
            ("server_url", "https://github.com"),
            ("api_url", "https://api.github.com"),
            ("token", ""),
        ]);
        github.set("sha", commit);
        github.set("repository", known(self.repository.as_deref()));
        github.set("repository_owner", known(self.repository.as_ref().map(RepoName::owner)));
        github.set("event", payload);
        github.open()
    }
}

/// Workflows splice branch names into scripts, where `$(…)` in a name would become a command.
fn inert(branch: &str) -> String {
    branch.replace(|letter: char| !letter.is_alphanumeric() && !"/._-+@".contains(letter), "_")
}

/// The variables that the runner derives from the two contexts.
pub(crate) fn variables(github: &Value, runner: &Value) -> BTreeMap<String, String> {
    let from = |prefix: &str, context: &Value| -> Vec<(String, String)> {
        let exported = context
            .entries()
            .filter(|(key, value)| *key != "token" && matches!(value, Value::String(_)));
        exported
            .map(|(key, value)| (format!("{prefix}_{}", key.to_uppercase()), value.to_text()))
            .collect()
    };
    let constant = ["CI", "GITHUB_ACTIONS"].map(|name| (name.to_owned(), "true".to_owned()));
    constant.into_iter().chain(from("GITHUB", github)).chain(from("RUNNER", runner)).collect()
}
