//! Every way to name a pull request.

use std::path::Path;

use ci_heal_git::Folder;
use ci_heal_github::Host;
use ci_heal_types::{PullRequestRef, RepoName};
use url::Url;

use crate::{Error, Ops};

/// A pull request, as a caller names it.
#[derive(Clone, Debug, Default)]
pub struct PullRequestName {
    /// A reference, a URL, a number or a branch. Without it, the current branch.
    pub text: Option<String>,
    /// The repository for a number or a branch.
    pub repository: Option<RepoName>,
    /// An issue reference that supplies the repository.
    pub work_item: Option<String>,
}

/// The repository in a URL on our GitHub, and the rest of the URL's path.
pub(crate) fn on_site(host: &Host, text: &str) -> Result<(RepoName, Vec<String>), Error> {
    let url: Url = text.parse().map_err(|_| Error::Usage(format!("{text:?} is not a URL")))?;
    let named = url.port().map_or(url.host_str().unwrap_or_default().to_owned(), |port| {
        format!("{}:{port}", url.host_str().unwrap_or_default())
    });
    trust(host, &named)?;
    let parts: Vec<&str> = url.path().split('/').filter(|part| !part.is_empty()).collect();
    let (repository, rest) = parts.split_at(parts.len().min(2));
    let repository = repository
        .join("/")
        .parse()
        .map_err(|error| Error::Usage(format!("in the URL, {error}")))?;
    Ok((repository, rest.iter().map(|part| (*part).to_owned()).collect()))
}

fn trust(host: &Host, name: &str) -> Result<(), Error> {
    if host.is_named(name) {
        return Ok(());
    }
    Err(Error::Usage(format!(
        "{name} is not the configured GitHub ({}), so nothing is asked of it. github.api_url or GITHUB_API_URL sets that",
        host.name()
    )))
}

fn number(text: &str) -> Option<u64> {
    text.parse().ok().filter(|number| *number > 0 && !text.starts_with('+'))
}

/// A reference that needs nothing else: a URL, `OWNER/REPO#N` or `github:[HOST/]OWNER/REPO#N`.
fn complete(host: &Host, text: &str) -> Result<Option<PullRequestRef>, Error> {
    let malformed = || {
        Error::Usage(format!(
            "{text:?} does not name a pull request; write OWNER/REPO#N, its URL, its number or its branch"
        ))
    };
    let (repository, digits) = if text.contains("://") {
        let (repository, rest) = on_site(host, text)?;
        let digits =
            rest.get(1).filter(|_| matches!(rest[0].as_str(), "pull" | "pulls" | "issues"));
        (repository, digits.ok_or_else(malformed)?.clone())
    } else {
        let (place, digits) = text.rsplit_once('#').unwrap_or((text, ""));
        let place = match place.strip_prefix("github:") {
            Some(place) => match place.split_once('/').filter(|(_, rest)| rest.contains('/')) {
                Some((name, rest)) => trust(host, name).map(|()| rest)?,
                None => place,
            },
            None if place.contains('/') && text.contains('#') => place,
            None => return Ok(None),
        };
        (place.parse().map_err(|_| malformed())?, digits.to_owned())
    };
    Ok(Some(PullRequestRef { repository, number: number(&digits).ok_or_else(malformed)? }))
}

impl Ops {
    /// Finds the pull request that a name means. Only a branch takes a request to GitHub.
    pub async fn pull_request(&self, name: &PullRequestName) -> Result<PullRequestRef, Error> {
        let (host, text) = (self.settings.host()?, name.text.as_deref().map(str::trim));
        let work_item = name.work_item.as_deref().map(|item| {
            complete(&host, item)?.ok_or_else(|| {
                Error::Usage(format!("--work-item {item:?} is not like github:OWNER/REPO#N"))
            })
        });
        let work_item = work_item.transpose()?;
        if let Some(reference) = text.map(|text| complete(&host, text)).transpose()?.flatten() {
            return Ok(reference);
        }
        let here = Folder::open(Path::new("."))?;
        let repository = match name.repository.clone().or(work_item.map(|item| item.repository)) {
            Some(repository) => repository,
            None => here.remote_url().await?.and_then(|url| host.repository_at(&url)).ok_or_else(|| {
                Error::Usage(format!("this folder has no remote on {}. Name the pull request as OWNER/REPO#N, give --repo, or heal the folder itself with --local", host.name()))
            })?,
        };
        let branch = match text {
            Some(text) => match number(text.trim_start_matches('#')) {
                Some(number) => return Ok(PullRequestRef { repository, number }),
                None if text.is_empty() || text.starts_with('#') || text == "0" => {
                    return Err(Error::Usage(format!("{text:?} is not a pull request's number")));
                }
                None => text.to_owned(),
            },
            None => here.branch().await?.ok_or_else(|| {
                Error::Usage("no branch is checked out here; name the pull request".to_owned())
            })?,
        };
        match self.connect().await?.pull_request_for_branch(&repository, &branch).await? {
            Some(pull) => Ok(PullRequestRef { repository, number: pull.number }),
            None => Err(Error::NotFound(format!(
                "{repository} has no open pull request for the branch {branch}. Push it and open one, or use --local"
            ))),
        }
    }
}
