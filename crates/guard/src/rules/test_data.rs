//! Data that only tests use is a fixture, wherever it lies.

use ci_heal_types::{RepoPath, Violation};

use crate::edit::{Edit, first_changed_line};
use crate::pattern::Pattern;
use crate::rule::Rule;
use crate::syntax::Source;
use crate::{Context, Protection, languages};

const LISTS: &[&str] = &["list", "tuple", "array"];
const ROWS: &[&str] = &["list", "tuple", "array", "object", "dictionary", "call"];
const NAMES_CASES: Pattern =
    Pattern(r"(?i) (?: ^ | [_-] | test ) (?: cases | vectors | expected ) $");
/// A module with one of these names is used without being named.
const ENTRY_POINTS: &[&str] = &["index", "main", "__init__"];
/// With more files than this, nothing is said of who uses one.
const MAX_FILES_READ: usize = 5000;

pub(super) fn check(edit: &Edit<'_>, context: &Context<'_>) -> Option<Violation> {
    edit.change.before.as_ref()?;
    let name = edit.path.file_name();
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let is_code = edit.before.language.is_code();
    let is_suspect = if is_code {
        changes_cases(edit, stem)
    } else {
        name != stem && (!languages::is_prose(edit.path) || edit.path.extension() == "txt")
    };
    if !is_suspect {
        return None;
    }
    let (tests, others): (Vec<_>, Vec<_>) = context
        .files
        .paths()
        .filter(|path| *path != edit.path && may_use_files(path, context))
        .partition(|path| context.rules.protection(path) == Some(Protection::Test));
    if tests.len() + others.len() > MAX_FILES_READ {
        return None;
    }
    let text = |path: &RepoPath| context.files.text(path).unwrap_or_default();
    let test = tests.iter().find(|test| {
        if is_code { imports(&text(test), stem) } else { mentions(&text(test), name) }
    })?;
    let folder = edit.path.rsplit('/').nth(1);
    let uses = |text: String| {
        if is_code {
            return imports(&text, stem) || mentions(&text, name);
        }
        mentions(&text, name)
            || ['"', '\''].iter().any(|quote| text.contains(&format!("{stem}{quote}")))
            || folder.is_some_and(|folder| reads_folder(&text, folder))
    };
    let detail = format!("only tests use this data, {test} among them, so it is a fixture");
    let rule = Rule::Protected(Protection::Expectation);
    (!others.into_iter().map(text).any(uses))
        .then(|| rule.broken(edit.path, first_changed_line(edit.change), detail))
}

/// Whether a module of nothing but data loses rows, or is named for the cases that it holds.
fn changes_cases(Edit { before, after, .. }: &Edit<'_>, stem: &str) -> bool {
    let rows = |source: &Source| {
        let items = source.nodes_of(LISTS).flat_map(|list| list.children());
        items.filter(|item| ROWS.contains(&item.kind())).count()
    };
    let values = |source: &Source| source.tokens().values(source.tokens().indices());
    !ENTRY_POINTS.contains(&stem)
        && before.nodes().all(|node| !node.is_function())
        && (rows(after) < rows(before)
            || (NAMES_CASES.is_in(stem) && values(after) != values(before)))
}

fn may_use_files(path: &RepoPath, context: &Context<'_>) -> bool {
    languages::is_code(path)
        || matches!(path.extension(), "html" | "vue" | "svelte")
        || context.rules.protection(path) == Some(Protection::Configuration)
}

fn mentions(text: &str, name: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(name).any(|(start, _)| {
        !text[..start].ends_with(is_word) && !text[start + name.len()..].starts_with(is_word)
    })
}

fn imports(text: &str, module: &str) -> bool {
    let is_import =
        |line: &str| ["import", "require", "from"].iter().any(|word| mentions(line, word));
    text.lines().any(|line| mentions(line, module) && is_import(line))
}

/// Whether code names a folder and works the rest of the path out, as in `locales/${name}.json`.
fn reads_folder(text: &str, folder: &str) -> bool {
    ["/$", "/{", "/*", "/%", "/\"", "/'", "\" /", "' /"]
        .iter()
        .any(|rest| text.contains(&format!("{folder}{rest}")))
}
