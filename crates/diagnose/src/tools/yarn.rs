//! Yarn's resolver and lockfile errors, classic and modern.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding};

const CLASSIC: &[&str] = &[
    "Your lockfile needs to be updated",
    "Couldn't find any versions",
    "Couldn't find package",
    "Found incompatible module",
    "Integrity check failed",
];
/// An immutable lockfile would change; no candidate, a bad checksum, or a package that is not found.
const MODERN: &[&str] = &["YN0028", "YN0082", "YN0018", "YN0035"];

pub(super) fn find(line: Cursor) -> Option<Finding> {
    let holds =
        |message: &&str, phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    let classic = line.text.strip_prefix("error ").filter(|message| holds(message, CLASSIC));
    let modern = line.text.strip_prefix("➤ ").filter(|message| holds(message, MODERN));
    Some(Finding::cause(Category::Dependency, classic.or(modern)?))
}
