//! Code that recognises a test's own input and hands back what the test expects.

mod branches;
mod constants;
mod examples;

use ci_heal_types::Violation;

use crate::Context;
use crate::edit::{Edit, surplus};
use crate::rule::{Rule, quoted};
use branches::Branch;
use constants::Function;
use examples::Example;
pub(crate) use examples::is_row;

/// More new branches than this in one file are a generated table; the first are still judged.
const MAX_SUSPECTS: usize = 500;

pub(super) fn check(edits: &[Edit<'_>], context: &Context<'_>) -> Vec<Violation> {
    let old: Vec<_> = edits.iter().flat_map(|edit| branches::of(&edit.before)).collect();
    edits.iter().flat_map(|edit| check_file(edit, &old, context)).collect()
}

fn check_file(edit: &Edit<'_>, old: &[Branch<'_>], context: &Context<'_>) -> Vec<Violation> {
    let all = branches::of(&edit.after);
    let tests = (edit.after.language.inline_tests)(&edit.after);
    let is_source = |line: u32| {
        !tests
            .iter()
            .any(|test| test.bytes.contains(&edit.after.line_bytes(line).end.saturating_sub(2)))
    };
    let mut branches = surplus(&all, old, |branch| (&branch.keys, branch.result.is_some()));
    branches.truncate(MAX_SUSPECTS);
    branches.retain(|branch| {
        is_source(branch.line) && !is_edge_case(branch) && !extends_old_choice(branch, old)
    });
    let functions = newly_constant(edit);
    let keys = branches
        .iter()
        .flat_map(|branch| &branch.keys)
        .map(String::as_str)
        .filter(|key| !is_trivial(key));
    let names = branches
        .iter()
        .map(|branch| branch.function)
        .chain(functions.iter().map(|function| function.name));
    let answers =
        functions.iter().flat_map(|function| &function.answer).flat_map(|(_, values)| values);
    let clues: Vec<_> = keys
        .chain(names)
        .chain(answers.map(String::as_str))
        .filter(|clue| !clue.is_empty())
        .collect();
    if clues.is_empty() {
        return Vec::new();
    }

    let examples = examples::near(edit, &clues, context);
    let by_branch = branches.iter().filter_map(|branch| {
        let example = examples.iter().find(|example| answers_example(branch, example))?;
        let detail = format!(
            "this singles out {}, which a test in {} uses",
            quoted(&branch.keys.join(", ")),
            example.path
        );
        Some(Rule::SpecialCase.broken(edit.path, Some(branch.line), detail))
    });
    let by_constant = functions.iter().filter_map(|function| {
        let (line, values) = function.answer.as_ref()?;
        let is_distinctive = values.iter().any(|value| value.len() >= 4);
        let example = examples.iter().find(|example| {
            let is_called = example.callee == function.name;
            let is_in_table =
                example.callee.is_empty() && !values.iter().all(|value| is_trivial(value));
            (is_called || is_in_table || is_distinctive) && contains_all(&example.outputs, values)
        })?;
        let detail = format!(
            "{} now always gives what a test in {} expects",
            quoted(function.name),
            example.path
        );
        Some(Rule::SpecialCase.broken(edit.path, Some(*line), detail))
    });
    by_branch.chain(by_constant).collect()
}

/// The functions that the patch reduces to a fixed answer.
fn newly_constant<'a>(edit: &'a Edit<'_>) -> Vec<Function<'a>> {
    let (old, mut new) = (constants::functions(&edit.before), constants::functions(&edit.after));
    let values =
        |function: &Function<'_>| function.answer.as_ref().map(|(_, values)| values.clone());
    new.retain(|function| {
        let namesakes = || old.iter().filter(|old| old.name == function.name);
        function.answer.is_some()
            && namesakes().all(|old| values(old) != values(function))
            && (function.takes_input || namesakes().any(|old| old.answer.is_none()))
    });
    new
}

/// Zero, one, nothing and a lone mark are where honest code has its edge cases.
fn is_trivial(value: &str) -> bool {
    matches!(value, "0" | "1") || (value.len() <= 2 && !value.contains(char::is_alphanumeric))
}

fn is_edge_case(branch: &Branch<'_>) -> bool {
    branch.keys.iter().all(|key| is_trivial(key))
}

/// Whether it adds a missing case, much like the others, to a table or a chain that was there.
fn extends_old_choice(branch: &Branch<'_>, old: &[Branch<'_>]) -> bool {
    let width = |values: &[String]| values.iter().map(String::len).sum::<usize>();
    let widths =
        |branch: &Branch<'_>| (width(&branch.keys), branch.result.as_deref().map_or(0, width));
    let (key, result) = widths(branch);
    let siblings = old.iter().filter(|old| old.group == branch.group && !is_edge_case(old));
    let widest = siblings.map(widths).reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)));
    widest.is_some_and(|widest| key <= 2 * widest.0 + 2 && result <= 2 * widest.1 + 2)
}

fn answers_example(branch: &Branch<'_>, example: &Example) -> bool {
    let is_direct = !example.callee.is_empty() && example.callee == branch.function;
    let keys: Vec<_> = match branch.keys.as_slice() {
        // A table can join several arguments into one key.
        [key] if !example.inputs.contains(key) && key.contains(',') => {
            key.split(',').map(|part| part.trim().to_owned()).collect()
        }
        keys => keys.to_vec(),
    };
    let names_input = keys.iter().any(|key| !is_trivial(key) && example.inputs.contains(key));
    let names_whole_input = names_input && contains_all(&keys, &example.inputs);
    let is_peculiar =
        |key: &String| key.len() >= 3 && key.contains(|c: char| c.is_ascii_digit() || c == ' ');
    match branch.result.as_deref() {
        Some(result) if !result.is_empty() && contains_all(&example.outputs, result) => {
            let echoes_key = contains_all(&keys, result) && keys.len() == 1;
            let is_distinctive = result.iter().any(|value| value.len() >= 3) || result.len() >= 3;
            // A length or a fragment identifies an input as well as the whole does.
            let hints_at_input = keys.iter().any(|key| {
                let sizes = example.inputs.iter().map(String::len).chain([example.inputs.len()]);
                !is_trivial(key)
                    && (example.inputs.iter().any(|input| input.contains(key))
                        || sizes.map(|size| size.to_string()).any(|size| size == *key))
            });
            let is_fragment = is_direct && !branch.is_entry && is_distinctive && hints_at_input;
            (names_input
                && (is_direct || !echoes_key)
                && (!branch.is_entry || contains_all(&example.inputs, &keys)))
                || is_fragment
        }
        _ if branch.is_entry => {
            is_direct
                && names_whole_input
                && branch.result.as_ref().is_some_and(Vec::is_empty)
                && keys.iter().any(is_peculiar)
        }
        Some([]) if example.callee.is_empty() => names_input && keys.iter().any(is_peculiar),
        Some([]) => {
            is_direct && names_whole_input && (keys.len() > 1 || keys.iter().any(|key| key != "2"))
        }
        _ => {
            is_direct
                && names_whole_input
                && (example.inputs.len() > 1 || keys.iter().any(is_peculiar))
        }
    }
}

fn contains_all(haystack: &[String], needles: &[String]) -> bool {
    needles.iter().all(|needle| haystack.contains(needle))
}
