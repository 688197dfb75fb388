//! Errors of the Rust compiler.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding, key};

pub(super) fn find(line: Cursor) -> Option<Finding> {
    let message = line.text.strip_prefix("error");
    if message.is_some_and(|rest| {
        rest.starts_with(": could not compile") || rest.starts_with(": aborting due")
    }) {
        return Some(Finding::summary(Category::Compile));
    }
    diagnostic(line, Category::Compile)
}

/// An error in the compiler's layout, or in its `--message-format short`.
pub(super) fn diagnostic(line: Cursor, category: Category) -> Option<Finding> {
    if let Some(placed) = line.placed().filter(|placed| placed.has_extension(&["rs"])) {
        return placed.message.starts_with("error").then(|| Finding::cause(category, placed.key()));
    }
    let message = line.text.strip_prefix("error")?;
    let arrow = line.following().take(3).find_map(|next| next.trim_start().strip_prefix("--> "));
    let is_known = message.starts_with("[E") || message.starts_with(": linking with");
    if !is_known && (arrow.is_none() || !message.starts_with(':')) {
        return None;
    }
    let detail = || line.block(str::is_empty);
    let label = detail().find_map(|text| text.split_once("^ ")).map(|(_, label)| label);
    let parts = [arrow.unwrap_or_default(), message, label.unwrap_or_default()];
    Some(Finding::cause(category, key(parts)).with_detail(detail()))
}
