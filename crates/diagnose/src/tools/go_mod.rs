//! Go's module errors.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding};

const PHRASES: &[&str] = &[
    "no required module provides",
    "missing go.sum entry",
    "updates to go.mod needed",
    "updates to go.sum needed",
    "unknown revision",
    "invalid version",
    "checksum mismatch",
    "cannot find module providing",
    "inconsistent vendoring",
    "module lookup disabled",
    "errors parsing go.mod",
    "requires go >=",
    "no matching versions",
];

pub(super) fn find(line: Cursor) -> Option<Finding> {
    let is_go = line.text.starts_with("go: ")
        || line.text.starts_with("verifying ")
        || line.placed().is_some_and(|placed| placed.has_extension(&["go"]));
    let is_module_error = is_go && PHRASES.iter().any(|phrase| line.text.contains(phrase));
    is_module_error
        .then(|| Finding::cause(Category::Dependency, line.text).with_detail(line.indented()))
}
