//! Where a target's source comes from. A folder and a pull request differ only here and in publishing.

use std::path::Path;
use std::sync::Arc;

use ci_heal_git::{Folder, IDENTITY, Mirror, Remote};
use ci_heal_github::{Client, Host, PullRequest};
use ci_heal_policy::{Policy, RepositoryPolicy};
use ci_heal_proof::{Bench, Subject};
use ci_heal_types::{CommitId, Patch, PullRequestRef, RepoName, Target};
use ci_heal_workflow::Event;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{Engine, Error, Progress, Request};

/// Marks our commits, and counts them.
pub(crate) const CYCLE_TRAILER: &str = "Ci-Heal-Cycle";
const MAX_SUBMODULES: usize = 64;

/// The commits of one task, all of them in its mirror.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    /// What names the project in the mirrors and among remembered patches.
    pub project: String,
    /// The repository on GitHub, where it is known.
    pub repository: Option<RepoName>,
    /// Where git finds a pull request's repository.
    pub url: Option<Url>,
    /// The commit that a fix goes on top of.
    pub head: CommitId,
    /// The newest commit that a person made.
    pub authored: CommitId,
    /// How many commits of ours lie on top of that.
    pub cycles: u32,
    /// The commit whose workflows count.
    pub trusted: CommitId,
    /// The commit whose policy counts.
    pub policy: CommitId,
    /// The head's branch.
    pub branch: Option<String>,
    /// The branch that a pull request would merge into.
    pub base_branch: Option<String>,
    /// Branches that a full checkout would have.
    pub branches: Vec<(String, CommitId)>,
    /// Whether the head comes from a fork.
    pub is_fork: bool,
}

impl Source {
    /// The same folder as it would be without a patch. Its workflows and policy are then the trusted ones.
    pub async fn without(&self, mirror: &Mirror, patch: &Patch) -> Result<Self, Error> {
        let commit = mirror.commit(&self.head, &patch.reversed(), "Before the patch").await?;
        Ok(Self {
            head: commit.clone(),
            authored: commit.clone(),
            trusted: commit.clone(),
            policy: commit,
            ..self.clone()
        })
    }
}

pub(crate) fn remote(client: &Client, url: &Url) -> Remote {
    Remote { url: url.clone(), token: client.token().cloned() }
}

impl Engine {
    /// The mirror of a project.
    pub async fn mirror(&self, project: &str) -> Result<Mirror, Error> {
        Ok(Mirror::open(&self.mirrors, project).await?)
    }

    /// Takes a folder's files as they are now.
    pub async fn read_folder(&self, path: &Path) -> Result<Source, Error> {
        let folder = Folder::open(path)?;
        let project = folder.path().display().to_string();
        let mirror = self.mirror(&project).await?;
        let (head, branch, url) =
            tokio::try_join!(folder.snapshot(&mirror), folder.branch(), folder.remote_url())?;
        let host = self
            .config
            .github
            .api_url
            .clone()
            .or_else(|| Host::PUBLIC_API.parse().ok())
            .map(Host::new);
        let repository = host.zip(url).and_then(|(host, url)| host.repository_at(&url));
        let [authored, trusted, policy] = [(); 3].map(|()| head.clone());
        Ok(Source {
            project,
            repository,
            url: None,
            head,
            authored,
            cycles: 0,
            trusted,
            policy,
            branch,
            base_branch: None,
            branches: Vec::new(),
            is_fork: false,
        })
    }

    /// Fetches a pull request's head, its base and the default branch.
    pub(crate) async fn fetch_pull_request(
        &self,
        reference: &PullRequestRef,
        pull: &PullRequest,
    ) -> Result<Source, Error> {
        let client = self.github()?;
        let known = pull.base.repo.as_ref();
        let repository = known.map_or(&reference.repository, |known| &known.full_name).clone();
        let default_branch = match known.and_then(|known| known.default_branch.clone()) {
            Some(branch) => branch,
            None => client
                .repository(&repository)
                .await?
                .default_branch
                .unwrap_or_else(|| pull.base.branch.clone()),
        };
        let project = format!("{}/{repository}", client.host().name()).to_lowercase();
        let url = known.map_or_else(
            || client.host().clone_url(&repository),
            |known| client.host().clone_url_of(known),
        );
        let (mirror, remote) = (self.mirror(&project).await?, remote(client, &url));
        let head_ref = if pull.is_fork() {
            format!("refs/pull/{}/head", pull.number)
        } else {
            format!("refs/heads/{}", pull.head.branch)
        };
        let names = [
            format!("refs/heads/{}", pull.base.branch),
            format!("refs/heads/{default_branch}"),
            head_ref,
        ];
        let fetched = mirror.fetch(&remote, &names).await?;
        let [trusted, policy, tip] = <[CommitId; 3]>::try_from(fetched)
            .map_err(|_| Error::WrongState("git fetched no commit".to_owned()))?;
        let head = pull.head.sha.clone();
        if tip != head && !mirror.has(&head).await? {
            mirror.fetch(&remote, &[head.to_string()]).await?;
        }
        let (mut authored, mut cycles) = (head.clone(), 0);
        loop {
            let commit = mirror.commit_info(&authored).await?;
            let is_ours = commit.committer == IDENTITY
                && commit.message.contains(&format!("\n{CYCLE_TRAILER}: "));
            let ([parent], true) = (commit.parents.as_slice(), is_ours && authored != trusted)
            else {
                break;
            };
            (authored, cycles) = (parent.clone(), cycles + 1);
        }
        let mut branches =
            vec![(pull.base.branch.clone(), trusted.clone()), (default_branch, policy.clone())];
        branches.dedup();
        let (branch, base_branch) =
            (Some(pull.head.branch.clone()), Some(pull.base.branch.clone()));
        Ok(Source {
            project,
            repository: Some(repository),
            url: Some(url),
            head,
            authored,
            cycles,
            trusted,
            policy,
            branch,
            base_branch,
            branches,
            is_fork: pull.is_fork(),
        })
    }

