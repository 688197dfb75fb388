//! GCC's errors, a form that Clang and others share, and the GNU linker's.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding};

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if line.text.starts_with("collect2: error") || line.text.starts_with("cc1: all warnings being")
    {
        return Some(Finding::summary(Category::Compile));
    }
    if line.text.ends_with('\'')
        && let Some(start) =
            line.text.find("undefined reference to ").or(line.text.find("multiple definition of "))
    {
        return Some(Finding::cause(Category::Compile, &line.text[start..]));
    }
    let sources =
        ["c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx", "inl", "m", "mm", "cu", "swift", "cs"];
    let placed = line.placed().filter(|placed| placed.has_extension(&sources))?;
    let is_error = ["error", "fatal error", "internal compiler error"]
        .iter()
        .any(|word| placed.message.starts_with(word));
    let detail = line.block(|text| !text.starts_with(' ') && !text.contains(": note: "));
    is_error.then(|| Finding::cause(Category::Compile, placed.key()).with_detail(detail))
}
