//! The Go compiler's errors.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding};
use crate::location::Placed;

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if line.text.starts_with("FAIL\t") && line.text.ends_with(" failed]") {
        return Some(Finding::summary(Category::Compile));
    }
    let placed = problem(line.text.strip_prefix("vet: ").unwrap_or(line.text))?;
    Some(Finding::cause(Category::Compile, placed.key()).with_detail(line.indented().take(8)))
}

/// `a.go:3:25: message`, which all of Go's tools print at the start of a line.
pub(super) fn problem(text: &str) -> Option<Placed<'_>> {
    Placed::parse(text).filter(|placed| {
        placed.has_extension(&["go"])
            && !placed.message.is_empty()
            && !text.starts_with(char::is_whitespace)
    })
}
