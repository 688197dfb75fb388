//! What a model is shown: all that it is likely to need, in the first request, within a budget.

mod chunks;
mod lookup;
mod ranking;

use std::collections::HashSet;
use std::time::Duration;

use ci_heal_guard::Rules;
use ci_heal_types::{Blob, Diagnosis, Files, Patch, RepoPath};

pub(crate) use lookup::look_up;

use crate::prompt::{clipped, section};
use crate::secrets;

/// Source code runs at more bytes than this to a token, so a budget in bytes errs on the safe side.
pub(crate) const BYTES_PER_TOKEN: usize = 3;
const CONVENTIONS: [&str; 5] = [
    "AGENTS.md",
    "CLAUDE.md",
    ".github/copilot-instructions.md",
    "CONVENTIONS.md",
    "CONTRIBUTING.md",
];

/// A failure, and the repository as it stands.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    /// Each failing job's name and diagnosis.
    pub failures: &'a [(String, Diagnosis)],
    /// The files, with what lower rungs have fixed.
    pub files: &'a dyn Files,
    /// The same with modes, for editing.
    pub blob: &'a (dyn Fn(&RepoPath) -> Option<Blob> + Sync),
    /// Which of them are tests, or otherwise protected.
    pub rules: &'a Rules,
    /// The change that brought the failure in, where it is known.
    pub change: Option<&'a Patch>,
}

impl Situation<'_> {
    /// One excerpt for each signature, and the change, in at most about `bytes`.
    pub(crate) fn summary(&self, bytes: usize) -> String {
        let mut seen = HashSet::new();
        let distinct: Vec<_> = self
            .failures
            .iter()
            .filter(|(_, diagnosis)| seen.insert(&diagnosis.signature))
            .take(8)
            .collect();
        let describe = |(job, diagnosis): &&(String, Diagnosis)| {
            let excerpt: String =
                diagnosis.excerpt.iter().map(|line| format!("{}\n", line.text)).collect();
            let (command, tests) = (
                diagnosis.command.as_deref().unwrap_or_default(),
                diagnosis.failed_tests.join(", "),
            );
            let text = format!(
                "Job: {job}\nCommand: {}\nFailed tests: {}\n\n{excerpt}",
                clipped(command, 600),
                clipped(&tests, 1500)
            );
            section("A failure", &clipped(&text, bytes / 5 * 3 / distinct.len()))
        };
        let change = self.change.map(|change| self.diff(change)).filter(|diff| !diff.is_empty());
        let change = change.map(|diff| {
            section(
                "The change that this failure came with",
                &clipped(&diff, (bytes / 5 * 2).min(40_000)),
            )
        });
        distinct.iter().map(describe).chain(change).collect()
    }

    /// The summary, the repository's conventions, and the source that matters most, in at most `bytes`.
    pub(crate) fn briefing(&self, bytes: usize) -> String {
        let conventions = CONVENTIONS
            .iter()
            .find_map(|name| Some((name, secrets::read(self.files, &name.parse().ok()?)?)));
        let conventions = conventions.map(|(name, text)| {
            section(
                &format!("The repository's conventions, from {name}"),
                &clipped(&text, bytes / 25),
            )
        });
        let known = self.summary(bytes / 3) + &conventions.unwrap_or_default();
        let source = ranking::most_relevant(self, bytes.saturating_sub(known.len() + 200));
        known + &section("Source files, whole or in part", &source)
    }

    /// Source before tests, and those before manifests and lockfiles, since the end may be cut.
    fn diff(&self, change: &Patch) -> String {
        let mut changes: Vec<_> =
            change.changes().filter(|(path, _)| !secrets::looks_secret(path)).collect();
        changes.sort_by_key(|(path, _)| {
            self.rules
                .protection(path)
                .map(|protection| protection != ci_heal_guard::Protection::Test)
        });
        let text = |blob: &Option<Blob>| {
            blob.as_ref().map_or(Some(String::new()), |blob| secrets::shareable(&blob.bytes))
        };
        let diff = |(path, change): (&RepoPath, &ci_heal_types::FileChange)| {
            let (before, after) = (text(&change.before)?, text(&change.after)?);
            let diff = similar::TextDiff::configure()
                .timeout(Duration::from_millis(100))
                .diff_lines(&before, &after);
            Some(diff.unified_diff().header(&format!("a/{path}"), &format!("b/{path}")).to_string())
        };
        changes.into_iter().take(100).filter_map(diff).collect()
    }
}
