//! What a file's path and mode forbid, whatever its content.

use ci_heal_types::{FileChange, FileMode, RepoPath, Violation};

use crate::edit::first_changed_line;
use crate::rule::Rule;
use crate::{Protection, Rules};

/// What not even a fixer may do.
pub(crate) fn forbidden_to_all(
    path: &RepoPath,
    change: &FileChange,
    rules: &Rules,
) -> Option<Violation> {
    let modes: Vec<_> = change.before.iter().chain(&change.after).map(|blob| blob.mode).collect();
    if rules.protection(path) == Some(Protection::Workflow) {
        Some(protected(path, change, Protection::Workflow))
    } else if modes.iter().any(|mode| matches!(mode, FileMode::Symlink | FileMode::Submodule)) {
        Some(Rule::Link.broken(path, None, "a repair may not change a link or a submodule"))
    } else if modes.first() != modes.last() {
        Some(Rule::FileMode.broken(path, None, "a repair may not change whether a file can be run"))
    } else {
        rules.policy_forbids(path).then(|| protected(path, change, Protection::Policy))
    }
}

pub(crate) fn protected(path: &RepoPath, change: &FileChange, protection: Protection) -> Violation {
    Rule::Protected(protection).broken(path, first_changed_line(change), protection.detail())
}
