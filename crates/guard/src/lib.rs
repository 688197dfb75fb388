//! Judges a patch without running it.

mod paths;

use ci_heal_types::{FileMode, Files, Patch, Violation};

pub use paths::{Protection, Rules};

/// A repository's own rules cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("a glob under `editable` or `protected` is not valid: {0}")]
pub struct Error(#[from] globset::Error);

/// Who made a patch, which decides what it may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// A project's own tool. It may format a test or refresh a lockfile.
    Fixer,
    /// A model, an agent or a stranger.
    Model,
}

/// What the guard knows besides the patch.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// Who made the patch.
    pub author: Author,
    /// Which paths may change.
    pub rules: &'a Rules,
    /// The repository before the patch.
    pub files: &'a dyn Files,
    /// The tests that fail without the patch, where they are known.
    pub failed_tests: &'a [String],
    /// What the pull request's author changed, where there is a pull request.
    pub authors_change: Option<&'a Patch>,
}

/// What the guard makes of a patch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Judgement {
    /// Reasons to reject it.
    pub violations: Vec<Violation>,
    /// Reasons why a person must approve it, even if it passes every check.
    pub approvals: Vec<Violation>,
}

/// Judges one patch.
pub fn judge(patch: &Patch, context: &Context<'_>) -> Judgement {
    let mut judgement = Judgement::default();
    for (path, change) in patch.changes() {
        let violation = |rule: &str, detail: &str| Violation {
            rule: rule.to_owned(),
            path: Some(path.to_string()),
            line: None,
            detail: detail.to_owned(),
        };
        let sides = change.before.iter().chain(&change.after);
        if sides
            .map(|blob| blob.mode)
            .any(|mode| matches!(mode, FileMode::Symlink | FileMode::Submodule))
        {
            judgement
                .violations
                .push(violation("link", "a repair may not change a link or a submodule"));
        }
        match (context.rules.protection(path), context.author) {
            (None, _) | (Some(Protection::Test | Protection::Lockfile), Author::Fixer) => {}
            (Some(protection @ Protection::Expectation), Author::Fixer) => {
                judgement.approvals.push(violation(protection.rule(), protection.detail()));
            }
            (Some(protection), _) => {
                judgement.violations.push(violation(protection.rule(), protection.detail()))
            }
        }
    }
    judgement
}
