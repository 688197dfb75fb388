//! Clippy's lints, and the compiler's own when warnings are denied.

use ci_heal_types::Category;

use super::rustc;
use crate::finding::{Cursor, Finding};

pub(super) fn find(line: Cursor) -> Option<Finding> {
    let is_lint = line.text.starts_with("error: ")
        && line.block(|text| text.is_empty() || text.starts_with("error")).any(|text| {
            ["rust-clippy", "clippy::", "`-D ", "#[deny("].iter().any(|mark| text.contains(mark))
        });
    rustc::diagnostic(Some(line).filter(|_| is_lint)?, Category::Lint)
}
