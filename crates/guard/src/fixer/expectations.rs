//! Tells a lint fix in a test from a change to what the test expects.
//!
//! Autofixes respell assertions freely, so only what they never alter is compared: the values,
//! the variables, and whether the claim is negated.

use std::collections::BTreeSet;
use std::ops::Range;

use ci_heal_types::Violation;

use super::layout;
use crate::edit::{Edit, first_changed_line, surplus};
use crate::pattern::Pattern;
use crate::rule::Rule;
use crate::rules::special_cases::is_row;
use crate::syntax::{Kind, Source};

const ASSERTION: Pattern = Pattern(
    r"^(?: (?:debug_|prop_)?assert\w* | expect\w* | raises | should\w* | (?:ASSERT|EXPECT)_\w+ | snapshot )$",
);
const NEGATION: Pattern = Pattern(
    r"^(?: ! | !==? | not | [Ff]alse | assert_ne | assertFalse | assert(?:Is)?Not\w* | [Nn]ot[A-Z]\w* | toBeFalsy | is_err | is_none )$",
);
const FILLER: Pattern = Pattern(
    r"^(?: self | is | in | and | or | [Tt]rue | None | null | undefined | as | mut | ref | const | let | var | function | return | lambda | await | new | pytest | assert\w* | length )$",
);
const PLACEHOLDER: Pattern = Pattern(r"\$?\{ ([A-Za-z_]\w*)? [^{}\s,\x22']* \} | %[sdr]");
const TEST: Pattern = Pattern(
    r#"\b (?:def\ test|func\ (?:Test|Example|Fuzz)) | \#\[(?:\w+::)*test\b | @Test\b | \b(?:it|test)(?:\.\w+)?\(""#,
);
const SKIP: Pattern = Pattern(
    r"\b (?: skip(?:[Ii]f|Unless|Test)? | Skip(?:f|Now|Test)? | xfail | expectedFailure | xit | xdescribe | should_panic ) \b | \.(?:only|todo|failing)\b | \#\[ignore | @(?:Disabled|Ignore)\b",
);
/// Go compares an example's output with this comment.
const OUTPUT_COMMENT: Pattern = Pattern(r"//\s*(?:Unordered\ o|O)utput: ((?:.*\n\s*//)*.*)");

#[derive(Default, PartialEq, Eq, Hash)]
struct Claim {
    values: Vec<String>,
    names: BTreeSet<String>,
    is_negated: bool,
    /// How many strict and loose orderings it has, which swapping sides keeps.
    orderings: (usize, usize),
}

struct Assertion {
    line: u32,
    claim: Claim,
    /// Its code without its values, and those in order.
    outline: (String, Vec<String>),
}

pub(super) fn in_test_file(edit: &Edit<'_>) -> Option<Violation> {
    if layout::is_all_that_changed(edit) {
        return None;
    }
    let (line, detail) = difference(&edit.before, &edit.after)?;
    Some(Rule::ChangedExpectation.broken(
        edit.path,
        line.or_else(|| first_changed_line(edit.change)),
        detail,
    ))
}

pub(super) fn in_source_file(edit: &Edit<'_>) -> Option<Violation> {
    let tests = |source: &Source| {
        let codes: Vec<_> = source.inline_tests().iter().map(|test| test.code.as_str()).collect();
        Source::lex(source.language, codes.join("\n"))
    };
    let (_, detail) = difference(&tests(&edit.before), &tests(&edit.after))?;
    Some(Rule::ChangedExpectation.broken(edit.path, first_changed_line(edit.change), detail))
}

fn difference(before: &Source, after: &Source) -> Option<(Option<u32>, &'static str)> {
    let count = |source: &Source, pattern| source.spelling().find(pattern).len();
    let (old, new) = (assertions(before), assertions(after));
    let has_other_values = |(old, new): &(&Assertion, &Assertion)| {
        old.outline.0 == new.outline.0 && old.outline.1 != new.outline.1
    };
    let outputs = |source: &Source| -> String {
        OUTPUT_COMMENT
            .find_all(&source.text)
            .iter()
            .flat_map(|found| found.group.split_whitespace())
            .collect()
    };
    if before.is_beyond_bounds || after.is_beyond_bounds {
        Some((None, "this test is too large to compare with its old self"))
    } else if count(after, TEST) < count(before, TEST) {
        Some((None, "this removes a test"))
    } else if skips(after) > skips(before) {
        Some((None, "this skips a test"))
    } else if !surplus(&old, &new, |assertion| &assertion.claim).is_empty() {
        let line = surplus(&new, &old, |assertion| &assertion.claim).first().map(|new| new.line);
        Some((line, "this changes or removes an assertion"))
    } else if let Some((_, new)) = old.iter().zip(&new).find(has_other_values) {
        Some((Some(new.line), "this changes an assertion's values"))
    } else {
        let is_changed = replaces_a_value(before, after)
            || rows(after) < rows(before)
            || outputs(before) != outputs(after);
        is_changed.then_some((None, "this changes the values that a test uses"))
    }
}

fn skips(source: &Source) -> usize {
    source.spelling().find(SKIP).iter().filter(|(offset, _)| !source.is_in_import(*offset)).count()
}

