//! Cargo's resolver, lockfile and manifest errors.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding};

const DEPENDENCY: &[&str] = &[
    "failed to select a version",
    "no matching package",
    "the lock file",
    "failed to get `",
    "failed to download",
    "failed to load source",
    "cyclic package dependency",
    "requires rustc",
    "is not supported by the following package",
    "failed to parse lock file",
];
const CONFIG: &[&str] = &[
    "failed to parse manifest",
    "no such command",
    "could not find `Cargo.toml`",
    "is not installed for the toolchain",
];

pub(super) fn find(line: Cursor) -> Option<Finding> {
    let message = line.text.strip_prefix("error: ")?;
    let holds = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    let finding = if holds(DEPENDENCY) {
        Finding::cause(Category::Dependency, message)
    } else if holds(CONFIG) {
        Finding::cause(Category::Config, message)
    } else if message.starts_with("failed to run custom build command") {
        Finding::symptom(Category::Compile, message)
    } else {
        return None;
    };
    Some(finding.with_detail(line.following().take(12)))
}
