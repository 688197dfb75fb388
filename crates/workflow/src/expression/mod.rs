//! The `${{ }}` language of workflows.

mod evaluate;
mod functions;
mod parse;
mod value;

use ci_heal_types::Files;

pub use value::{Object, Value};

/// GitHub allows an expression 1 MiB, at two bytes a character.
const MAX_TEXT_BYTES: usize = 512 * 1024;

/// An expression that GitHub would refuse too.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ExpressionError(String);

/// What an expression can see.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// The named contexts: `github`, `matrix` and so on.
    pub contexts: &'a Object,
    /// The files that `hashFiles` looks at.
    pub files: &'a dyn Files,
}

impl Scope<'_> {
    /// Evaluates a bare expression. `success()` holds and `failure()` does not: jobs are followed along their passing path.
    pub fn evaluate(self, expression: &str) -> Result<Value, ExpressionError> {
        evaluate::evaluate(&parse::parse(expression, self.contexts)?, self)
    }

    /// Fills in the expressions of a string. One that is a single expression keeps that expression's type.
    pub(crate) fn fill(self, template: &str) -> Result<Value, ExpressionError> {
        let mut text = String::new();
        let mut rest = template;
        while let Some((before, after)) = rest.split_once("${{") {
            let end = closing_braces(after)
                .ok_or_else(|| ExpressionError("`${{` is never closed".to_owned()))?;
            let value = self.evaluate(&after[..end])?;
            let is_first = rest.len() == template.len();
            rest = &after[end + 2..];
            if is_first && before.is_empty() && rest.trim().is_empty() {
                return Ok(value);
            }
            text.push_str(before);
            text.push_str(&value.to_text());
            check_size(text.len())?;
        }
        Ok(Value::from(text + rest))
    }

    /// Fills in every string of a YAML value.
    pub(crate) fn expand(self, value: &Value) -> Result<Value, ExpressionError> {
        Ok(match value {
            Value::String(template) => self.fill(template)?,
            Value::Array(items) => {
                items.iter().map(|item| self.expand(item)).collect::<Result<Vec<_>, _>>()?.into()
            }
            Value::Object(object) => {
                let entries = object.iter().map(|(key, item)| Ok((key, self.expand(item)?)));
                entries.collect::<Result<Object, _>>()?.into()
            }
            other => other.clone(),
        })
    }

    /// Fills in a scalar and gives it as text.
    pub(crate) fn text(self, value: &Value) -> Result<String, ExpressionError> {
        Ok(self.expand(value)?.to_text())
    }

    /// Evaluates an `if`. One that turns on something unknown holds: running too much is safer than proving too little.
    pub(crate) fn holds(self, condition: &Value) -> Result<bool, ExpressionError> {
        let value = match condition {
            Value::Null => return Ok(true),
            Value::String(text) if text.trim().is_empty() => return Ok(true),
            Value::String(text) if text.contains("${{") => self.fill(text.trim())?,
            Value::String(text) => self.evaluate(text)?,
            other => other.clone(),
        };
        Ok(value.is_truthy() || value.is_unknown())
    }
}

/// The offset of the first `}}` outside a string literal.
fn closing_braces(text: &str) -> Option<usize> {
    let mut in_string = false;
    text.as_bytes().windows(2).position(|pair| {
        in_string ^= pair[0] == b'\'';
        !in_string && pair == b"}}"
    })
}

fn check_size(bytes: usize) -> Result<(), ExpressionError> {
    if bytes > MAX_TEXT_BYTES {
        Err(ExpressionError("the result is larger than 512 KiB".to_owned()))
    } else {
        Ok(())
    }
}
