//! A type checker passes over what a Python function leaves unannotated.

use std::collections::HashSet;

use ci_heal_types::Violation;

use crate::edit::Edit;
use crate::rule::{Rule, quoted};
use crate::syntax::{Node, Source};

/// A parameter or a result.
struct Slot<'a> {
    function: Node<'a>,
    /// Its name, or nothing for the result, and the names of all around it.
    path: Vec<&'a str>,
    is_annotated: bool,
}

pub(super) fn check(edit: &Edit<'_>) -> Option<Violation> {
    let (old, new) = (slots(&edit.before), slots(&edit.after));
    let (had, has) = (annotated(&old), annotated(&new));
    let slot = new.iter().find(|slot| had.contains(&*slot.path) && !has.contains(&*slot.path))?;
    let name = quoted(slot.function.name());
    let detail = format!("{name} loses a type annotation, which hides it from the type checker");
    Some(Rule::Suppression.broken(edit.path, Some(slot.function.line()), detail))
}

fn annotated<'a>(slots: &'a [Slot<'a>]) -> HashSet<&'a [&'a str]> {
    slots.iter().filter(|slot| slot.is_annotated).map(|slot| slot.path.as_slice()).collect()
}

fn slots(source: &Source) -> Vec<Slot<'_>> {
    let mut slots = Vec::new();
    for function in source.nodes_of(&["function_definition"]) {
        let owners = function.ancestors().map(Node::name).filter(|name| !name.is_empty());
        let owners: Vec<_> = owners.chain([function.name()]).collect();
        let parameters = function.field(&["parameters"]).into_iter().flat_map(Node::children);
        let parameters = parameters.map(|parameter| {
            let name = parameter.children().next().unwrap_or(parameter).text();
            (name.trim_start_matches('*'), parameter.field(&["type"]))
        });
        for (name, annotation) in parameters.chain([("", function.field(&["return_type"]))]) {
            if !matches!(name, "self" | "cls") {
                let path = [&[name], owners.as_slice()].concat();
                slots.push(Slot { function, path, is_annotated: annotation.is_some() });
            }
        }
    }
    slots
}
