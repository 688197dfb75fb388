//! Ruff's linter and formatter. Its concise format is flake8's.

use ci_heal_types::Category;

use super::flake8::without_fix_mark;
use crate::finding::{Cursor, Finding};
use crate::location::{Placed, relative};

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if let Some(path) = line.text.strip_prefix("Would reformat: ") {
        return Some(Finding::cause(Category::Format, relative(path)).at(path, None));
    }
    if line.text.starts_with("[*] ") && line.text.contains(" fixable with") {
        return Some(Finding::summary(Category::Lint));
    }
    let place = line.next().trim_start().strip_prefix("--> ")?;
    let placed =
        Placed::parse(place).filter(|placed| placed.has_extension(&["py", "pyi", "ipynb"]))?;
    let finding = if line.text.starts_with("unformatted: ") {
        Finding::cause(Category::Format, relative(placed.path))
    } else {
        Finding::cause(Category::Lint, without_fix_mark(&Placed { message: line.text, ..placed }))
    };
    Some(finding.with_detail(line.block(str::is_empty)))
}
