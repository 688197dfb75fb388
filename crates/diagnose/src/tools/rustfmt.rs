//! The differences that `cargo fmt --check` prints.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding, key};
use crate::location::relative;

pub(super) fn find(line: Cursor) -> Option<Finding> {
    let place = line.text.strip_prefix("Diff in ")?.trim_end_matches(':');
    let (path, number) = place.split_once(" at line ").or(place.rsplit_once(':'))?;
    let path = relative(path.trim_start_matches(r"\\?\"));
    let hunk = || line.block(|text| !text.is_empty() && !text.starts_with([' ', '+', '-']));
    let removed = hunk().filter(|text| text.starts_with('-'));
    let finding = Finding::cause(Category::Format, key([path.as_str()].into_iter().chain(removed)));
    Some(finding.at(&path, number.parse().ok()).with_detail(hunk()))
}