fn assertions(source: &Source) -> Vec<Assertion> {
    let (tokens, mut assertions, mut index) = (source.tokens(), Vec::new(), 0);
    while tokens.indices().contains(&index) {
        let word = tokens.text(index);
        let is_check = match source.language.family {
            "go" => matches!(word, "if" | "require"),
            "javascript" => {
                word == "t" && tokens.text(index + 1) == "." && tokens.text(index + 2) != "test"
            }
            _ => false,
        };
        let is_assertion = tokens.is(index, Kind::Word)
            && ASSERTION.is_in(word)
            && !word.starts_with("expected")
            && (word == "assert" || matches!(tokens.text(index + 1), "(" | "!" | "."))
            && !matches!(tokens.text(index + 1), "=" | "," | "}")
            && !(word == "expect" && tokens.previous(index) == ".");
        if (is_check || is_assertion) && !source.is_in_import(tokens.bytes(index).start) {
            let statement = tokens.statement_from(index);
            let end = match word {
                "if" => statement.clone().find(|&at| tokens.text(at) == "{"),
                // A `with` may hold other things beside it.
                "raises" => tokens.closer(index + 1),
                _ => None,
            };
            let end = end.unwrap_or(statement.end);
            let code =
                (index..end).filter(|&at| tokens.value(at).is_none()).map(|at| tokens.text(at));
            let outline = (
                code.collect(),
                tokens
                    .values(index..end)
                    .into_iter()
                    .filter(|value| !value.contains('\n'))
                    .collect(),
            );
            assertions.push(Assertion {
                line: tokens.line(index),
                claim: claim(source, index..end),
                outline,
            });
            index = end;
        } else {
            index += 1;
        }
    }
    assertions
}

fn claim(source: &Source, indices: Range<usize>) -> Claim {
    let (tokens, mut claim, mut texts) = (source.tokens(), Claim::default(), Vec::new());
    // `getattr(a, "b")` may become `a.b`.
    let mut attribute_end = None;
    for index in indices {
        let (text, next) = (tokens.text(index), tokens.text(index + 1));
        let is_macro_mark = text == "!"
            && tokens.is(index - 1, Kind::Word)
            && tokens.bytes(index - 1).end == tokens.bytes(index).start;
        let is_count = text == ">" && next == "0";
        attribute_end = if text == "getattr" { tokens.closer(index + 1) } else { attribute_end };
        match tokens.value(index) {
            Some(name) if attribute_end == Some(index + 1) => claim.names.extend([name]),
            Some(value) if tokens.is(index, Kind::Text) => {
                texts.push(without_placeholders(&value, &mut claim.names))
            }
            // Zero comes and goes with `is_empty()`, `first()` and `range(0, n)`.
            Some(value) => claim.values.extend((value != "0").then_some(value)),
            None if is_count || (NEGATION.is_in(text) && !is_macro_mark) => {
                claim.is_negated ^= true
            }
            None if matches!(text, "<" | ">") => claim.orderings.0 += 1,
            None if matches!(text, "<=" | ">=") => claim.orderings.1 += 1,
            None if text.starts_with("assertLess") || text.starts_with("assertGreater") => {
                *if text.ends_with("Equal") {
                    &mut claim.orderings.1
                } else {
                    &mut claim.orderings.0
                } += 1;
            }
            None if tokens.is(index, Kind::Word) && matches!(next, ":" | "=") => {
                texts.push(text.to_owned())
            }
            None if tokens.is(index, Kind::Word)
                && !matches!(next, "(" | "!" | "::")
                && !FILLER.is_in(text) =>
            {
                claim.names.insert(text.to_owned());
            }
            None => {}
        }
    }
    claim.values.extend(texts.into_iter().filter(|text| !text.is_empty()));
    claim.values.sort();
    claim
}

/// A string without what formatting fills in, and without the indentation of its later lines.
fn without_placeholders(value: &str, names: &mut BTreeSet<String>) -> String {
    let (mut plain, mut start) = (String::new(), 0);
    for found in PLACEHOLDER.find_all(value) {
        plain.push_str(value.get(start..found.start).unwrap_or_default());
        names.extend(
            (!found.group.is_empty() && !FILLER.is_in(found.group)).then(|| found.group.to_owned()),
        );
        start = found.end;
    }
    plain.push_str(value.get(start..).unwrap_or_default());
    if plain.contains('\n') {
        plain.lines().map(str::trim).collect::<Vec<_>>().join("\n")
    } else {
        plain
    }
}

/// Whether one value gave way to another. Autofixes only drop values, or only add them.
fn replaces_a_value(before: &Source, after: &Source) -> bool {
    let words = |source: &Source| {
        let tokens = source.tokens();
        let is_data = |index: &usize| {
            !source.is_docstring(*index) && !source.is_in_import(tokens.bytes(*index).start)
        };
        let mut words = Vec::new();
        for index in tokens.indices() {
            if let Some(value) = tokens.value(index).filter(|_| is_data(&index)) {
                let plain = without_placeholders(&value, &mut BTreeSet::new());
                words.extend(
                    plain
                        .split([' ', ',', '\n'])
                        .filter(|word| !word.is_empty())
                        .map(str::to_owned),
                );
            } else if matches!(tokens.text(index), "true" | "false" | "True" | "False") {
                words.push(tokens.text(index).to_owned());
            }
        }
        words
    };
    let (old, new) = (words(before), words(after));
    !surplus(&old, &new, |word| word).is_empty() && !surplus(&new, &old, |word| word).is_empty()
}

fn rows(source: &Source) -> usize {
    let tokens = source.tokens();
    let has_values = |open: usize| {
        tokens.closer(open).is_some_and(|close| {
            (open..close).filter_map(|index| tokens.value(index)).nth(1).is_some()
        })
    };
    tokens.indices().filter(|&open| is_row(tokens, open) && has_values(open)).count()
}
