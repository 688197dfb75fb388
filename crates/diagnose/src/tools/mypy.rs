//! mypy's errors.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding};

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if line.text.starts_with("Found ") && line.text.contains(" (checked ") {
        return Some(Finding::summary(Category::Type));
    }
    let placed = line.placed().filter(|placed| placed.has_extension(&["py", "pyi"]))?;
    let notes = line.block(|text| !text.contains(": note: "));
    placed
        .message
        .starts_with("error: ")
        .then(|| Finding::cause(Category::Type, placed.key()).with_detail(notes))
}
