//! pnpm's resolver and lockfile errors.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding, key};

const DEPENDENCY_CODES: &[&str] = &[
    "LOCKFILE",
    "NO_MATCHING_VERSION",
    "PEER_DEP",
    "FETCH_",
    "NO_OFFLINE",
    "TARBALL",
    "UNSUPPORTED_ENGINE",
];

pub(super) fn find(line: Cursor) -> Option<Finding> {
    let error = line
        .trimmed
        .trim_start_matches("Error: ")
        .trim_start_matches('[')
        .strip_prefix("ERR_PNPM_")?;
    let category = if DEPENDENCY_CODES.iter().any(|code| error.contains(code)) {
        Category::Dependency
    } else if error.starts_with("RECURSIVE_") {
        // A script failed, and has printed its own errors.
        return Some(Finding::summary(Category::Unknown));
    } else {
        Category::Config
    };
    let detail = || line.following().take(12);
    let reasons = detail().filter(|text| text.contains("╰─▶") || text.contains("(lockfile: "));
    Some(Finding::cause(category, key([error].into_iter().chain(reasons))).with_detail(detail()))
}
