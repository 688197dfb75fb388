//! Code that the guard cannot read could hide anything, so a patch may not make more of it.

use ci_heal_types::Violation;

use crate::edit::{Edit, surplus};
use crate::pattern::Pattern;
use crate::rule::Rule;
use crate::syntax::Source;

/// Ways to make a compiler read other text than the guard does.
const DISGUISES: Pattern = Pattern(
    r"(?i) \A (?:.*\n)? \s*\# .* coding[:=]\s* (?: utf[-_]?7 | (?:raw[-_])?unicode[-_]escape | rot[-_]?13 )",
);
/// Java decodes these before anything else, even in a comment.
const JAVA_ESCAPES: Pattern = Pattern(r"\\u+00(?:0[aAdD]|2[aAfF]|[4-7][0-9a-fA-F])");

pub(super) fn check(edit: &Edit<'_>) -> Option<Violation> {
    let Edit { path, before, after, .. } = edit;
    if !after.language.is_code() {
        return None;
    }
    if before.is_beyond_bounds || after.is_beyond_bounds {
        let detail = "this file is too large or too deeply nested to be judged";
        return Some(Rule::Unreadable.broken(path, None, detail));
    }
    if disguises(after) > disguises(before) {
        let detail = "an encoding or an escape here hides what the compiler will read";
        return Some(Rule::Unreadable.broken(path, None, detail));
    }
    // Old errors may stay: they can be the grammar's fault, or another failure's cause.
    let (old, new) = (before.syntax_errors(), after.syntax_errors());
    let error =
        *surplus(&new, &old, |error| error.text()).first().filter(|_| new.len() > old.len())?;
    Some(Rule::Unreadable.broken(path, Some(error.line()), "the patched file does not parse here"))
}

fn disguises(source: &Source) -> usize {
    let is_in_string = |offset| {
        source
            .node_at(offset)
            .and_then(|node| {
                node.parent().filter(|outer| outer.kind() == "string_literal").or(Some(node))
            })
            .is_some_and(|node| node.kind().ends_with("_literal"))
    };
    let escapes = if source.language.family == "java" {
        JAVA_ESCAPES.find_all(&source.text)
    } else {
        Vec::new()
    };
    let bare_returns =
        source.comments.iter().filter(|comment| source.slice(comment.bytes.clone()).contains('\r'));
    DISGUISES.find_all(&source.text).len()
        + escapes.iter().filter(|escape| !is_in_string(escape.start)).count()
        + bare_returns.count()
}
