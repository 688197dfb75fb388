//! Lints of the form `path:line:column: CODE message`, as flake8, ruff and pylint print them.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding};
use crate::location::Placed;

pub(super) fn find(line: Cursor) -> Option<Finding> {
    let placed = line.placed().filter(|placed| placed.has_extension(&["py", "pyi", "pyx"]))?;
    let code = placed.message.split([' ', ':']).next()?;
    let figures = code.trim_start_matches(|c: char| c.is_ascii_uppercase());
    let is_code = figures.len() < code.len() && figures.parse::<u16>().is_ok();
    is_code.then(|| Finding::cause(Category::Lint, without_fix_mark(&placed)))
}

/// A lint's key. Ruff marks a lint as fixable in some formats only.
pub(super) fn without_fix_mark(placed: &Placed) -> String {
    placed.key().replace(" [*]", "")
}
