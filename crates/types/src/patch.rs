//! A change to a repository, and what can be wrong with one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::RepoPath;

/// Changed files, each whole before and after.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Patch(BTreeMap<RepoPath, FileChange>);

/// One file before and after a patch. A side is absent where the file is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    /// The unpatched file.
    pub before: Option<Blob>,
    /// The patched file.
    pub after: Option<Blob>,
}

/// A file's content and mode.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    /// The content; for a link, its target; for a submodule, its commit id.
    pub bytes: Vec<u8>,
    /// What kind of file it is.
    pub mode: FileMode,
}

/// The kinds of file that git tracks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileMode {
    /// An ordinary file.
    Regular,
    /// A file that can be run.
    Executable,
    /// A symbolic link.
    Symlink,
    /// A pointer to a commit of another repository.
    Submodule,
}

impl Blob {
    /// An ordinary file with this content.
    pub fn regular(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), mode: FileMode::Regular }
    }
}

impl Patch {
    /// The changed files, in order of path.
    pub fn changes(&self) -> impl Iterator<Item = (&RepoPath, &FileChange)> {
        self.0.iter()
    }

    /// The changed paths, in order.
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.0.keys()
    }

    /// The change to one file.
    pub fn get(&self, path: &str) -> Option<&FileChange> {
        self.0.get(path)
    }

    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// This patch followed by `later`, as one.
    pub fn then(&self, later: &Self) -> Self {
        self.changes()
            .chain(later.changes())
            .map(|(path, change)| (path.clone(), change.clone()))
            .collect()
    }

    /// The patch that undoes this one.
    pub fn reversed(&self) -> Self {
        let reverse = |change: &FileChange| FileChange {
            before: change.after.clone(),
            after: change.before.clone(),
        };
        self.changes().map(|(path, change)| (path.clone(), reverse(change))).collect()
    }

    /// Keeps the changes that `keep` accepts.
    pub fn retain(&mut self, mut keep: impl FnMut(&RepoPath, &FileChange) -> bool) {
        self.0.retain(|path, change| keep(path, change));
    }
}

impl FromIterator<(RepoPath, FileChange)> for Patch {
    /// Changes to one path follow each other, and those that come to nothing are dropped.
    fn from_iter<I: IntoIterator<Item = (RepoPath, FileChange)>>(changes: I) -> Self {
        let mut files = BTreeMap::<RepoPath, FileChange>::new();
        for (path, FileChange { before, after }) in changes {
            files.entry(path).or_insert(FileChange { before, after: None }).after = after;
        }
        files.retain(|_, change| change.before != change.after);
        Self(files)
    }
}

/// One reason not to accept a patch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Violation {
    /// The rule's short name.
    pub rule: String,
    /// The file at fault, where there is one.
    pub path: Option<String>,
    /// The line at fault, from 1, where there is one.
    pub line: Option<u32>,
    /// What is wrong, for a person.
    pub detail: String,
}

impl std::fmt::Display for Violation {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.path, self.line) {
            (Some(path), Some(line)) => write!(formatter, "{path}:{line}: ")?,
            (Some(path), None) => write!(formatter, "{path}: ")?,
            (None, _) => {}
        }
        write!(formatter, "{} [{}]", self.detail, self.rule)
    }
}
