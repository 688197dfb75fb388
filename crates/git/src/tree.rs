//! The files of one commit, read as they are asked for.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::{Mutex, PoisonError};

use ci_heal_types::{Blob, CommitId, FileMode, Files, RepoPath};

use crate::command::records;
use crate::{Error, Mirror};

/// The files of one commit. Those whose names are not UTF-8 are exported with the rest, but not listed here.
pub struct Tree {
    entries: BTreeMap<RepoPath, (FileMode, String)>,
    objects: Mutex<Objects>,
}

/// A running `git cat-file --batch`.
pub(crate) struct Objects {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl Objects {
    pub(crate) fn open(mirror: &Mirror) -> Result<Self, Error> {
        let mut command = mirror.git(&["cat-file", "--batch"]).into_command();
        let mut process = command.stderr(Stdio::null()).spawn().map_err(Error::Missing)?;
        let output = process
            .stdout
            .take()
            .ok_or_else(|| Error::Missing(io::ErrorKind::BrokenPipe.into()))?;
        Ok(Self { process, output: BufReader::new(output) })
    }

    pub(crate) fn blob(&mut self, mode: FileMode, id: &str) -> io::Result<Blob> {
        if mode == FileMode::Submodule {
            return Ok(Blob { bytes: id.into(), mode });
        }
        self.process
            .stdin
            .as_mut()
            .ok_or(io::ErrorKind::BrokenPipe)?
            .write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let size: usize = header
            .split_whitespace()
            .nth(2)
            .and_then(|size| size.parse().ok())
            .ok_or(io::ErrorKind::NotFound)?;
        let mut bytes = vec![0; size + 1];
        self.output.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(Blob { bytes, mode })
    }
}

impl Drop for Objects {
    /// Waiting closes its input first, which ends it.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}

pub(crate) const MODES: [(&str, FileMode); 4] = [
    ("100644", FileMode::Regular),
    ("100755", FileMode::Executable),
    ("120000", FileMode::Symlink),
    ("160000", FileMode::Submodule),
];

pub(crate) fn parse_mode(digits: &str) -> Option<FileMode> {
    MODES.iter().find(|(known, _)| *known == digits).map(|(_, mode)| *mode)
}

impl Mirror {
    /// The files of a commit.
    pub async fn tree(&self, commit: &CommitId) -> Result<Tree, Error> {
        let listing = self.git(&["ls-tree", "-r", "-z", commit]).bytes().await?;
        let entry = |record: &[u8]| {
            let (description, path) = str::from_utf8(record).ok()?.split_once('\t')?;
            let mut fields = description.split(' ');
            Some((path.parse().ok()?, (parse_mode(fields.next()?)?, fields.nth(1)?.to_owned())))
        };
        Ok(Tree {
            entries: records(&listing).filter_map(entry).collect(),
            objects: Mutex::new(Objects::open(self)?),
        })
    }
}

impl Tree {
    /// A file, link or submodule with its mode.
    pub fn blob(&self, path: &str) -> Option<Blob> {
        let (mode, id) = self.entries.get(path)?;
        self.objects.lock().unwrap_or_else(PoisonError::into_inner).blob(*mode, id).ok()
    }

    /// The paths of its files and links.
    pub fn tracked(&self) -> impl Iterator<Item = &RepoPath> {
        self.entries
            .iter()
            .filter(|(_, (mode, _))| *mode != FileMode::Submodule)
            .map(|(path, _)| path)
    }

    pub(crate) fn holds(&self, path: &str, mode: FileMode, id: &str) -> bool {
        self.entries.get(path).is_some_and(|entry| entry.0 == mode && entry.1 == id)
    }

    pub(crate) fn submodules(&self) -> Vec<(RepoPath, CommitId)> {
        let links = self.entries.iter().filter(|(_, (mode, _))| *mode == FileMode::Submodule);
        links.filter_map(|(path, (_, id))| Some((path.clone(), id.parse().ok()?))).collect()
    }
}

fn is_regular(mode: FileMode) -> bool {
    matches!(mode, FileMode::Regular | FileMode::Executable)
}

impl Files for Tree {
    fn paths(&self) -> Box<dyn Iterator<Item = &RepoPath> + '_> {
        Box::new(
            self.entries.iter().filter(|(_, (mode, _))| is_regular(*mode)).map(|(path, _)| path),
        )
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.blob(path).filter(|blob| is_regular(blob.mode)).map(|blob| blob.bytes)
    }
}
