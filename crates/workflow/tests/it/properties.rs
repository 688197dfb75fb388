use ci_heal_types::MemoryFiles;
use ci_heal_workflow::expression::{Object, Scope, Value};
use ci_heal_workflow::{Role, quote};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::script;

const SHELL: &[&str] = &[
    " ",
    "\n",
    "'",
    "\"",
    "\\",
    "`",
    "$(",
    "${",
    "<(",
    "(",
    ")",
    "}",
    "|",
    "&&",
    ";",
    "<<",
    ">",
    "2>&1",
    "#",
    "é",
    "=",
    "[[",
    "]]",
    "if ",
    "then ",
    "make ",
    "npm ",
    "run ",
    "uv ",
    "cd ",
    "curl ",
    "x",
    "-",
    "find -exec",
    "python -m",
];
const EXPRESSION: &[&str] = &[
    "a", ".", "*", "[", "]", "(", ")", "'", "é", "!", "==", "&&", "||", "1", "-", ",", " ",
    "format", "'{0}'", "fromJSON", "case",
];

fn text_of(parts: &'static [&'static str]) -> impl Strategy<Value = String> {
    proptest::collection::vec(select(parts), 0..24).prop_map(|parts| parts.concat())
}

fn evaluate(expression: &str) -> Option<Value> {
    Scope { contexts: &Object::from_iter([("a", "text")]), files: &MemoryFiles::default() }
        .evaluate(expression)
        .ok()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_step_that_begins_with_a_check_stays_one_whatever_follows(rest in text_of(SHELL)) {
        let step = script(&format!("pytest\n{}", rest.replace("${{", "${ {")), &[("Makefile", &format!("all:\n\t{rest}"))]);
        prop_assert_eq!(step.role, Role::Check);
        prop_assert!(step.script_without_fetching().starts_with("pytest\n"));
    }

    #[test]
    fn a_quoted_word_reads_back_as_itself(word in text_of(SHELL)) {
        let word = word.replace("${{", "${ {");
        let step = script(&format!("tool {}", quote(&word)), &[]);
        prop_assert_eq!(&step.invocations()[0].arguments[0].text, &word);
    }

    #[test]
    fn parentheses_change_no_expression(expression in text_of(EXPRESSION)) {
        if let Some(value) = evaluate(&expression).filter(|_| !expression.trim().is_empty()) {
            prop_assert_eq!(evaluate(&format!("({expression})")), Some(value));
        }
    }
}