    /// The policy in force, with the caller's own limits.
    pub(crate) async fn policy(&self, source: &Source, request: &Request) -> Result<Policy, Error> {
        let files = self.mirror(&source.project).await?.tree(&source.policy).await?;
        let mut policy = Policy::new(&self.config, RepositoryPolicy::read(&files)?);
        policy.budget = policy.budget.lowered(&request.budget());
        Ok(policy)
    }

    /// Reads a source's policy and workflows.
    pub async fn bench(
        &self,
        target: &Target,
        source: &Source,
        request: &Request,
    ) -> Result<Arc<Bench>, Error> {
        let (name, number, cache_scope) = match target {
            Target::Local(path) => (
                path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                None,
                source.project.clone(),
            ),
            Target::PullRequest(pull) => (
                pull.repository.name().to_owned(),
                Some(pull.number),
                format!("{}#{}", source.project, pull.number),
            ),
        };
        let subject = Subject {
            mirror: self.mirror(&source.project).await?,
            head: source.head.clone(),
            authored: source.authored.clone(),
            trusted: source.trusted.clone(),
            event: Event {
                name: None,
                repository: source.repository.clone(),
                commit: Some(source.authored.clone()),
                branch: source.branch.clone(),
                base: source.base_branch.clone().map(|branch| (branch, source.trusted.clone())),
                number,
            },
            branches: source.branches.clone(),
            name,
            cache_scope,
        };
        let mut sandbox = self.sandbox.clone();
        sandbox.hidden.extend(if let Target::Local(path) = target {
            Some(path.clone())
        } else {
            None
        });
        let report = Arc::clone(&self.report);
        let report = Box::new(move |activity| report(Progress::Activity(activity)));
        Ok(Arc::new(
            Bench::new(subject, self.policy(source, request).await?, sandbox, report).await?,
        ))
    }

    /// The bench for running jobs: with the history, tags and submodules that their checkouts ask for.
    pub async fn equipped_bench(
        &self,
        target: &Target,
        source: &mut Source,
        request: &Request,
    ) -> Result<Arc<Bench>, Error> {
        let bench = self.bench(target, source, request).await?;
        let (mirror, recipes) = (&bench.subject().mirror, bench.recipes());
        let is_run = |recipe: &&ci_heal_workflow::Recipe| {
            recipe.obstacle.is_none() && (recipe.is_triggered || !request.jobs.is_empty())
        };
        let wants_history = recipes
            .iter()
            .filter(is_run)
            .any(|recipe| recipe.checkout.depth != 1 || recipe.checkout.tags);
        match (target, &source.url) {
            (Target::Local(path), _) if wants_history && source.branches.is_empty() => {
                let (commit, branches) =
                    Folder::open(path)?.with_history(mirror, &source.head).await?;
                (source.head, source.authored, source.branches) =
                    (commit.clone(), commit, branches);
                return self.bench(target, source, request).await;
            }
            (Target::PullRequest(reference), Some(url)) => {
                if wants_history {
                    mirror.fetch_tags(&remote(self.github()?, url)).await?;
                }
                if recipes.iter().filter(is_run).any(|recipe| recipe.checkout.submodules) {
                    self.fetch_submodules(mirror, &reference.repository, source).await?;
                }
            }
            _ => {}
        }
        Ok(bench)
    }

    /// Fetches the submodules that the base branch names on our own GitHub. One that cannot be had stays empty, and
    /// reproduction shows whether it mattered.
    async fn fetch_submodules(
        &self,
        mirror: &Mirror,
        repository: &RepoName,
        source: &Source,
    ) -> Result<(), Error> {
        let client = self.github()?;
        let mut pending =
            vec![(repository.clone(), source.authored.clone(), source.trusted.clone())];
        for _ in 0..MAX_SUBMODULES {
            let Some((parent, commit, trusted)) = pending.pop() else { break };
            for submodule in mirror.submodules(&commit, &trusted).await? {
                let base = format!("{}/", client.host().clone_url(&parent)).parse::<Url>();
                let url = base
                    .and_then(|base| base.join(&submodule.url))
                    .ok()
                    .filter(|_| submodule.url.starts_with('.'));
                let Some(name) =
                    client.host().repository_at(&url.map_or(submodule.url, String::from))
                else {
                    continue;
                };
                if mirror.has(&submodule.commit).await?
                    || mirror
                        .fetch(
                            &remote(client, &client.host().clone_url(&name)),
                            &[submodule.commit.to_string()],
                        )
                        .await
                        .is_ok()
                {
                    pending.push((name, submodule.commit.clone(), submodule.commit));
                }
            }
        }
        Ok(())
    }
}
