//! The files by which the jobs judge, whatever their names: scripts run for their exit status, and configuration.

use std::collections::BTreeSet;

use ci_heal_types::{Blob, FileChange, Patch, RepoPath, Violation, decode_text};
use ci_heal_workflow::{Recipe, Role};

const CHECKING_WORDS: &[&str] = &[
    "ci", "scripts", "script", "tools", "check", "checks", "checker", "validate", "verify", "lint",
    "smoke",
];
const VERDICT_WORDS: &[&str] = &["assert", "exit", "Exit"];

#[derive(Default)]
pub(crate) struct Judges {
    scripts: BTreeSet<String>,
    configuration: BTreeSet<String>,
}

impl Judges {
    pub(crate) fn of(recipes: &[Recipe]) -> Self {
        let steps =
            recipes.iter().flat_map(|recipe| &recipe.steps).filter(|step| step.role == Role::Check);
        let mut judges = Self::default();
        for call in steps.flat_map(|step| step.invocations()) {
            judges.scripts.extend(call.script_file().filter(|_| !call.is_captured));
            judges.configuration.extend(call.configuration_files());
        }
        judges
    }

    pub(crate) fn violations<'a>(
        &'a self,
        patch: &'a Patch,
    ) -> impl Iterator<Item = Violation> + 'a {
        let is_judge = |(path, change): &(&RepoPath, &FileChange)| {
            self.configuration.contains(&***path)
                || (self.scripts.contains(&***path) && is_check(path, change))
        };
        patch.changes().filter(is_judge).map(|(path, _)| Violation {
            rule: "protected-check".to_owned(),
            path: Some(path.to_string()),
            line: None,
            detail: "a job runs this file as a check, or configures one with it".to_owned(),
        })
    }
}

/// A job may also run the project's own program, to see that it works. That can be mended, short of its own verdicts.
fn is_check(path: &RepoPath, change: &FileChange) -> bool {
    let text = |blob: &Option<Blob>| {
        blob.as_ref().map(|blob| decode_text(&blob.bytes)).unwrap_or_default()
    };
    let (before, after) = (text(&change.before), text(&change.after));
    let is_shell = matches!(path.extension(), "sh" | "bash")
        || before
            .lines()
            .next()
            .is_some_and(|first| first.starts_with("#!") && first.ends_with("sh"));
    let is_named_so = path
        .to_lowercase()
        .split(|letter: char| !letter.is_alphabetic())
        .any(|word| CHECKING_WORDS.contains(&word));
    let kept: BTreeSet<&str> = after.lines().collect();
    is_shell
        || is_named_so
        || before.lines().any(|line| {
            !kept.contains(line) && VERDICT_WORDS.iter().any(|word| line.contains(word))
        })
}
