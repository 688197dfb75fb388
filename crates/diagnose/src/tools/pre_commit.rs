//! The hooks that fail under pre-commit.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding, key};

const FORMATTERS: &[&str] =
    &["format", "fmt", "black", "isort", "prettier", "whitespace", "end-of-file", "line-ending"];
const TYPE_CHECKERS: &[&str] = &["mypy", "pyright", "tsc"];

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if line.text.ends_with("..Failed") {
        return Some(Finding::summary(Category::Unknown));
    }
    let hook =
        line.text.strip_prefix("- hook id: ").filter(|_| line.previous().ends_with("Failed"))?;
    let is_among = |names: &[&str]| names.iter().any(|name| hook.contains(name));
    let category = if is_among(FORMATTERS) {
        Category::Format
    } else if is_among(TYPE_CHECKERS) {
        Category::Type
    } else {
        Category::Lint
    };
    let output =
        || line.block(|text| text.contains("....") || text.starts_with("pre-commit hook(s)"));
    let fixed = output().filter(|text| text.starts_with("Fixing "));
    Some(Finding::cause(category, key([hook].into_iter().chain(fixed))).with_detail(output()))
}
