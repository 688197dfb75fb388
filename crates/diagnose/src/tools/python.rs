//! The interpreter's own tracebacks and crashes.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding, indentation};

pub(super) fn find(line: Cursor) -> Option<Finding> {
    // A crash interrupts whatever was being printed.
    if let Some(start) = line.text.find("Fatal Python error: ") {
        let frames = || line.following().take(12);
        let is_in_test = frames().any(|text| text.contains(" in test"));
        let category = if is_in_test { Category::Test } else { Category::Unknown };
        return Some(Finding::cause(category, &line.text[start..]).with_detail(frames()));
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
