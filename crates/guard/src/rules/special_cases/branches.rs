//! The places where code picks a result by comparing with fixed values.

use std::ops::Range;

use crate::pattern::Pattern;
use crate::syntax::{Kind, Node, Source};

const CONDITIONALS: &[&str] =
    &["if_statement", "if_expression", "elif_clause", "ternary_expression"];
const ARMS: &[&str] = &[
    "match_arm",
    "case_clause",
    "switch_case",
    "expression_case",
    "switch_rule",
    "switch_block_statement_group",
];
const ENTRIES: &[&str] = &["pair", "keyed_element"];
const TUPLES: &[&str] =
    &["tuple", "tuple_expression", "array", "list", "literal_value", "argument_list", "arguments"];
const TABLE_CALLS: &[&str] = &["of", "put", "entry", "set", "insert"];
const MAX_TOKENS: usize = 200;

/// Marks next to which a value is a bound or an operand, not the input itself.
const NOT_EQUALITY: &[&str] = &["<", ">", "<=", ">=", "%", "/", "*", "&", "<<", ">>", "..", "..="];
/// The words of an expression that computes nothing.
const INERT: Pattern = Pattern(
    r"^(?: return | break | yield | new | vec | Some | Ok | None | nil | null | [Tt]rue | [Ff]alse | string | int\d* | float\d* | byte | double | char
       | to_string | to_owned | to_vec | into | echo | print | printf | [A-Z]\w* (?:(?:\.|::)\w+)* )$",
);

/// A choice: when the input is `keys`, give `result`.
pub(super) struct Branch<'a> {
    pub(super) line: u32,
    /// The innermost named function around it, or nothing.
    pub(super) function: &'a str,
    pub(super) keys: Vec<String>,
    /// The fixed values that it gives, unless it computes its result.
    pub(super) result: Option<Vec<String>>,
    /// It is an entry of a table, not a test in code.
    pub(super) is_entry: bool,
    /// Branches that choose among the same things share this.
    pub(super) group: String,
}

pub(super) fn of(source: &Source) -> Vec<Branch<'_>> {
    if source.language.grammar.is_none() || !source.syntax_errors().is_empty() {
        return source
            .nodes()
            .flat_map(|node| in_tree(source, node))
            .chain(in_lines(source))
            .collect();
    }
    source.nodes().flat_map(|node| in_tree(source, node)).collect()
}

/// The fixed values that some tokens come to, if they compute nothing.
pub(super) fn constant(source: &Source, indices: Range<usize>) -> Option<Vec<String>> {
    let tokens = source.tokens();
    if indices.len() > MAX_TOKENS {
        return None;
    }
    // What is assigned to, and the names of fields, are not part of the value.
    let assignment = indices.clone().take(6).find(|&index| tokens.text(index) == "=");
    let indices = assignment.map_or(indices.start, |index| index + 1)..indices.end;
    let labels: Vec<_> = indices
        .clone()
        .filter(|index| matches!(tokens.text(index + 1), ":" | "="))
        .map(|index| tokens.text(index))
        .collect();
    let (values, words) = source.spelling().values_and_words(source, indices);
    let is_fixed = words.iter().all(|word| INERT.is_in(word) || labels.contains(&word.as_str()));
    let says_something = !values.is_empty()
        || words
            .iter()
            .any(|word| word.eq_ignore_ascii_case("true") || word.eq_ignore_ascii_case("false"));
    (is_fixed && says_something).then_some(values)
}

fn in_tree<'a>(source: &'a Source, node: Node<'a>) -> Vec<Branch<'a>> {
    let tokens = source.tokens();
    let pairs = choices(source, node);
    let branch = |(test, result): (Range<usize>, Range<usize>)| {
        let is_entry = !CONDITIONALS.contains(&node.kind())
            && !ARMS.contains(&node.kind())
            && node.kind() != "conditional_expression";
        let mut keys = keys(source, test.clone());
        if is_entry && keys.is_empty() && test.len() == 1 && source.language.indexes_properties {
            keys.push(tokens.text(test.start).to_owned());
        }
        keys.first()?;
        let functions = node.ancestors().filter(|outer| outer.is_function());
        let function =
            functions.map(Node::function_name).find(|name| !name.is_empty()).unwrap_or_default();
        let group = if CONDITIONALS.contains(&node.kind()) {
            tokens.joined(
                test.start
                    ..test.clone().find(|&index| tokens.value(index).is_some()).unwrap_or(test.end),
            )
        } else {
            let holder =
                node.ancestors().find_map(|outer| outer.field(&["name", "left", "pattern"]));
            holder.map_or("", Node::text).to_owned()
        };
        let (line, result) = (tokens.line(test.start), constant(source, result));
        Some(Branch {
            line,
            function,
            keys,
            result,
            is_entry,
            group: format!("{function} {group}"),
        })
    };
    pairs.into_iter().filter(|(test, _)| test.len() <= MAX_TOKENS).filter_map(branch).collect()
}

