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
const TABLE_CALLS: &[&str] =
    &["of", "put", "entry", "set", "insert", "replace", "replaceAll", "ReplaceAll"];
const OPERATIONS: &[&str] = &["comparison_operator", "binary_expression", "boolean_operator"];
const MAX_TOKENS: usize = 200;

/// Marks next to which a value is a bound or an operand, not the input itself.
const NOT_EQUALITY: &[&str] = &["<", ">", "<=", ">=", "/", "*", "&", "<<", ">>", "..", "..="];
/// Words that make a number the size of something.
const MEASURES: &[&str] = &["len", "length", "size", "count", "Len"];
/// The kinds of node that give a table its name.
const HOLDER: Pattern =
    Pattern(r"^assignment | (?: _declarat(?:or|ion) | _item | _spec | _definition )$");
/// The words of an expression that computes nothing.
const INERT: Pattern = Pattern(
    r"^(?: return | break | yield | new | vec | Some | Ok | None | nil | null | [Tt]rue | [Ff]alse | string | int\d* | float\d* | byte | double | char
       | to_string | to_owned | to_vec | into | echo | print | printf | [A-Z]\w* (?:(?:\.|::)\w+)* )$",
);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// A condition or an arm of a match.
    Test,
    /// An entry of a table.
    Entry,
    /// A comparison joined to others, as in `… and year != 1900`.
    Clause,
}

/// A choice: when the input is `keys`, give `result`.
pub(super) struct Branch<'a> {
    pub(super) line: u32,
    /// The innermost named function around it, or nothing.
    pub(super) function: &'a str,
    pub(super) keys: Vec<String>,
    /// The fixed values that it gives, unless it computes its result.
    pub(super) result: Option<Vec<String>>,
    pub(super) form: Form,
    /// Its keys are written as the names of constants.
    pub(super) is_key_named: bool,
    /// It compares a size, not the value itself.
    pub(super) is_measure: bool,
    /// Branches that choose among the same things share this.
    pub(super) group: String,
}

pub(super) fn of(source: &Source) -> Vec<Branch<'_>> {
    let mut branches: Vec<_> = source.nodes().flat_map(|node| in_tree(source, node)).collect();
    if source.language.grammar.is_none() {
        branches.extend(in_lines(source));
    }
    let tests = source.inline_tests().iter();
    let tests: Vec<_> = tests
        .map(|test| source.line_at(test.bytes.start)..=source.line_at(test.bytes.end))
        .collect();
    branches.retain(|branch| !tests.iter().any(|lines| lines.contains(&branch.line)));
    branches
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
    let (tokens, kind) = (source.tokens(), node.kind());
    let branch = |(test, result): (Range<usize>, Range<usize>)| {
        let is_conditional = CONDITIONALS.contains(&kind)
            || kind == "conditional_expression"
            || short_circuit(source, node).is_some();
        let form = match kind {
            _ if is_conditional || ARMS.contains(&kind) => Form::Test,
            _ if OPERATIONS.contains(&kind) => Form::Clause,
            _ => Form::Entry,
        };
        let mut keys = keys(source, test.clone());
        if kind == "pair"
            && test.len() == 1
            && keys.is_empty()
            && source.language.indexes_properties
        {
            keys.push(tokens.text(test.start).to_owned());
        }
        keys.first()?;
        let functions = node.ancestors().filter(|outer| outer.is_function());
        let function =
            functions.map(Node::function_name).find(|name| !name.is_empty()).unwrap_or_default();
        let group = if is_conditional || form == Form::Clause {
            subject(source, test.clone())
        } else {
            let is_holder = |outer: &Node<'_>| HOLDER.is_in(outer.kind());
            let holder = node
                .ancestors()
                .filter(is_holder)
                .find_map(|outer| outer.field(&["name", "left", "pattern"]));
            holder.map_or("", Node::text).to_owned()
        };
        Some(Branch {
            line: tokens.line(test.start),
            function,
            keys,
            result: if form == Form::Clause { Some(Vec::new()) } else { constant(source, result) },
            form,
            is_measure: test.clone().any(|index| MEASURES.contains(&tokens.text(index))),
            is_key_named: form != Form::Entry && tokens.values(test).is_empty(),
            group: format!("{function} {group}"),
        })
    };
    let choices = choices(source, node).into_iter();
    choices.filter(|(test, _)| test.len() <= MAX_TOKENS).filter_map(branch).collect()
}

