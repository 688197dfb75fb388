//! A stateful GitHub on loopback, with one repository, `acme/app`, and one pull request.

mod ci;
mod objects;
mod rest;
mod smart_http;
mod storage;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

pub use ci::{JobResult, RunResult};

use crate::{Project, Server, git};

/// The one token that the fake accepts.
pub const TOKEN: &str = "token-for-tests-only";
/// How the product names the fake's pull request.
pub const PULL_REQUEST: &str = "acme/app#1";

/// What CI does with a commit that it has not seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ci {
    /// It runs the commit's workflows.
    #[default]
    Runs,
    /// It queues them, and gets no further.
    Queues,
    /// It does not start, as after a push with a workflow's own token.
    Sleeps,
}

/// The pull request, from a branch into `main`.
#[derive(Clone, Debug, Default)]
pub struct Pull {
    /// Its branch.
    pub branch: String,
    /// Whether it is closed.
    pub is_closed: bool,
    /// Whether it is a draft.
    pub is_draft: bool,
    /// Whether its branch is a fork's.
    pub is_fork: bool,
}

/// All that the fake knows. A test reads and changes it through [`FakeGitHub::hub`].
#[derive(Debug, Default)]
pub struct Hub {
    /// The pull request.
    pub pull: Pull,
    /// What CI does with new commits.
    pub ci: Ci,
    /// The runs on each commit.
    pub runs: BTreeMap<String, Vec<RunResult>>,
    /// Commit statuses on every commit, as context and state.
    pub statuses: Vec<(String, String)>,
    /// The checks that a ruleset requires on `main`.
    pub required: Vec<String>,
    /// The branches that are protected.
    pub protected: Vec<String>,
    /// Paths that hold this text get this status, in place of their answer.
    pub faults: Vec<(String, u16)>,
    /// Each request so far, as `STATUS PATH`.
    pub requests: Vec<String>,
    /// Whether log storage has ever been sent credentials.
    pub storage_saw_credentials: bool,
    root: PathBuf,
    api: String,
    storage: String,
    last_id: u64,
}

/// A handle to the fake.
#[derive(Clone)]
pub struct FakeGitHub {
    hub: Arc<Mutex<Hub>>,
    servers: Arc<[Server; 2]>,
}

impl FakeGitHub {
    pub(crate) fn new(root: PathBuf) -> Self {
        let hub = Arc::new(Mutex::new(Hub { root, last_id: 100_000_000_000, ..Hub::default() }));
        let servers =
            [Server::start(|_| rest::router(&hub)), Server::start(|_| storage::router(&hub))];
        let this = Self { hub, servers: Arc::new(servers) };
        let mut hub = this.hub();
        [hub.api, hub.storage] = [0, 1].map(|index| this.servers[index].url.clone());
        drop(hub);
        this
    }

    /// The base of the REST API, and of git's URLs.
    pub fn url(&self) -> &str {
        &self.servers[0].url
    }

    /// The fake's state.
    pub fn hub(&self) -> MutexGuard<'_, Hub> {
        self.hub.lock().unwrap()
    }

    /// Puts `base` on `main` and `head` on a branch `feature`, and opens the pull request. Gives its head commit.
    pub fn open(&self, base: &Project, head: &Project) -> String {
        self.push("main", base);
        self.hub().pull.branch = "feature".to_owned();
        self.push("feature", head)
    }

    /// A person pushes one commit that makes a branch hold exactly these files. A new branch starts from `main`.
    pub fn push(&self, branch: &str, project: &Project) -> String {
        let hub = self.hub();
        let (repository, folder) = (hub.repository(), tempfile::tempdir().unwrap());
        if !repository.exists() {
            fs::create_dir_all(&repository).unwrap();
            git(&repository, &["init", "--quiet", "--bare"]);
        }
        project.write(folder.path());
        let _ = fs::remove_file(repository.join("index"));
        git(
            folder.path(),
            &["--git-dir", repository.to_str().unwrap(), "--work-tree", ".", "add", "--all"],
        );
        let (tree, parent) =
            (git(&repository, &["write-tree"]), hub.tip(branch).or_else(|| hub.tip("main")));
        let parent = parent.iter().flat_map(|parent| ["-p", parent.as_str()]);
        let commit = git(
            &repository,
            &["commit-tree", tree.trim(), "-m", "A change"]
                .into_iter()
                .chain(parent)
                .collect::<Vec<_>>(),
        );
        git(&repository, &["update-ref", &format!("refs/heads/{branch}"), commit.trim()]);
        commit.trim().to_owned()
    }

    /// The pull request's head commit.
    pub fn head(&self) -> String {
        self.hub().head()
    }

    /// Runs git in the repository.
    pub fn git(&self, arguments: &[&str]) -> String {
        git(&self.hub().repository(), arguments)
    }

    /// Lets CI run on the head, and then rewrites what it reported.
    pub fn amend_run(&self, change: impl FnOnce(&mut RunResult)) {
        let mut hub = self.hub();
        let head = hub.head();
        hub.runs_on(&head);
        change(&mut hub.runs.get_mut(&head).unwrap()[0]);
    }

    /// Makes the server refuse every push, as a ruleset would.
    pub fn refuse_pushes(&self) {
        Project::default()
            .with(
                "hooks/pre-receive",
                "#!/bin/sh\necho 'GH013: Repository rule violations found' >&2\nexit 1\n",
            )
            .write(&self.hub().repository());
    }
}

impl Hub {
    fn repository(&self) -> PathBuf {
        self.root.join("acme/app.git")
    }

    fn tip(&self, branch: &str) -> Option<String> {
        let tip = git(
            &self.repository(),
            &["for-each-ref", "--format=%(objectname)", &format!("refs/heads/{branch}")],
        );
        tip.lines().next().map(str::to_owned)
    }

    /// GitHub keeps a ref for each pull request's head, which is how a fork's is fetched.
    fn head(&self) -> String {
        let head = self.tip(&self.pull.branch).unwrap();
        git(&self.repository(), &["update-ref", "refs/pull/1/head", &head]);
        head
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn jobs(&self) -> impl Iterator<Item = &JobResult> {
        self.runs.values().flatten().flat_map(|run| &run.jobs)
    }
}
