//! Judges a patch without running it.
//!
//! [`judge`] compares each changed file with its old self, and objects only to what the patch
//! brings in. `examples/judge.rs` shows a call.

mod edit;
mod fixer;
mod languages;
mod paths;
mod pattern;
mod rule;
mod rules;
mod syntax;

use ci_heal_types::{Files, Patch, Violation};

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
    let mut judgement = match context.author {
        Author::Fixer => fixer::judge(patch, context),
        Author::Model => rules::judge(patch, context),
    };
    for list in [&mut judgement.violations, &mut judgement.approvals] {
        list.sort_by(|a, b| (&a.path, a.line, &a.rule).cmp(&(&b.path, b.line, &b.rule)));
        list.dedup_by(|a, b| (&a.path, a.line, &a.rule) == (&b.path, b.line, &b.rule));
    }
    judgement
}