/// What a test compares: its words up to the first value.
fn subject(source: &Source, test: Range<usize>) -> String {
    let tokens = source.tokens();
    let head = test.take_while(|&index| tokens.value(index).is_none());
    head.filter(|&index| tokens.is(index, Kind::Word)).map(|index| tokens.text(index)).collect()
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
        let gives_constant = |node: &Node<'_>| constant(source, node.tokens()).is_some();
        let result =
            result.map(|block| final_return(block).filter(gives_constant).unwrap_or(block));
        let skip_else = |tokens: Range<usize>| {
            tokens.start + usize::from(source.tokens().text(tokens.start) == "else")..tokens.end
        };
        return result
            .map(|result| (test.tokens(), skip_else(result.tokens())))
            .into_iter()
            .collect();
    }
    if let Some(choice) = short_circuit(source, node) {
        return vec![choice];
    }
    if OPERATIONS.contains(&kind) {
        let operator = node.operator();
        let whole = node.ancestors().take_while(|outer| OPERATIONS.contains(&outer.kind())).last();
        let is_returned = whole.and_then(Node::parent).is_some_and(|user| {
            matches!(
                user.kind(),
                "return_statement" | "return_expression" | "expression_list" | "block"
            ) || user.is_function()
        });
        let is_clause =
            is_returned && matches!(operator, "==" | "===" | "!=" | "!==" | "in" | "not");
        return is_clause.then(|| (node.tokens(), 0..0)).into_iter().collect();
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
        return children.rchunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect();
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

/// The test and the result in `test and result or otherwise`.
fn short_circuit(source: &Source, node: Node<'_>) -> Option<(Range<usize>, Range<usize>)> {
    if !OPERATIONS.contains(&node.kind()) || !matches!(node.operator(), "and" | "&&") {
        return None;
    }
    let (test, result) = (node.field(&["left"])?, node.field(&["right"])?);
    let user = node.ancestors().find(|outer| outer.kind() != "parenthesized_expression")?;
    let is_computed = matches!(result.operator(), "+" | "-" | "*" | "/");
    let is_value = is_computed || constant(source, result.tokens()).is_some();
    (matches!(user.operator(), "or" | "||") && is_value).then(|| (test.tokens(), result.tokens()))
}

/// The `return` that ends a block, whatever the block does first.
fn final_return(block: Node<'_>) -> Option<Node<'_>> {
    let lasts = std::iter::successors(block.children().last(), |node| node.children().last());
    lasts.take(2).find(|node| {
        node.kind().starts_with("return_")
            && node.parent().is_some_and(|outer| outer.kind() != "if_statement")
    })
}

/// The values that a test requires its input to equal or contain.
fn keys(source: &Source, test: Range<usize>) -> Vec<String> {
    let tokens = source.tokens();
    let is_bound = |index: &usize| {
        let sides = [tokens.previous(*index), tokens.text(index + 1)];
        let is_regex = tokens.is(*index, Kind::Text) && sides == ["/", "/"];
        !is_regex && sides.iter().any(|side| NOT_EQUALITY.contains(side))
    };
    let is_index = |index: &usize| {
        tokens.previous(*index) == "["
            && tokens.text(index + 1) == "]"
            && tokens.is(index.wrapping_sub(2), Kind::Word)
    };
    if test.clone().any(|index| tokens.text(index) == "%") {
        // A remainder stands for a whole class of inputs.
        return Vec::new();
    }
    let mut keys = Vec::from_iter(between_bounds(source, test.clone()));
    let mut start = test.start;
    for end in test.clone().filter(|index| is_bound(index) || is_index(index)).chain([test.end]) {
        keys.extend(source.spelling().values_and_words(source, start..end).0);
        start = end + 1;
    }
    keys.into_iter().filter(|key| !key.contains("{}")).map(unanchored).collect()
}

/// The text that an anchored regular expression spells out.
fn unanchored(key: String) -> String {
    let inner = key.trim_start_matches('^').trim_end_matches('$');
    if inner.len() == key.len() { key } else { inner.replace("\\s", " ").replace('\\', "") }
}

/// The one whole number that passes a test such as `n > 9 && n < 11`.
fn between_bounds(source: &Source, test: Range<usize>) -> Option<String> {
    let tokens = source.tokens();
    let (mut least, mut most) = (None, None);
    for index in test {
        let Some(bound) = tokens.value(index).and_then(|value| value.parse::<u64>().ok()) else {
            continue;
        };
        match (tokens.previous(index), tokens.text(index + 1)) {
            (">", _) | (_, "<") => least = bound.checked_add(1),
            (">=", _) | (_, "<=") => least = Some(bound),
            ("<", _) | (_, ">") => most = bound.checked_sub(1),
            ("<=", _) | (_, ">=") => most = Some(bound),
            _ => {}
        }
    }
    least.filter(|_| least == most).map(|only| only.to_string())
}

/// Without a tree: a line with `if` and a value, and the `return` on it or on the next.
fn in_lines(source: &Source) -> Vec<Branch<'_>> {
    let tokens = source.tokens();
    let branch = |start: usize, function| {
        let line = tokens.line(start);
        let own = tokens.within(source.line_bytes(line));
        let end = tokens.within(source.line_bytes(line + 1)).end.min(start + MAX_TOKENS);
        let mut near = own.start.max(start.saturating_sub(MAX_TOKENS))..end;
        let answer = near.find(|&index| matches!(tokens.text(index), "return" | "echo"))?;
        let (test, result) = if answer < start {
            (start..own.end.min(end), answer..start)
        } else {
            (start..answer, tokens.statement_from(answer))
        };
        let (keys, result) = (keys(source, test.clone()), constant(source, result));
        let group = format!("{function} {}", subject(source, test));
        Some(Branch {
            line,
            function,
            keys,
            result,
            form: Form::Test,
            is_key_named: false,
            is_measure: false,
            group,
        })
    };
    let (mut branches, mut function) = (Vec::new(), "");
    for index in tokens.indices().filter(|&index| tokens.is(index, Kind::Word)) {
        let opens_body =
            tokens.closer(index + 1).is_some_and(|closer| tokens.text(closer + 1) == "{");
        match tokens.text(index) {
            "if" | "elif" | "elsif" => branches.extend(branch(index, function)),
            "for" | "while" | "switch" | "catch" => {}
            name if opens_body
                || matches!(
                    tokens.previous(index),
                    "def" | "fun" | "func" | "sub" | "function"
                ) =>
            {
                function = name
            }
            _ => {}
        }
    }
    branches
}
