//! The TypeScript compiler's errors, plain and pretty.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding};
use crate::location::Placed;

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if line.text.starts_with("error TS") {
        return Some(Finding::cause(Category::Config, line.text));
    }
    // A monorepo's task runner puts the package's name before each line.
    let (before, message) = line.text.split_at(line.text.find("error TS")?);
    let place = before.trim_end_matches([' ', '-']).rsplit(' ').next()?;
    let placed = Placed { message, ..Placed::parse(place)? };
    Some(Finding::cause(Category::Type, placed.key()).with_detail(line.indented().take(8)))
}
