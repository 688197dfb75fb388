//! Pyright's errors.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding};
use crate::inventory::figure_before;

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if line.text.ends_with(" informations") || line.text.ends_with(" information") {
        let errors = figure_before(line.text, &["error", "errors"]);
        return (errors > 0).then(|| Finding::summary(Category::Type));
    }
    let placed = line.placed().filter(|placed| placed.has_extension(&["py", "pyi"]))?;
    let is_error = placed.message.starts_with("- error: ");
    is_error.then(|| Finding::cause(Category::Type, placed.key()).with_detail(line.indented()))
}
