//! A tree to its value.

use std::cmp::Ordering;

use super::parse::Node;
use super::{ExpressionError, Scope, Value};

pub(super) fn evaluate(node: &Node, scope: Scope<'_>) -> Result<Value, ExpressionError> {
    Ok(match node {
        Node::Literal(value) => value.clone(),
        Node::Context(name) => scope.contexts.get(name).clone(),
        Node::Index(inner, index) => {
            let (value, index) = (evaluate(inner, scope)?, evaluate(index, scope)?);
            if value.is_unknown() || index.is_unknown() {
                Value::Unknown
            } else if is_filter(inner) {
                value
                    .items()
                    .iter()
                    .filter_map(|item| element(item, &index))
                    .collect::<Vec<_>>()
                    .into()
            } else {
                element(&value, &index).unwrap_or_default()
            }
        }
        Node::Each(inner) => match evaluate(inner, scope)? {
            Value::Unknown => Value::Unknown,
            value if is_filter(inner) => {
                value.items().iter().flat_map(children).collect::<Vec<_>>().into()
            }
            value => children(&value).into(),
        },
        Node::Not(inner) => match evaluate(inner, scope)? {
            Value::Unknown => Value::Unknown,
            value => Value::Bool(!value.is_truthy()),
        },
        Node::Compare(symbol, left, right) => {
            compare(symbol, &evaluate(left, scope)?, &evaluate(right, scope)?)
        }
        Node::All(operands) => first_with_truth(false, operands, scope)?,
        Node::Any(operands) => first_with_truth(true, operands, scope)?,
        Node::Call(function, arguments) => function.call(arguments, scope)?,
    })
}

/// After `*`, every further index applies to each item.
fn is_filter(node: &Node) -> bool {
    match node {
        Node::Each(_) => true,
        Node::Index(inner, _) => is_filter(inner),
        _ => false,
    }
}

fn element(value: &Value, index: &Value) -> Option<Value> {
    match value {
        Value::Array(items) => {
            let position = index.to_number().floor();
            (position >= 0.0).then(|| items.get(position as usize).cloned())?
        }
        Value::Object(object) if index.is_primitive() => {
            let key = index.to_text();
            let found = object.get(&key);
            (object.contains(&key) || found.is_unknown()).then(|| found.clone())
        }
        _ => None,
    }
}

fn children(value: &Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items.to_vec(),
        other => other.entries().map(|(_, child)| child.clone()).collect(),
    }
}

fn compare(symbol: &str, left: &Value, right: &Value) -> Value {
    if left.is_unknown() || right.is_unknown() {
        return Value::Unknown;
    }
    let order = left.compare(right);
    Value::Bool(match symbol {
        "==" => order.is_some_and(Ordering::is_eq),
        "!=" => !order.is_some_and(Ordering::is_eq),
        "<" => order.is_some_and(Ordering::is_lt),
        "<=" => order.is_some_and(Ordering::is_le),
        ">" => order.is_some_and(Ordering::is_gt),
        _ => order.is_some_and(Ordering::is_ge),
    })
}

/// `||` stops at the first true operand and `&&` at the first false one. An unknown operand decides only if no other does.
fn first_with_truth(
    truth: bool,
    operands: &[Node],
    scope: Scope<'_>,
) -> Result<Value, ExpressionError> {
    let mut last = Value::Null;
    for operand in operands {
        let value = evaluate(operand, scope)?;
        if !value.is_unknown() && value.is_truthy() == truth {
            return Ok(value);
        }
        if !last.is_unknown() {
            last = value;
        }
    }
    Ok(last)
}
