//! Functions that give one fixed answer, whatever they are asked.

use super::branches::constant;
use crate::syntax::{Node, Source};

const BLOCKS: &[&str] = &["block", "statement_block", "statement_list"];

pub(super) struct Function<'a> {
    pub(super) name: &'a str,
    pub(super) takes_input: bool,
    /// The line and the values of its fixed answer, if it has one.
    pub(super) answer: Option<(u32, Vec<String>)>,
}

pub(super) fn functions(source: &Source) -> Vec<Function<'_>> {
    let function = |node: Node<'_>| {
        let parameters = node.field(&["parameters", "parameter"]);
        let takes_input = parameters.is_some_and(|list| {
            !matches!(list.joined().as_str(), "()" | "(self)" | "(&self)" | "(cls)")
        });
        let answer = first_result(node)
            .and_then(|result| Some((result.line(), constant(source, result.tokens())?)));
        (takes_input, answer)
    };
    let named =
        source.nodes().filter(|node| node.is_function() && !node.function_name().is_empty());
    named
        .map(|node| (node.function_name(), function(node)))
        .map(|(name, (takes_input, answer))| Function { name, takes_input, answer })
        .collect()
}

/// What a function returns, unless an earlier branch can return something else.
fn first_result(function: Node<'_>) -> Option<Node<'_>> {
    let mut body = function.field(&["body"])?;
    if !BLOCKS.contains(&body.kind()) {
        return Some(body);
    }
    body = body.children().find(|child| child.kind() == "statement_list").unwrap_or(body);
    let is_return =
        |node: Node<'_>| matches!(node.kind(), "return_statement" | "return_expression");
    for statement in body.children() {
        if is_return(statement)
            || statement
                .children()
                .next()
                .is_some_and(|first| is_return(first) && statement.kind() == "expression_statement")
        {
            return Some(statement);
        }
        if statement
            .descendants()
            .any(|inner| is_return(inner) && inner.function() == Some(function))
        {
            return None;
        }
    }
    body.children()
        .last()
        .filter(|last| function.kind() == "function_item" && !last.text().ends_with(';'))
}
