//! Poetry's resolver and lockfile errors.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding};

pub(super) fn find(line: Cursor) -> Option<Finding> {
    let is_error = line.text.ends_with("version solving failed.")
        || line.text.starts_with("pyproject.toml changed significantly")
        || line.trimmed.starts_with("Unable to find installation candidates")
        || line.text.starts_with("Error: poetry.lock is not consistent");
    is_error.then(|| Finding::cause(Category::Dependency, line.trimmed))
}
