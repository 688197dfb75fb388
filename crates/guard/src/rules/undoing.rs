//! Notices a patch that gets to green by taking back what a pull request set out to do.
//!
//! Code is compared as runs of three tokens, so layout, comments and tests do not count.

use ci_heal_types::{Blob, FileChange, Patch, RepoPath, Violation};

use crate::edit::{first_changed_line, surplus, text_of};
use crate::rule::Rule;
use crate::syntax::Source;
use crate::{Context, Protection, languages};

/// Below this many runs a change is one small edit, and only its exact reversal undoes it.
const SMALL: usize = 12;
const SUBSTANCE_PERCENT: usize = 70;
const MAX_FILES: usize = 300;

/// Of the runs that the author wrote or deleted, how many the patch reverses.
#[derive(Default)]
struct Share {
    reversed: usize,
    all: usize,
}

impl Share {
    fn is_substance(&self) -> bool {
        self.reversed * 100 >= self.all * if self.all < SMALL { 100 } else { SUBSTANCE_PERCENT }
    }
}

pub(super) fn check(patch: &Patch, context: &Context<'_>) -> Option<Violation> {
    let is_source = |path: &RepoPath| {
        matches!(context.rules.protection(path), None | Some(Protection::Policy))
            && !languages::is_prose(path)
    };
    let (touched, untouched): (Vec<_>, Vec<_>) = context
        .authors_change?
        .changes()
        .filter(|(path, _)| is_source(path))
        .partition(|(path, _)| patch.get(path).is_some());
    touched.first()?;

    let (mut written, mut deleted, mut culprit) = (Share::default(), Share::default(), None);
    for (path, authors) in touched.into_iter().chain(untouched.into_iter().take(MAX_FILES)) {
        let (base, head) =
            (runs(path, authors.before.as_ref()), runs(path, authors.after.as_ref()));
        let fix = patch.get(path);
        let patched = match fix {
            _ if authors.before.is_none() && is_abandoned(path, fix, patch) => Vec::new(),
            Some(fix) if authors.before.is_some() => runs(path, fix.after.as_ref()),
            _ => head.clone(),
        };
        let (added, removed) = (surplus(&head, &base, |run| run), surplus(&base, &head, |run| run));
        let (dropped, restored) =
            (surplus(&head, &patched, |run| run), surplus(&patched, &head, |run| run));
        let before = written.reversed + deleted.reversed;
        for (share, authors, reversals) in
            [(&mut written, added, dropped), (&mut deleted, removed, restored)]
        {
            share.all += authors.len();
            share.reversed += authors.len() - surplus(&authors, &reversals, |run| run).len();
        }
        if written.reversed + deleted.reversed > before {
            culprit = culprit.or(fix.map(|fix| (path, fix)));
        }
    }
    let (path, fix) = culprit.filter(|_| written.is_substance() && deleted.is_substance())?;
    let detail = "this undoes the pull request's own change; its author must decide";
    Some(Rule::UndoesChange.broken(path, first_changed_line(fix), detail))
}

/// Whether the patch deletes a file that the author added, or drops the mention that put it to use.
fn is_abandoned(path: &RepoPath, fix: Option<&FileChange>, patch: &Patch) -> bool {
    let stem = path.file_name().split('.').next().unwrap_or_default();
    let mentions = |blob: Option<&Blob>| {
        text_of(blob).split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == stem)
    };
    match fix {
        Some(fix) => fix.after.is_none(),
        None => patch.changes().any(|(_, change)| {
            mentions(change.before.as_ref()) && !mentions(change.after.as_ref())
        }),
    }
}

fn runs(path: &RepoPath, blob: Option<&Blob>) -> Vec<String> {
    let text = text_of(blob);
    let source = Source::parse(languages::of(path, &text), text);
    let (tokens, tests) = (source.tokens(), (source.language.inline_tests)(&source));
    let counts = |index: &usize| {
        let start = tokens.bytes(*index).start;
        let is_docstring = tokens.starts_line(*index) && tokens.text(*index).starts_with("\"\"\"");
        !is_docstring
            && tokens.text(*index) != ","
            && !tests.iter().any(|test| test.bytes.contains(&start))
    };
    let word = |index| tokens.value(index).unwrap_or_else(|| tokens.text(index).to_owned());
    let edge = || std::iter::repeat_n(String::new(), if blob.is_some() { 2 } else { 0 });
    let words: Vec<_> =
        edge().chain(tokens.indices().filter(counts).map(word)).chain(edge()).collect();
    words.windows(3).map(|run| run.join(" ")).collect()
}
