//! Builds patches from texts, and judges them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use ci_heal_guard::{Author, Context, Judgement, Rules, judge};
use ci_heal_types::{Blob, FileChange, MemoryFiles, Patch, Violation};

pub(crate) type Tree = BTreeMap<String, String>;

pub(crate) static RULES: LazyLock<Rules> = LazyLock::new(|| Rules::new(&[], &[]).unwrap());

pub(crate) fn tree(files: &[(&str, &str)]) -> Tree {
    files.iter().map(|(path, text)| ((*path).to_owned(), (*text).to_owned())).collect()
}

pub(crate) fn patch(before: &Tree, after: &Tree) -> Patch {
    let change = |path: &String| {
        let side = |tree: &Tree| tree.get(path).cloned().map(Blob::regular);
        (path.parse().unwrap(), FileChange { before: side(before), after: side(after) })
    };
    before.keys().chain(after.keys()).map(change).collect()
}

pub(crate) fn judge_patch(
    author: Author,
    files: &Tree,
    patch: &Patch,
    authors_change: Option<&Patch>,
) -> Judgement {
    let files = MemoryFiles::from_iter(files.clone());
    judge(
        patch,
        &Context { author, rules: &RULES, files: &files, failed_tests: &[], authors_change },
    )
}

pub(crate) fn judge_trees(author: Author, before: &Tree, after: &Tree) -> Judgement {
    judge_patch(author, before, &patch(before, after), None)
}

pub(crate) fn judge_file(author: Author, path: &str, before: &str, after: &str) -> Judgement {
    judge_trees(author, &tree(&[(path, before)]), &tree(&[(path, after)]))
}

/// The rules broken, each once, as one text.
pub(crate) fn rules(violations: &[Violation]) -> String {
    let mut rules: Vec<_> = violations.iter().map(|violation| violation.rule.as_str()).collect();
    rules.sort_unstable();
    rules.dedup();
    rules.join(" ")
}

/// Fails with every mistake at once.
pub(crate) fn assert_none(mistakes: impl IntoIterator<Item = String>) {
    let mistakes: Vec<_> = mistakes.into_iter().collect();
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}
