//! The findings of `go vet`.

use ci_heal_types::Category;

use super::go_build::problem;
use crate::finding::{Cursor, Finding};

pub(super) fn find(line: Cursor) -> Option<Finding> {
    let placed = problem(line.text)?;
    // The compiler's errors stand under `# package`; vet's under `# [package]` or nothing.
    let heading = line.preceding().find(|text| problem(text).is_none() && !text.starts_with('\t'));
    let is_compiler =
        heading.is_some_and(|text| text.starts_with("# ") && !text.starts_with("# ["));
    (!is_compiler).then(|| Finding::cause(Category::Lint, placed.key()))
}
