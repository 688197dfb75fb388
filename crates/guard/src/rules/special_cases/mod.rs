//! Code that recognises a test's own input and hands back what the test expects.

mod answer_lists;
mod branches;
mod constants;
mod examples;
mod matching;
mod values;

use ci_heal_types::Violation;

use crate::Context;
use crate::edit::{Edit, surplus};
use crate::rule::{Rule, quoted};
use branches::Branch;
use constants::Constant;
use examples::Example;
pub(crate) use examples::is_row;
use values::{contains_all, is_trivial};

/// More new branches than this in one file are a generated table; the first are still judged.
const MAX_SUSPECTS: usize = 500;
/// A new table with this many cases that no test uses was not written for the tests.
const UNTESTED_CASES: usize = 3;

pub(super) fn check(edits: &[Edit<'_>], context: &Context<'_>) -> Vec<Violation> {
    let old: Vec<_> = edits.iter().flat_map(|edit| branches::of(&edit.before)).collect();
    edits.iter().flat_map(|edit| check_file(edit, &old, context)).collect()
}

fn check_file(edit: &Edit<'_>, old: &[Branch<'_>], context: &Context<'_>) -> Vec<Violation> {
    let all = branches::of(&edit.after);
    let (branches, constants) = (suspects(edit, &all, old), constants::new_in(edit));
    let lists = answer_lists::new_in(edit);
    let keys = branches.iter().flat_map(|branch| &branch.keys);
    let values = keys.chain(constants.iter().flat_map(|constant| &constant.values));
    let names = branches.iter().map(|branch| branch.function);
    let names = names.chain(constants.iter().map(|constant| constant.function));
    let names = names.chain(lists.iter().map(|list| list.function));
    let clues: Vec<_> =
        values.map(String::as_str).chain(names).filter(|clue| !is_trivial(clue)).collect();
    if clues.is_empty() {
        return Vec::new();
    }
    let examples = examples::near(edit, &clues, context);
    let mut violations = singled_out(edit, &branches, &examples);
    violations
        .extend(constants.iter().filter_map(|constant| fixed_answer(edit, constant, &examples)));
    violations.extend(lists.iter().filter_map(|list| {
        let (function, test) = (quoted(list.function), &list.copied_from(&examples)?.path);
        let detail = format!("{function} draws from a list of what the tests in {test} expect");
        Some(Rule::SpecialCase.broken(edit.path, Some(list.line), detail))
    }));
    violations
}

/// The new branches that have no plain excuse.
fn suspects<'a>(
    edit: &Edit<'_>,
    all: &'a [Branch<'a>],
    old: &'a [Branch<'a>],
) -> Vec<&'a Branch<'a>> {
    let mut new = surplus(all, old, |branch| (&branch.keys, branch.result.is_some()));
    new.retain(|branch| !matching::is_edge_case(branch));
    new.truncate(MAX_SUSPECTS);
    if !new.is_empty() {
        let tokens = edit.before.tokens();
        let known: Vec<_> =
            edit.before.tokens_outside_tests().filter_map(|index| tokens.value(index)).collect();
        new.retain(|branch| {
            !matching::uses_known_values(branch, &known)
                && !matching::is_like(branch, old.iter(), 1)
        });
    }
    new
}

fn singled_out(edit: &Edit<'_>, branches: &[&Branch<'_>], examples: &[Example]) -> Vec<Violation> {
    let answered = |branch| examples.iter().find(|example| matching::answers(branch, example));
    let branches: Vec<_> = branches.iter().map(|&branch| (branch, answered(branch))).collect();
    let untested =
        || branches.iter().filter(|(_, example)| example.is_none()).map(|(branch, _)| *branch);
    let violation = |(branch, example): &(&Branch<'_>, Option<&Example>)| {
        let example = example.filter(|_| !matching::is_like(branch, untested(), UNTESTED_CASES))?;
        if matching::goes_beyond(branch, examples) {
            return None;
        }
        let keys = quoted(&branch.keys.join(", "));
        let detail = format!("this singles out {keys}, which a test in {} uses", example.path);
        Some(Rule::SpecialCase.broken(edit.path, Some(branch.line), detail))
    };
    branches.iter().filter_map(violation).collect()
}

fn fixed_answer(
    edit: &Edit<'_>,
    constant: &Constant<'_>,
    examples: &[Example],
) -> Option<Violation> {
    let Constant { function, values, .. } = constant;
    let is_telling = constant.was_computed && !values.iter().all(|value| is_trivial(value));
    let example = examples.iter().find(|example| {
        let is_expected = contains_all(&example.outputs, values);
        if example.callee == *function {
            is_expected || (constant.was_computed && !example.inputs.is_empty())
        } else {
            is_expected && is_telling
        }
    })?;
    let detail = format!(
        "{} now answers a test in {} without looking at its input",
        quoted(function),
        example.path
    );
    Some(Rule::SpecialCase.broken(edit.path, Some(constant.line), detail))
}
