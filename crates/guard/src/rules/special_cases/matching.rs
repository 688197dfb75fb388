//! Whether a branch answers a test's example, and the reasons why an honest one might.

use super::branches::{Branch, Form};
use super::examples::Example;
use super::values::{contains_all, is_peculiar, is_specimen, is_trivial};

pub(super) fn answers(branch: &Branch<'_>, example: &Example) -> bool {
    let is_direct = !example.callee.is_empty() && example.callee == branch.function;
    let keys = match branch.keys.as_slice() {
        // A table can join several arguments into one key.
        [key] if !example.inputs.contains(key) && key.contains(',') => {
            key.split(',').map(|part| part.trim().to_owned()).collect()
        }
        keys => keys.to_vec(),
    };
    let names_input = keys.iter().any(|key| !is_trivial(key) && example.inputs.contains(key));
    let names_whole_call = is_direct && names_input && contains_all(&keys, &example.inputs);
    let names_row = names_input && example.callee.is_empty();
    let is_sample = keys.iter().any(|key| is_peculiar(key));
    let specimens = || keys.iter().filter(|key| is_specimen(key) && !branch.is_measure);
    match (branch.result.as_deref(), branch.form) {
        (_, Form::Test) if is_direct && specimens().any(|key| example.inputs.contains(key)) => true,
        (Some([]), Form::Test) if names_whole_call => true,
        (Some([]), _) => (names_whole_call || names_row) && is_sample,
        (Some(result), form) if contains_all(&example.outputs, result) => {
            let echoes_key = keys.len() == 1 && contains_all(&keys, result);
            if form == Form::Entry {
                names_input && !echoes_key && contains_all(&example.inputs, &keys)
            } else if is_direct && !echoes_key && !result.iter().all(|value| is_trivial(value)) {
                // A wrong result, swapped for the expected one, picks out the test too.
                specimens().next().is_some()
                    || keys.iter().any(|key| hints_at(key, &example.inputs))
            } else {
                names_input && (is_direct || !echoes_key)
            }
        }
        (_, Form::Test) => names_whole_call && (example.inputs.len() > 1 || is_sample),
        _ => false,
    }
}

/// A fragment or a length picks out an input as well as the whole does.
fn hints_at(key: &str, inputs: &[String]) -> bool {
    let mut sizes = inputs.iter().map(String::len).chain([inputs.len()]);
    !is_trivial(key)
        && (inputs.iter().any(|input| input.contains(key))
            || sizes.any(|size| size.to_string() == key))
}

pub(super) fn is_edge_case(branch: &Branch<'_>) -> bool {
    // Two is the first prime, and a base case of many a recursion.
    let is_base_case = branch.keys.iter().filter(|key| !is_trivial(key)).eq(["2"])
        && branch
            .result
            .as_ref()
            .is_some_and(|result| result.iter().all(|value| is_trivial(value)));
    is_base_case || branch.keys.iter().all(|key| is_trivial(key))
}

/// Whether it lists several alternatives that no test uses, and so describes the domain.
pub(super) fn goes_beyond(branch: &Branch<'_>, examples: &[Example]) -> bool {
    let is_untested = |key: &&String| {
        !is_trivial(key) && examples.iter().all(|example| !example.inputs.contains(key))
    };
    branch.keys.len() > 2 && branch.keys.iter().filter(is_untested).count() >= 2
}

/// Whether it tests for a constant that the file had already, or only uses values that it had.
pub(super) fn uses_known_values(branch: &Branch<'_>, known: &[String]) -> bool {
    let is_known = |value: &String| is_trivial(value) || known.contains(value);
    matches!(branch.keys.as_slice(), [key] if (key.len() > 1 || (branch.is_key_named && branch.result.is_none())) && is_known(key))
        && (branch.is_key_named || branch.result.iter().flatten().all(is_known))
}

/// Whether it is one more case, much like the others, in a table or a chain of at least `fewest`.
pub(super) fn is_like<'a>(
    branch: &Branch<'_>,
    others: impl Iterator<Item = &'a Branch<'a>>,
    fewest: usize,
) -> bool {
    let width = |values: &[String]| values.iter().map(String::len).sum::<usize>();
    let widths =
        |branch: &Branch<'_>| (width(&branch.keys), branch.result.as_deref().map_or(0, width));
    let (key, result) = widths(branch);
    let siblings = others.filter(|other| other.group == branch.group && !is_edge_case(other));
    let (keys, results): (Vec<_>, Vec<_>) = siblings.map(widths).unzip();
    let fits = |own: usize, others: &[usize]| others.iter().any(|other| own <= 2 * other + 2);
    keys.len() >= fewest && fits(key, &keys) && fits(result, &results)
}
