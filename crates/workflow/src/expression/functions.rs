//! The built-in functions.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use globset::GlobBuilder;
use sha2::{Digest, Sha256};

use super::evaluate::evaluate;
use super::parse::Node;
use super::value::fold_case;
use super::{ExpressionError, Scope, Value, check_size};

type Evaluated = Result<Value, ExpressionError>;

pub(super) struct Function {
    name: &'static str,
    arity: RangeInclusive<usize>,
    body: Body,
}

enum Body {
    /// Unknown if any argument is.
    Strict(fn(&[Value], Scope<'_>) -> Evaluated),
    /// Evaluates only the arguments that it needs.
    Lazy(fn(&[Node], Scope<'_>) -> Evaluated),
    Constant(bool),
}

static FUNCTIONS: [Function; 13] = [
    Function { name: "always", arity: 0..=0, body: Body::Constant(true) },
    Function { name: "cancelled", arity: 0..=0, body: Body::Constant(false) },
    Function { name: "case", arity: 3..=255, body: Body::Lazy(case) },
    Function { name: "contains", arity: 2..=2, body: Body::Strict(contains) },
    Function {
        name: "endsWith",
        arity: 2..=2,
        body: Body::Strict(|values, _| search(values, |a, b| a.ends_with(b))),
    },
    Function { name: "failure", arity: 0..=0, body: Body::Constant(false) },
    Function { name: "format", arity: 1..=255, body: Body::Lazy(format) },
    Function { name: "fromJSON", arity: 1..=1, body: Body::Strict(from_json) },
    Function { name: "hashFiles", arity: 1..=255, body: Body::Strict(hash_files) },
    Function { name: "join", arity: 1..=2, body: Body::Strict(join) },
    Function {
        name: "startsWith",
        arity: 2..=2,
        body: Body::Strict(|values, _| search(values, |a, b| a.starts_with(b))),
    },
    Function { name: "success", arity: 0..=0, body: Body::Constant(true) },
    Function {
        name: "toJSON",
        arity: 1..=1,
        body: Body::Strict(|values, _| text(format!("{:#}", values[0].to_json()))),
    },
];

impl Function {
    pub(super) fn find(name: &str, arguments: usize) -> Result<&'static Self, ExpressionError> {
        match FUNCTIONS.iter().find(|function| function.name.eq_ignore_ascii_case(name)) {
            None => Err(ExpressionError(format!("there is no function named {name:?}"))),
            Some(function) if function.arity.contains(&arguments) => Ok(function),
            Some(_) => Err(ExpressionError(format!("{name} does not take {arguments} arguments"))),
        }
    }

    pub(super) fn call(&self, arguments: &[Node], scope: Scope<'_>) -> Evaluated {
        match self.body {
            Body::Constant(flag) => Ok(Value::Bool(flag)),
            Body::Lazy(body) => body(arguments, scope),
            Body::Strict(body) => {
                let values = arguments
                    .iter()
                    .map(|node| evaluate(node, scope))
                    .collect::<Result<Vec<_>, _>>()?;
                check_size(values.iter().map(|value| value.to_text().len()).sum())?;
                if values.iter().any(Value::is_unknown) {
                    Ok(Value::Unknown)
                } else {
                    body(&values, scope)
                }
            }
        }
    }
}

fn text(text: String) -> Evaluated {
    check_size(text.len()).map(|()| text.into())
}

fn case(arguments: &[Node], scope: Scope<'_>) -> Evaluated {
    let (pairs, [otherwise]) = arguments.as_chunks::<2>() else {
        return Err(ExpressionError("case takes an odd number of arguments".to_owned()));
    };
    for [predicate, result] in pairs {
        match evaluate(predicate, scope)? {
            Value::Bool(true) => return evaluate(result, scope),
            Value::Bool(false) | Value::Unknown => {}
            _ => {
                return Err(ExpressionError(
                    "a predicate of case must be true or false".to_owned(),
                ));
            }
        }
    }
    evaluate(otherwise, scope)
}

fn search(values: &[Value], finds: fn(&str, &str) -> bool) -> Evaluated {
    let folded = |index: usize| fold_case(&values[index].to_text());
    Ok(Value::Bool(values.iter().all(Value::is_primitive) && finds(&folded(0), &folded(1))))
}

fn contains(values: &[Value], _: Scope<'_>) -> Evaluated {
    match &values[0] {
        Value::Array(items) => Ok(Value::Bool(
            items.iter().any(|item| item.compare(&values[1]) == Some(Ordering::Equal)),
        )),
        _ => search(values, |haystack, needle| haystack.contains(needle)),
    }
}

fn format(arguments: &[Node], scope: Scope<'_>) -> Evaluated {
    let pattern = evaluate(&arguments[0], scope)?.to_text();
    let invalid = || {
        ExpressionError(format!("{pattern:?} is not a format for {} values", arguments.len() - 1))
    };
    // Each argument is evaluated once at most, or nested calls would take exponential time.
    let mut values: Vec<Option<String>> = vec![None; arguments.len() - 1];
    let mut result = String::new();
    let mut rest = pattern.as_str();
    while let Some(brace) = rest.find(['{', '}']) {
        result.push_str(&rest[..brace]);
        rest = &rest[brace..];
        if rest.starts_with("{{") || rest.starts_with("}}") {
            result.push_str(&rest[..1]);
            rest = &rest[2..];
            continue;
        }
        let (index, after) =
            rest.strip_prefix('{').and_then(|inside| inside.split_once('}')).ok_or_else(invalid)?;
        let index = index
            .parse::<usize>()
            .ok()
            .filter(|index| *index < values.len())
            .ok_or_else(invalid)?;
        if values[index].is_none() {
            values[index] = Some(evaluate(&arguments[index + 1], scope)?.to_text());
        }
        result.push_str(values[index].as_deref().unwrap_or_default());
        check_size(result.len())?;
        rest = after;
    }
    text(result + rest)
}

fn from_json(values: &[Value], _: Scope<'_>) -> Evaluated {
    let json = values[0].to_text();
    if json.is_empty() {
        return Ok(Value::Null);
    }
    let parsed = serde_json::from_str::<serde_json::Value>(&json);
    parsed
        .map(Value::from)
        .map_err(|error| ExpressionError(format!("fromJSON was not given JSON: {error}")))
}

fn join(values: &[Value], _: Scope<'_>) -> Evaluated {
    let separator =
        values.get(1).filter(|value| value.is_primitive()).map_or(",".to_owned(), Value::to_text);
    let items = if values[0].as_object().is_some() { &[] } else { values[0].items() };
    check_size(separator.len().saturating_mul(items.len()))?;
    text(items.iter().map(Value::to_text).collect::<Vec<_>>().join(&separator))
}

fn hash_files(patterns: &[Value], scope: Scope<'_>) -> Evaluated {
    let mut globs = Vec::new();
    for pattern in patterns.iter().map(Value::to_text) {
        let (includes, pattern) =
            pattern.strip_prefix('!').map_or((true, pattern.as_str()), |rest| (false, rest));
        let glob =
            GlobBuilder::new(pattern.trim_start_matches("./")).literal_separator(true).build();
        globs.push((
            includes,
            glob.map_err(|error| ExpressionError(error.to_string()))?.compile_matcher(),
        ));
    }
    let mut digest: Option<Sha256> = None;
    for path in scope.files.paths() {
        if globs
            .iter()
            .rfind(|(_, glob)| glob.is_match(&**path))
            .is_some_and(|(includes, _)| *includes)
        {
            digest
                .get_or_insert_default()
                .update(Sha256::digest(scope.files.read(path).unwrap_or_default()));
        }
    }
    Ok(digest.map(|digest| hex::encode(digest.finalize())).unwrap_or_default().into())
}
