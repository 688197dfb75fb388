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
    // An installer that builds a package from source has a dependency problem, not the project's code.
    let is_installing = ["/pip-install-", "/node_modules/", "/sdists-"]
        .iter()
        .any(|folder| placed.path.contains(folder));
    let category = if is_installing { Category::Dependency } else { Category::Compile };
    is_error.then(|| Finding::cause(category, placed.key()).with_detail(detail))
}
