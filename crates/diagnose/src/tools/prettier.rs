//! Prettier's check.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding};
use crate::location::is_file;

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if let Some(message) =
        line.text.strip_prefix("[error] ").filter(|rest| rest.contains(": SyntaxError: "))
    {
        return Some(Finding::cause(Category::Compile, message));
    }
    let path = line.text.strip_prefix("[warn] ")?;
    if path.starts_with("Code style issues") {
        return Some(Finding::summary(Category::Format));
    }
    let is_listed = is_file(path) && !path.contains(": ") && line.next().starts_with("[warn] ");
    is_listed.then(|| Finding::cause(Category::Format, path).at(path, None))
}
