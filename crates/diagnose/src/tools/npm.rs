//! npm's resolver and lockfile errors.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding};

const DEPENDENCY_CODES: &[&str] = &[
    "ERESOLVE",
    "ETARGET",
    "E404",
    "EINTEGRITY",
    "ELOCKVERIFY",
    "EBADENGINE",
    "EBADPLATFORM",
    "ENOTCACHED",
    "ENOLOCK",
];
const DEPENDENCY_DETAILS: &[&str] =
    &["notarget No matching", "Invalid: lock file's", "Missing: ", "peer ", "Found: ", "404  '"];

pub(super) fn find(line: Cursor) -> Option<Finding> {
    let message = line.text.strip_prefix("npm error ").or(line.text.strip_prefix("npm ERR! "))?;
    if message.strip_prefix("code ").is_some_and(|code| DEPENDENCY_CODES.contains(&code))
        || message.starts_with("`npm ci` can only install")
    {
        return Some(
            Finding::symptom(Category::Dependency, message).with_detail(line.following().take(12)),
        );
    }
    if DEPENDENCY_DETAILS.iter().any(|start| message.starts_with(start)) {
        return Some(Finding::cause(Category::Dependency, message));
    }
    message.starts_with("Missing script").then(|| Finding::cause(Category::Config, message))
}
