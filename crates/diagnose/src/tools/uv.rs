//! uv's resolver and lockfile errors.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding, key};

const OPENINGS: &[&str] = &[
    "No solution found",
    "The lockfile at",
    "Unable to find lockfile",
    "Failed to download",
    "Failed to build `",
    "Failed to fetch",
    "Failed to parse `uv.lock`",
    "Distribution `",
];

pub(super) fn find(line: Cursor) -> Option<Finding> {
    let message = line
        .trimmed
        .strip_prefix("error: ")
        .or(line.trimmed.strip_prefix("× "))
        .unwrap_or(line.text);
    let is_error = message.len() < line.text.len() || message.starts_with("The lockfile at");
    if !is_error || !OPENINGS.iter().any(|opening| message.starts_with(opening)) {
        return None;
    }
    let reason = line.block(|text| !text.starts_with(' ')).take(4);
    let finding = Finding::cause(Category::Dependency, key([message].into_iter().chain(reason)));
    Some(finding.with_detail(line.following().take(10)))
}
