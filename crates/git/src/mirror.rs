//! A bare repository of our own.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::Error;
use crate::command::Git;

/// Outranks a repository's own attributes.
const RAW_CONTENT: &str = "* -text -eol -filter -ident -working-tree-encoding\n";

/// A bare repository that holds the commits of one project.
#[derive(Clone, Debug)]
pub struct Mirror {
    pub(crate) path: PathBuf,
}

impl Mirror {
    /// Opens the mirror that `key` names below `folder`, creating it if need be.
    pub async fn open(folder: &Path, key: &str) -> Result<Self, Error> {
        let path = folder.join(format!("{}.git", hex::encode(&Sha256::digest(key)[..12])));
        fs::create_dir_all(&path).map_err(Error::io(&path))?;
        let mirror = Self { path: path.canonicalize().map_err(Error::io(&path))? };
        let _turn = mirror.lock().await?;
        if !path.join("info/attributes").exists() {
            Git::plain(&path, &["init", "--quiet", "--bare", "--template="]).run().await?;
            keep_content_raw(&path)?;
        }
        Ok(mirror)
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

pub(crate) fn keep_content_raw(git_dir: &Path) -> Result<(), Error> {
    let info = git_dir.join("info");
    fs::create_dir_all(&info)
        .and_then(|()| fs::write(info.join("attributes"), RAW_CONTENT))
        .map_err(Error::io(info))
}
