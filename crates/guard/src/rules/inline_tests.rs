//! Tests that share a file with source or documentation must stay as they are.

use ci_heal_types::{Files, RepoPath, Violation};

use super::{files, unhooking};
use crate::Protection;
use crate::edit::{Edit, surplus};
use crate::languages::{self, InlineTest};
use crate::pattern::Pattern;
use crate::rule::{Rule, quoted};
use crate::syntax::Source;

const TEST_OPENER: Pattern = Pattern(
    r"(?m)^(?: \#\[(?:cfg\(test|test) | class\ .*TestCase | def\ test_ | if\ ?\(import\.meta\.vitest )",
);
const RULE: Rule = Rule::Protected(Protection::Test);

pub(super) fn check(edit: &Edit<'_>, files: &dyn Files) -> Option<Violation> {
    let Edit { path, before, after, .. } = edit;
    if unhooking::is_test_module(path, files) {
        return Some(files::protected(path, edit.change, Protection::Test));
    }
    let tests_of = |source: &Source| {
        if languages::is_prose(path) {
            languages::doctests_in_prose(&source.text, is_included_by_crate(path, files))
        } else {
            source.inline_tests().to_vec()
        }
    };
    let (old, new) = (tests_of(before), tests_of(after));
    let (mut gone, mut added) =
        (surplus(&old, &new, |test| &test.meaning), surplus(&new, &old, |test| &test.meaning));
    if !before.syntax_errors().is_empty() {
        // A broken file's tree misplaces its tests, so their text is all there is to compare.
        gone.retain(|test| !is_kept(test, after));
        added.retain(|test| !before.text.contains(&test.code));
        if gone.is_empty() && loses_hidden_test(edit) {
            return Some(files::protected(path, edit.change, Protection::Test));
        }
    }
    if let Some(test) = gone.first() {
        let successor = added.iter().find(|new| new.is_doctest == test.is_doctest);
        let (line, fate) = match successor {
            Some(new) => {
                (after.line_at(new.bytes.start) + lines_in_common(test, new, edit), "changes")
            }
            None => (before.line_at(test.bytes.start), "removes or disables"),
        };
        let kind = if test.is_doctest { "doctest" } else { "test code" };
        return Some(RULE.broken(
            path,
            Some(line),
            format!("this {fate} the {kind} at {}", quoted(&test.code)),
        ));
    }
    // A new doctest stands alone, but new test code can replace what the old tests call.
    let test = added.iter().find(|test| !test.is_doctest)?;
    Some(RULE.broken(path, Some(after.line_at(test.bytes.start)), "a repair may not add test code"))
}

fn is_kept(test: &InlineTest, source: &Source) -> bool {
    source.inline_tests().iter().any(|kept| kept.code.trim() == test.code.trim())
}

/// Looks for the tests that a syntax error above them hides, by reading on from the first.
fn loses_hidden_test(Edit { before, after, .. }: &Edit<'_>) -> bool {
    let examples = |source: &Source| {
        languages::doctests_in_prose(&source.text, false).pop().map(|test| test.meaning)
    };
    let start =
        TEST_OPENER.find_all(&before.text).first().map_or(before.text.len(), |found| found.start);
    let rest = Source::parse(before.language, before.slice(start..before.text.len()).to_owned());
    examples(before) != examples(after)
        || rest.inline_tests().iter().any(|test| !is_kept(test, after))
}

fn lines_in_common(old: &InlineTest, new: &InlineTest, edit: &Edit<'_>) -> u32 {
    let (old, new) = (edit.before.slice(old.bytes.clone()), edit.after.slice(new.bytes.clone()));
    let same = old.lines().zip(new.lines()).take_while(|(old, new)| old == new).count();
    u32::try_from(same.min(new.lines().count().saturating_sub(1))).unwrap_or_default()
}

fn is_included_by_crate(page: &RepoPath, files: &dyn Files) -> bool {
    let folder = page.strip_suffix(page.file_name()).unwrap_or_default();
    let includes = |line: &str| line.contains("include_str!") && line.contains(page.file_name());
    let mut roots = ["src/lib.rs", "lib.rs", "mod.rs"]
        .into_iter()
        .filter_map(|root| files.text(&format!("{folder}{root}")));
    roots.any(|root| root.lines().any(includes))
}
