//! What Clang, its linkers and clang-format print besides errors in GCC's form.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding};

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if line.text.ends_with(" error generated.") || line.text.ends_with(" errors generated.") {
        return Some(Finding::summary(Category::Compile));
    }
    if line.text.ends_with("[-Wclang-format-violations]") {
        return Some(Finding::cause(Category::Format, line.placed()?.path));
    }
    let is_driver = ["clang: error: ", "clang++: error: ", "ld.lld: error: "]
        .iter()
        .any(|start| line.text.starts_with(start));
    if line.text.starts_with("Undefined symbols for architecture") {
        return Some(Finding::cause(Category::Compile, line.next()).with_detail(line.indented()));
    }
    is_driver.then(|| Finding::symptom(Category::Compile, line.text))
}
