//! pip's resolver and build errors.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding};

const RESOLVER: &[&str] = &[
    "No matching distribution found",
    "Cannot install ",
    "THESE PACKAGES DO NOT MATCH",
    "Could not install packages",
    "Invalid requirement",
    "requires a different Python",
];
const BUILD: &[&str] = &[
    "metadata-generation-failed",
    "subprocess-exited-with-error",
    "Failed building wheel",
    "Could not build wheels",
    "Failed to build installable wheels",
];

pub(super) fn find(line: Cursor) -> Option<Finding> {
    let message = line.trimmed.strip_prefix("ERROR: ").or(line.trimmed.strip_prefix("error: "))?;
    let holds = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    if holds(RESOLVER) {
        return Some(
            Finding::cause(Category::Dependency, message).with_detail(line.following().take(8)),
        );
    }
    // The list of versions in the second grows with every release, so it stays out of the signature.
    let is_summary = holds(&["ResolutionImpossible", "Could not find a version"]);
    if is_summary {
        return Some(Finding::summary(Category::Dependency));
    }
    holds(BUILD).then(|| Finding::symptom(Category::Dependency, message))
}
