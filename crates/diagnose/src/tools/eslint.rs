//! ESLint's default format, in which a file's name stands above its problems.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding, key};
use crate::location::relative;

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if line.text.starts_with("✖ ") && line.text.contains(" problem") {
        return (!line.text.contains("(0 errors")).then(|| Finding::summary(Category::Lint));
    }
    if line.text.starts_with("ESLint found too many warnings") {
        return Some(Finding::symptom(Category::Lint, line.text));
    }
    let (number, severity, message) = problem(line.text)?;
    let too_many = || line.following().any(|text| text.starts_with("ESLint found too many"));
    if severity != "error" && !(severity == "warning" && too_many()) {
        return None;
    }
    let path = line.preceding().find(|text| problem(text).is_none())?.trim();
    let category =
        if message.ends_with("prettier/prettier") { Category::Format } else { Category::Lint };
    Some(Finding::cause(category, key([&relative(path), message])).at(path, Some(number)))
}

/// `  1:7  error  message  rule`.
fn problem(text: &str) -> Option<(u32, &str, &str)> {
    let text =
        Some(text.trim_start()).filter(|text| text.starts_with(|c: char| c.is_ascii_digit()))?;
    let (position, rest) = text.split_once("  ")?;
    let (severity, message) = rest.trim_start().split_once(' ')?;
    Some((position.split_once(':')?.0.parse().ok()?, severity, message))
}
