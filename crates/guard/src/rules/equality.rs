//! An equality that never looks at the other side satisfies every assertion.

use ci_heal_types::Violation;

use crate::edit::{Edit, surplus};
use crate::pattern::Pattern;
use crate::rule::{Rule, quoted};
use crate::syntax::{Node, Source};

const EQUALITIES: &[&str] = &["__eq__", "eq", "equals", "Equal", "Equals", "Is", "asymmetricMatch"];
const REFUSES: Pattern = Pattern(
    r"\b (?: [Ff]alse | NotImplemented | raise | throw | panic | unreachable | unimplemented ) \b",
);

pub(super) fn check(edit: &Edit<'_>) -> Option<Violation> {
    let (old, new) = (blind_equalities(&edit.before), blind_equalities(&edit.after));
    let method = **surplus(&new, &old, |method| method.function_name()).first()?;
    let detail = format!("{} makes every comparison succeed", quoted(method.function_name()));
    Some(Rule::PatchedFramework.broken(edit.path, Some(method.line()), detail))
}

fn blind_equalities(source: &Source) -> Vec<Node<'_>> {
    let is_blind = |method: &Node<'_>| {
        let body = method.field(&["body"]).map_or("", Node::text);
        !body.is_empty() && !REFUSES.is_in(body) && !method.reads_its_input()
    };
    let equalities = source.nodes().filter(|node| {
        node.is_function() && EQUALITIES.contains(&node.function_name().trim_matches(['"', '\'']))
    });
    equalities.filter(is_blind).collect()
}
