//! A bare repository of our own.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::Error;
use crate::command::Git;

/// Outranks a repository's own attributes.
const RAW_CONTENT: &str = "* -text -eol -filter -ident -working-tree-encoding\n";

/// Its time says when a mirror was last opened.
const USED: &str = "used";
const HOUR: Duration = Duration::from_secs(3600);

/// A bare repository that holds the commits of one project.
#[derive(Clone, Debug)]
pub struct Mirror {
    pub(crate) path: PathBuf,
}

impl Mirror {
    /// Opens the mirror that `key` names below `folder`, creating it if need be.
    pub async fn open(folder: &Path, key: &str) -> Result<Self, Error> {
        let path = path_of(folder, key);
        fs::create_dir_all(&path).map_err(Error::io(&path))?;
        let mirror = Self { path: path.canonicalize().map_err(Error::io(&path))? };
        let _turn = mirror.lock().await?;
        if !path.join("info/attributes").exists() {
            Git::plain(&path, &["init", "--quiet", "--bare", "--template="]).run().await?;
            keep_content_raw(&path)?;
        }
        fs::write(path.join(USED), "").map_err(Error::io(&path))?;
        Ok(mirror)
    }

    /// Deletes the mirrors below `folder` that were not used for `age`, and the least recently used ones beyond `bytes`.
    /// Those that `in_use` names stay, and so does any that was opened within the hour. Gives their number. It blocks.
    pub fn prune(
        folder: &Path,
        in_use: &[String],
        age: Duration,
        bytes: u64,
    ) -> Result<usize, Error> {
        let in_use: HashSet<PathBuf> = in_use.iter().map(|key| path_of(folder, key)).collect();
        let unused_for =
            |path: &Path| path.join(USED).metadata().ok()?.modified().ok()?.elapsed().ok();
        let mut mirrors: Vec<PathBuf> = folder
            .read_dir()
            .map_err(Error::io(folder))?
            .flatten()
            .map(|entry| entry.path())
            .collect();
        mirrors.sort_by_cached_key(|path| unused_for(path));
        let (mut total, mut pruned) = (0, 0);
        for path in mirrors {
            let files = walkdir::WalkDir::new(&path).into_iter().flatten();
            total +=
                files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum::<u64>();
            let Ok(_turn) = File::open(&path)
                .and_then(|turn| turn.try_lock().map(|()| turn).map_err(Into::into))
            else {
                continue;
            };
            let is_stale = unused_for(&path)
                .is_some_and(|unused| unused > HOUR && (unused > age || total > bytes));
            if is_stale && !in_use.contains(&path) {
                // Without this file first, a mirror that is half gone is made anew.
                let _ = fs::remove_file(path.join("info/attributes"));
                fs::remove_dir_all(&path).map_err(Error::io(&path))?;
                pruned += 1;
            }
        }
        Ok(pruned)
    }

    pub(crate) fn git(&self, arguments: &[&str]) -> Git {
        Git::plain(&self.path, arguments).env("GIT_DIR", &self.path)
    }

    /// Updates of refs and of the index take turns, between processes too.
    pub(crate) async fn lock(&self) -> Result<File, Error> {
        let path = self.path.clone();
        let lock = tokio::task::spawn_blocking(move || {
            File::open(path).and_then(|file| file.lock().map(|()| file))
        });
        lock.await.map_err(std::io::Error::other).flatten().map_err(Error::io(&self.path))
    }
}

fn path_of(folder: &Path, key: &str) -> PathBuf {
    folder.join(format!("{}.git", hex::encode(&Sha256::digest(key)[..12])))
}

pub(crate) fn keep_content_raw(git_dir: &Path) -> Result<(), Error> {
    let info = git_dir.join("info");
    fs::create_dir_all(&info)
        .and_then(|()| fs::write(info.join("attributes"), RAW_CONTENT))
        .map_err(Error::io(info))
}
