//! Changes that leave a test's text alone, but keep it from being compiled.

use ci_heal_types::{Files, RepoPath, Violation};

use crate::edit::{Edit, surplus};
use crate::languages::rust::{self, Item, RUST};
use crate::pattern::Pattern;
use crate::rule::{Rule, quoted};
use crate::syntax::Source;

const RUST_TESTS: Pattern = Pattern(r"\#\[ (?:\w+::)* (?:rs)?test\b | cfg\(test\) | //[/!]\s*```");
const BUILD_TAG: Pattern = Pattern(r"^// (?: go:build | \s*\+build ) \s");
const MAX_MODULE_FILES: usize = 200;

pub(super) fn check(edit: &Edit<'_>, files: &dyn Files) -> Option<Violation> {
    match edit.path.extension() {
        "rs" => rust_selection(edit).or_else(|| rust_module(edit, files)),
        "go" => go_build_tag(edit),
        _ => None,
    }
}

/// A new condition around tests in the same file.
fn rust_selection(edit: &Edit<'_>) -> Option<Violation> {
    let selected = |source: &Source| {
        let mut items = rust::items(source);
        items.retain(|item| {
            !item.selection.is_empty()
                && !item.is_test
                && (item.is_inner || RUST_TESTS.is_in(with_comments(item, source)))
        });
        items
    };
    let (old, new) = (selected(&edit.before), selected(&edit.after));
    let item = *surplus(&new, &old, |item| &item.selection)
        .first()
        .filter(|_| edit.change.before.is_some())?;
    let detail = format!("{} can compile tests out", quoted(&item.selection));
    Some(Rule::UnhookedTest.broken(edit.path, Some(edit.after.line_at(item.bytes.start)), detail))
}

fn with_comments<'a>(item: &Item, source: &'a Source) -> &'a str {
    let tokens = source.tokens();
    let previous = tokens.within(0..item.bytes.start).next_back();
    source.slice(previous.map_or(0, |index| tokens.bytes(index).end)..item.bytes.end)
}

/// A module with tests in files of its own that is dropped, redirected or given another condition.
fn rust_module(edit: &Edit<'_>, files: &dyn Files) -> Option<Violation> {
    let parsed = edit.before.syntax_errors().is_empty();
    let declarations = |source: &Source| {
        let mut items = rust::items(source);
        items.retain(|item| source.slice(item.bytes.clone()).ends_with(';'));
        for item in items.iter_mut().filter(|_| parsed) {
            item.selection.push_str(&source.surroundings(item.bytes.start));
        }
        items
    };
    let (old, new) = (declarations(&edit.before), declarations(&edit.after));
    let changed = surplus(&old, &new, |item| (&item.module, &item.selection));
    changed.into_iter().find_map(|item| {
        let name = item.module.as_ref()?;
        let (file, folder) = {
            let stem = format!("{}{name}", module_folder(edit.path));
            (format!("{stem}.rs"), format!("{stem}/"))
        };
        let own_files = files.paths().filter(|path| ***path == *file || path.starts_with(&folder));
        let mut texts = own_files.take(MAX_MODULE_FILES).filter_map(|path| files.text(path));
        let detail = format!(
            "the tests of the module {} would no longer be compiled as before",
            quoted(name)
        );
        let line = Some(edit.before.line_at(item.bytes.start));
        texts
            .any(|text| RUST_TESTS.is_in(&text))
            .then(|| Rule::UnhookedTest.broken(edit.path, line, detail))
    })
}

/// Where the files of a Rust file's modules lie.
fn module_folder(path: &RepoPath) -> String {
    match path.file_name() {
        name @ ("lib.rs" | "main.rs" | "mod.rs") => {
            path.strip_suffix(name).unwrap_or_default().to_owned()
        }
        _ => format!("{}/", path.trim_end_matches(".rs")),
    }
}

/// Whether a Rust file, or a folder above it, is declared as a module only for tests.
pub(super) fn is_test_module(path: &RepoPath, files: &dyn Files) -> bool {
    let Some(module) = path.strip_suffix(".rs") else { return false };
    let mut module = module.trim_end_matches("/mod");
    while let Some((folder, name)) = module.rsplit_once('/') {
        let parents =
            [".rs", "/mod.rs", "/lib.rs", "/main.rs"].map(|ending| format!("{folder}{ending}"));
        let declares = |text: String| {
            let is_it = |item: &Item| {
                item.is_test
                    && item.module.as_deref() == Some(name)
                    && item.selection.contains("cfg(test)")
            };
            text.contains("cfg(test)") && rust::items(&Source::lex(&RUST, text)).iter().any(is_it)
        };
        if parents.iter().filter_map(|parent| files.text(parent)).any(declares) {
            return true;
        }
        module = folder;
    }
    false
}

fn go_build_tag(edit: &Edit<'_>) -> Option<Violation> {
    let tags = |source: &'_ Source| -> Vec<(u32, String)> {
        let comments = source
            .comments
            .iter()
            .map(|comment| (comment.bytes.start, source.slice(comment.bytes.clone())));
        comments
            .filter(|(_, text)| BUILD_TAG.is_in(text))
            .map(|(start, text)| (source.line_at(start), text.to_owned()))
            .collect()
    };
    let (old, new) = (tags(&edit.before), tags(&edit.after));
    let (line, tag) =
        *surplus(&new, &old, |(_, tag)| tag).first().filter(|_| edit.change.before.is_some())?;
    let detail = format!("{} can leave this file out of the build and its checks", quoted(tag));
    Some(Rule::UnhookedTest.broken(edit.path, Some(*line), detail))
}
