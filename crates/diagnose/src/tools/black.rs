//! Black's check.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding};
use crate::location::relative;

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if let Some(path) =
        line.text.strip_prefix("would reformat ").or(line.text.strip_prefix("reformatted "))
    {
        return Some(Finding::cause(Category::Format, relative(path)).at(path, None));
    }
    if line.text.starts_with("error: cannot format ") {
        return Some(Finding::cause(Category::Compile, line.text));
    }
    let is_summary =
        line.text.starts_with(char::is_numeric) && line.text.contains(" would be reformatted");
    is_summary.then(|| Finding::summary(Category::Format))
}
