//! Toolchains: those that the machine has, those that can be downloaded, and the nearest one to what a job asks for.

mod discover;
mod download;
mod version;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use ci_heal_types::{Language, Toolchain};
use semver::Version;
use serde::{Deserialize, Serialize};

use version::Wanted;
pub(crate) use version::numbers_in;

/// The toolchains of this machine.
#[derive(Debug)]
pub struct Toolchains {
    folder: PathBuf,
    may_download: bool,
    /// For a container: the image's own toolchains.
    image: Option<Vec<Installed>>,
    installed: OnceLock<Mutex<Vec<Installed>>>,
    /// Downloads take turns, and none is tried twice.
    tried: tokio::sync::Mutex<HashSet<Toolchain>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Installed {
    pub(crate) language: Language,
    pub(crate) version: Version,
    /// A name such as `nightly` or `pypy`, for one that a plain version number does not mean.
    pub(crate) channel: Option<String>,
    /// The folder that holds its `bin`.
    pub(crate) prefix: PathBuf,
    /// That folder is an image's, not this machine's.
    pub(crate) in_image: bool,
}

/// The toolchain that stands for a request.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resolved {
    /// The language.
    pub language: Language,
    /// The version as the job wrote it.
    pub asked: Option<String>,
    /// The toolchain that runs, unless the machine has none of the language.
    pub used: Option<String>,
    /// Whether that is what was asked for, and not only the nearest.
    pub is_exact: bool,
}

impl Installed {
    /// Its name in a sandbox's list of toolchains.
    pub(crate) fn name(&self) -> String {
        self.channel.as_ref().map_or_else(
            || self.version.to_string(),
            |channel| format!("{channel}-{}", self.version),
        )
    }
}

impl Resolved {
    /// A shell command that makes it the default for the rest of a job. Python gets a fresh virtual environment.
    pub fn activation(&self) -> String {
        format!("ci-heal-use {} {}", self.language, self.used.as_deref().unwrap_or("default"))
    }
}

impl std::fmt::Display for Resolved {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (language, asked) = (self.language, self.asked.as_deref().unwrap_or_default());
        match &self.used {
            Some(used) if self.is_exact => write!(formatter, "{language} {used}"),
            Some(used) => write!(formatter, "{language} {used} in place of {asked}"),
            None => write!(formatter, "no {language} toolchain, which is not installed"),
        }
    }
}

impl Toolchains {
    /// Downloads go into `folder`, where they are allowed.
    pub fn new(folder: PathBuf, may_download: bool) -> Self {
        Self {
            folder,
            may_download,
            image: None,
            installed: OnceLock::new(),
            tried: tokio::sync::Mutex::default(),
        }
    }

    /// The toolchains of a container: those in `listing`, a line each with language, prefix and version, and then those
    /// of ours that can be mounted into it.
    pub(crate) fn in_image(&self, listing: &str) -> Self {
        let parse = |line: &str| {
            let [language, prefix, version] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            let (language, version) = (
                serde_json::from_value(language.into()).ok()?,
                version::version_of(&numbers_in(version)),
            );
            Some(Installed {
                language,
                version,
                channel: None,
                prefix: Path::new("/").join(prefix),
                in_image: true,
            })
        };
        Self {
            image: Some(listing.lines().filter_map(parse).collect()),
            ..Self::new(self.folder.clone(), self.may_download)
        }
    }

    fn discover(&self) -> Vec<Installed> {
        let is_usable =
            |toolchain: &Installed| self.image.is_none() || !toolchain.prefix.starts_with("/usr");
        self.image
            .iter()
            .flatten()
            .cloned()
            .chain(discover::all(&self.folder).into_iter().filter(is_usable))
            .collect()
    }

    pub(crate) fn installed(&self) -> MutexGuard<'_, Vec<Installed>> {
        self.installed
            .get_or_init(|| Mutex::new(self.discover()))
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// The toolchain for a request: an installed one, a download, or else the nearest.
    pub async fn resolve(&self, request: &Toolchain) -> Resolved {
        let found = self.nearest(request);
        if found.is_exact || !self.may_download {
            return found;
        }
        let mut tried = self.tried.lock().await;
        if tried.insert(request.clone()) {
            match download::install(request, &self.folder).await {
                Ok(()) => *self.installed() = self.discover(),
                Err(error) => tracing::info!(%error, ?request, "could not download a toolchain"),
            }
        }
        self.nearest(request)
    }

    /// The installed toolchain that is nearest to a request.
    pub fn nearest(&self, request: &Toolchain) -> Resolved {
        let installed = self.installed();
        let candidates: Vec<&Installed> =
            installed.iter().filter(|toolchain| toolchain.language == request.language).collect();
        let chosen = Wanted::parse(request).choose(&candidates);
        Resolved {
            language: request.language,
            asked: request.version.clone(),
            used: chosen.map(|(toolchain, _)| toolchain.name()),
            is_exact: chosen.is_some_and(|(_, is_exact)| is_exact),
        }
    }

    /// The folders that a sandbox needs for all of them.
    pub(crate) fn mounts(&self) -> Vec<PathBuf> {
        self.installed()
            .iter()
            .filter(|toolchain| !toolchain.in_image)
            .flat_map(discover::folders)
            .chain(self.cargo_programs())
            .collect()
    }

    /// Where the operator's own cargo subcommands are.
    pub(crate) fn cargo_programs(&self) -> Option<PathBuf> {
        discover::cargo_programs().filter(|_| self.image.is_none())
    }
}
