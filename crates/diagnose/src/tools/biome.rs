//! Biome's linter and formatter.

use ci_heal_types::Category;

use crate::finding::{Cursor, Finding, key};
use crate::location::is_file;

pub(super) fn find(line: Cursor) -> Option<Finding> {
    let mut words = line.text.strip_suffix("━━")?.split(' ');
    let (place, rule) = (words.next()?, words.next()?);
    // Warnings and hints have other marks.
    let message = line.next_text().strip_prefix(['×', '✖'])?;
    let category = match rule.split('/').next()? {
        "format" | "organizeImports" | "assist" => Category::Format,
        "parse" => Category::Compile,
        _ if rule.starts_with('━') => return Some(Finding::summary(Category::Unknown)),
        _ => Category::Lint,
    };
    let finding =
        Finding::cause(category, key([place, rule, message])).with_detail(line.indented());
    Some(if is_file(place) { finding.at(place, None) } else { finding })
}
