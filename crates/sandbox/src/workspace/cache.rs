//! Downloads and compiled dependencies that outlive a workspace. They are moved, never shared, so no two runs meet in one.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cap_std::fs::Dir;

use super::snapshot::{Snapshot, remove_tree};
use crate::{Error, Sandbox};

/// Folders of the home whose content is found by digest or version. Environments are not among them: one could hold a
/// package that the project no longer asks for.
const IN_HOME: &[&str] = &[
    ".cache/go-build",
    ".cache/node",
    ".cache/pip",
    ".cache/pnpm",
    ".cache/pre-commit",
    ".cache/pypoetry/artifacts",
    ".cache/pypoetry/cache",
    ".cache/uv",
    ".cache/yarn",
    ".cargo/git",
    ".cargo/registry",
    ".gradle/caches",
    ".gradle/wrapper",
    ".local/share/pnpm/store",
    ".m2/repository",
    ".npm/_cacache",
    ".yarn/berry/cache",
    "go/pkg/mod",
];
const SIZE_FILE: &str = "size";

/// The caches under one key.
pub(super) struct Slot {
    folder: PathBuf,
    all: PathBuf,
    most_bytes: u64,
}

/// Each cache's name in a slot, and its path in the home.
fn caches(checkout: &str) -> impl Iterator<Item = (String, PathBuf)> {
    let in_home = IN_HOME.iter().map(|path| (path.replace('/', "_"), PathBuf::from(path)));
    in_home.chain([("target".to_owned(), Path::new(checkout).join("target"))])
}

impl Slot {
    pub(super) fn new(all: PathBuf, key: &str, most_bytes: u64) -> Self {
        Self { folder: all.join(key), all, most_bytes }
    }

    /// A cache that is missing, or that another workspace has just taken, is simply not there.
    pub(super) fn move_into(&self, home: &Dir, checkout: &str) {
        let Ok(slot) = Dir::open_ambient_dir(&self.folder, cap_std::ambient_authority()) else {
            return;
        };
        for (name, path) in
            caches(checkout).filter(|(name, path)| slot.is_dir(name) && !home.exists(path))
        {
            let _ = path
                .parent()
                .map_or(Ok(()), |parent| home.create_dir_all(parent))
                .and_then(|()| slot.rename(name, home, path));
        }
    }

    pub(super) fn keep(&self, snapshot: &Snapshot, checkout: &str) -> io::Result<()> {
        remove_tree(&self.folder)?;
        fs::create_dir_all(&self.folder)?;
        let slot = Dir::open_ambient_dir(&self.folder, cap_std::ambient_authority())?;
        let home =
            Dir::open_ambient_dir(snapshot.saved.join("home"), cap_std::ambient_authority())?;
        let mut bytes = 0;
        for (name, path) in caches(checkout) {
            let is_cache = name != "target" || home.exists(path.join(".rustc_info.json"));
            if is_cache && home.symlink_metadata(&path).is_ok_and(|metadata| metadata.is_dir()) {
                home.rename(&path, &slot, name)?;
                bytes += snapshot.size_of(&Path::new("home").join(path));
            }
        }
        if bytes == 0 {
            remove_tree(&self.folder)?
        } else {
            slot.write(SIZE_FILE, bytes.to_string())?
        }
        evict(&self.all, self.most_bytes, Duration::MAX).map(drop)
    }
}

impl Sandbox {
    /// Deletes the caches that were not used for `age`, and those that do not fit. Gives their number.
    pub fn prune_caches(&self, age: Duration) -> Result<usize, Error> {
        evict(&self.data.join("caches"), self.cache_bytes, age)
            .map_err(Error::io("prune the caches"))
    }
}

/// Keeps the most recently used slots that fit.
fn evict(all: &Path, mut bytes_left: u64, age: Duration) -> io::Result<usize> {
    let describe = |entry: fs::DirEntry| {
        let file = entry.path().join(SIZE_FILE);
        let unused_for = file.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        Some((unused_for, fs::read_to_string(&file).ok()?.parse::<u64>().ok()?, entry.path()))
    };
    let mut slots: Vec<_> = all.read_dir()?.flatten().filter_map(describe).collect();
    slots.sort();
    let mut evicted = 0;
    for (unused_for, bytes, folder) in slots {
        match bytes_left.checked_sub(bytes).filter(|_| unused_for <= age) {
            Some(left) => bytes_left = left,
            None => remove_tree(&folder).map(|()| evicted += 1)?,
        }
    }
    Ok(evicted)
}