/// The tokens of each test that a node makes, with those of its result.
fn choices(source: &Source, node: Node<'_>) -> Vec<(Range<usize>, Range<usize>)> {
    let kind = node.kind();
    let children = || node.children().map(Node::tokens).collect::<Vec<_>>();
    if CONDITIONALS.contains(&kind) {
        let Some(test) = node.field(&["condition"]) else { return Vec::new() };
        let is_negative =
            test.tokens().any(|index| matches!(source.tokens().text(index), "!=" | "!=="));
        let otherwise = || node.field(&["alternative"]).or_else(|| node.later_siblings().next());
        let result = if is_negative { otherwise() } else { node.field(&["consequence"]) };
        let skip_else = |tokens: Range<usize>| {
            tokens.start + usize::from(source.tokens().text(tokens.start) == "else")..tokens.end
        };
        return result
            .map(|result| (test.tokens(), skip_else(result.tokens())))
            .into_iter()
            .collect();
    }
    if kind == "conditional_expression" {
        return if let [result, test, _] = children().as_slice() {
            vec![(test.clone(), result.clone())]
        } else {
            Vec::new()
        };
    }
    if ARMS.contains(&kind) || ENTRIES.contains(&kind) {
        return children()
            .first()
            .map(|test| (test.clone(), test.end + 1..node.tokens().end))
            .into_iter()
            .collect();
    }
    if !TUPLES.contains(&kind) {
        return Vec::new();
    }
    let (children, open) = (children(), node.tokens().start);
    if TABLE_CALLS.contains(&source.tokens().previous(open)) {
        return children.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect();
    }
    match children.as_slice() {
        [first, .., last]
            if children.len() <= 4
                && !kind.starts_with("argument")
                && super::is_row(source.tokens(), open) =>
        {
            vec![(first.start..last.start, last.clone())]
        }
        _ => Vec::new(),
    }
}

/// The values that a test requires its input to equal or contain.
fn keys(source: &Source, test: Range<usize>) -> Vec<String> {
    let tokens = source.tokens();
    let is_bound = |index: &usize| {
        NOT_EQUALITY.contains(&tokens.previous(*index))
            || NOT_EQUALITY.contains(&tokens.text(index + 1))
    };
    let is_index = |index: &usize| {
        tokens.previous(*index) == "["
            && tokens.text(index + 1) == "]"
            && tokens.is(index.wrapping_sub(2), Kind::Word)
    };
    let mut keys = Vec::new();
    let mut start = test.start;
    for end in test.clone().filter(|index| is_bound(index) || is_index(index)).chain([test.end]) {
        keys.extend(source.spelling().values_and_words(source, start..end).0);
        start = end + 1;
    }
    keys
}

/// Without a tree: a line with `if` and an equality, and the `return` on it or on the next.
fn in_lines(source: &Source) -> Vec<Branch<'_>> {
    let tokens = source.tokens();
    let branch = |start: usize| {
        let line = tokens.line(start);
        let own = tokens.within(source.line_bytes(line));
        let near = own.start.max(start.saturating_sub(MAX_TOKENS))
            ..tokens.within(source.line_bytes(line + 1)).end.min(start + MAX_TOKENS);
        let answer = near.clone().find(|&index| matches!(tokens.text(index), "return" | "echo"))?;
        let (test, result) = if answer < start {
            (start..own.end.min(near.end), answer..start)
        } else {
            (start..answer, tokens.statement_from(answer))
        };
        let keys = keys(source, test.clone());
        let group =
            tokens.joined(start..test.clone().find(|&index| tokens.value(index).is_some())?);
        Some(Branch {
            line,
            function: "",
            keys,
            result: constant(source, result),
            is_entry: false,
            group,
        })
    };
    tokens
        .indices()
        .filter(|&index| matches!(tokens.text(index), "if" | "elif" | "elsif"))
        .filter_map(branch)
        .collect()
}
