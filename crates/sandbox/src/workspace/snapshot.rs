//! A copy of a tree, and putting back only what has changed since.
//!
//! A file counts as unchanged while its inode and change time are the same. No program can set a change time.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::backend::RUNNER_ID;

/// What tells one state of a file from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    pub(super) inode: u64,
    pub(super) changed: (i64, i64),
    pub(super) size: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Entry {
    Folder { mode: u32 },
    File(Stamp),
}

impl Entry {
    fn of(metadata: &Metadata) -> Self {
        if metadata.is_dir() {
            Self::Folder { mode: metadata.mode() | 0o700 }
        } else {
            Self::File(Stamp {
                inode: metadata.ino(),
                changed: (metadata.ctime(), metadata.ctime_nsec()),
                size: metadata.len(),
            })
        }
    }
}

pub(super) struct Snapshot {
    live: PathBuf,
    pub(super) saved: PathBuf,
    /// Each path as it stands in `live` while it equals the saved one. Parents sort first.
    entries: BTreeMap<PathBuf, Entry>,
    pub(super) taken: SystemTime,
}

impl Snapshot {
    pub(super) fn take(live: PathBuf, saved: PathBuf) -> io::Result<Self> {
        remove_tree(&saved)?;
        fs::create_dir(&saved)?;
        let mut entries = BTreeMap::new();
        walk(&live, &mut |path, metadata| {
            let source = live.join(path);
            if metadata.is_file() && metadata.mode() & 0o400 == 0 {
                fs::set_permissions(&source, Permissions::from_mode(metadata.mode() | 0o400))?;
            }
            // Sockets and pipes die with the processes that made them.
            if metadata.is_dir() || metadata.is_file() || metadata.is_symlink() {
                copy(&source, metadata, &saved.join(path))?;
                entries.insert(path.to_owned(), Entry::of(metadata));
            }
            Ok(true)
        })?;
        let_the_clock_tick(&saved)?;
        Ok(Self { live, saved, entries, taken: SystemTime::now() })
    }

    pub(super) fn restore(&mut self) -> io::Result<()> {
        let mut intact = HashSet::new();
        walk(&self.live, &mut |path, metadata| {
            let is_intact = match (self.entries.get(path), Entry::of(metadata)) {
                (Some(&Entry::Folder { mode }), Entry::Folder { mode: now }) => {
                    mode == now
                        || fs::set_permissions(self.live.join(path), Permissions::from_mode(mode))
                            .is_ok()
                }
                (saved, now) => saved == Some(&now),
            };
            if is_intact {
                intact.insert(path.to_owned());
            } else {
                remove_tree(&self.live.join(path))?;
            }
            Ok(is_intact)
        })?;
        for (path, entry) in self.entries.iter_mut().filter(|(path, _)| !intact.contains(*path)) {
            let (source, target) = (self.saved.join(path), self.live.join(path));
            copy(&source, &source.symlink_metadata()?, &target)?;
            *entry = Entry::of(&target.symlink_metadata()?);
        }
        let_the_clock_tick(&self.saved)
    }

    /// The bytes in the files below a path.
    pub(super) fn size_of(&self, folder: &Path) -> u64 {
        let below = self
            .entries
            .range(folder.to_owned()..)
            .take_while(|(path, _)| path.starts_with(folder));
        below.map(|(_, entry)| if let Entry::File(stamp) = entry { stamp.size } else { 0 }).sum()
    }
}

/// Visits each entry below `root` without following links, and enters the folders for which `visit` says so.
/// Folders are opened to their owner on the way, since tools leave some read-only.
pub(super) fn walk(
    root: &Path,
    visit: &mut dyn FnMut(&Path, &Metadata) -> io::Result<bool>,
) -> io::Result<()> {
    let mut pending = vec![PathBuf::new()];
    while let Some(folder) = pending.pop() {
        for entry in root.join(&folder).read_dir()? {
            let entry = entry?;
            let (path, metadata) = (folder.join(entry.file_name()), entry.metadata()?);
            if metadata.is_dir() && metadata.mode() & 0o700 != 0o700 {
                fs::set_permissions(entry.path(), Permissions::from_mode(metadata.mode() | 0o700))?;
            }
            if visit(&path, &metadata)? && metadata.is_dir() {
                pending.push(path);
            }
        }
    }
    Ok(())
}

fn copy(source: &Path, metadata: &Metadata, target: &Path) -> io::Result<()> {
    if metadata.is_dir() {
        fs::create_dir(target)?;
        fs::set_permissions(target, Permissions::from_mode(metadata.mode() | 0o700))?;
    } else if metadata.is_symlink() {
        symlink(fs::read_link(source)?, target)?;
    } else {
        fs::copy(source, target)?;
        File::open(target)?.set_modified(metadata.modified()?)?;
    }
    if metadata.uid() == RUNNER_ID {
        lchown(target, Some(metadata.uid()), Some(metadata.gid()))
    } else {
        Ok(())
    }
}

/// Deletes a file or folder, if it is there.
pub(super) fn remove_tree(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            fs::set_permissions(path, Permissions::from_mode(0o700))?;
            walk(path, &mut |_, _| Ok(true))?;
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
    }
}

/// File times are coarse. Once they have moved on, any later write shows in a stamp taken before.
pub(super) fn let_the_clock_tick(scratch: &Path) -> io::Result<()> {
    let now = || {
        tempfile::tempfile_in(scratch)?
            .metadata()
            .map(|metadata| (metadata.ctime(), metadata.ctime_nsec()))
    };
    let start = now()?;
    while now()? == start {
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}
