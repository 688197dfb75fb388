//! One changed file, parsed before and after, and ways to tell what is new in it.

use std::collections::HashMap;
use std::hash::Hash;

use ci_heal_types::{Blob, FileChange, RepoPath, decode_text};

use crate::languages;
use crate::syntax::Source;

/// A changed file. A side on which the file is absent is empty.
pub(crate) struct Edit<'a> {
    pub(crate) path: &'a RepoPath,
    pub(crate) change: &'a FileChange,
    pub(crate) before: Source,
    pub(crate) after: Source,
}

impl<'a> Edit<'a> {
    pub(crate) fn new(path: &'a RepoPath, change: &'a FileChange) -> Self {
        let (before, after) = (text_of(change.before.as_ref()), text_of(change.after.as_ref()));
        let language = languages::of(path, if after.is_empty() { &before } else { &after });
        let (before, after) = (Source::parse(language, before), Source::parse(language, after));
        Self { path, change, before, after }
    }
}

pub(crate) fn text_of(blob: Option<&Blob>) -> String {
    blob.map(|blob| decode_text(&blob.bytes)).unwrap_or_default()
}

/// The first line on which the two sides differ.
pub(crate) fn first_changed_line(change: &FileChange) -> Option<u32> {
    let (before, after) = (text_of(change.before.as_ref()), text_of(Some(change.after.as_ref()?)));
    let same = before.lines().zip(after.lines()).take_while(|(old, new)| old == new).count();
    u32::try_from((same + 1).min(after.lines().count())).ok().filter(|&line| line > 0)
}

/// The items of `these` that are left when each of `those` has cancelled one with the same key.
pub(crate) fn surplus<'a, T, K: Eq + Hash>(
    these: &'a [T],
    those: &'a [T],
    key: impl Fn(&'a T) -> K,
) -> Vec<&'a T> {
    let mut spare = HashMap::<K, usize>::new();
    for item in those {
        *spare.entry(key(item)).or_default() += 1;
    }
    let is_left = |item: &&'a T| match spare.get_mut(&key(item)) {
        Some(count) if *count > 0 => {
            *count -= 1;
            false
        }
        _ => true,
    };
    these.iter().filter(is_left).collect()
}
