//! The interpreter's own tracebacks and crashes.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding, indentation};

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if line.text.starts_with("Fatal Python error: ") {
        return Some(
            Finding::cause(Category::Unknown, line.text).with_detail(line.following().take(12)),
        );
    }
    if line.trimmed == "Traceback (most recent call last):" {
        return Some(Finding::symptom(Category::Unknown, "").with_detail(line.indented()));
    }
    // The exception is the first line that is no deeper than the traceback's heading.
    let depth = indentation(line.text);
    if indentation(line.previous()) <= depth || !line.trimmed.starts_with(char::is_alphabetic) {
        return None;
    }
    let mut frames = line.preceding().take_while(|text| indentation(text) > depth).take(6);
    let name = line.trimmed.split(':').next()?;
    if name.contains(' ') || !frames.any(|text| text.trim_start().starts_with("File \"")) {
        return None;
    }
    let category = match name {
        "SyntaxError" | "IndentationError" | "TabError" => Category::Compile,
        "ModuleNotFoundError" => Category::Dependency,
        _ => Category::Unknown,
    };
    Some(Finding::symptom(category, line.trimmed))
}
