//! Toolchains: those that the machine has, those that can be downloaded, and the nearest one to what a job asks for.

mod discover;
mod download;
mod version;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use ci_heal_types::{Language, Toolchain};
use semver::Version;
use serde::{Deserialize, Serialize};

use version::Wanted;

/// The toolchains of this machine.
#[derive(Debug)]
pub struct Toolchains {
    folder: PathBuf,
    may_download: bool,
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
            installed: OnceLock::new(),
            tried: tokio::sync::Mutex::default(),
        }
    }

    pub(crate) fn installed(&self) -> MutexGuard<'_, Vec<Installed>> {
        self.installed
            .get_or_init(|| Mutex::new(discover::all(&self.folder)))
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
                Ok(()) => *self.installed() = discover::all(&self.folder),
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
            .flat_map(discover::folders)
            .chain(discover::cargo_programs())
            .collect()
    }

    /// Where the operator's own cargo subcommands are.
    pub(crate) fn cargo_programs(&self) -> Option<PathBuf> {
        discover::cargo_programs()
    }
}
