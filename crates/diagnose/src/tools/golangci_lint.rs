//! golangci-lint's issues, each of which ends with its linter's name.

use ci_heal_types::Category;

use super::go_build::problem;
use crate::finding::{Cursor, Finding};

pub(super) fn find(line: Cursor) -> Option<Finding> {
    let placed = problem(line.text)?;
    let (_, linter) = placed.message.strip_suffix(')')?.rsplit_once(" (")?;
    let category = match linter {
        "gofmt" | "gofumpt" | "goimports" | "gci" | "golines" => Category::Format,
        "typecheck" => Category::Compile,
        _ if linter.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') => Category::Lint,
        _ => return None,
    };
    let source = line.following().take(2).take_while(|text| problem(text).is_none());
    Some(Finding::cause(category, placed.key()).with_detail(source))
}
