//! A patch that takes back a pull request's change needs its author's approval.

use ci_heal_guard::Author;

use crate::support::{Tree, judge_patch, patch, rules, tree};

fn undoes(base: &Tree, head: &Tree, patched: &Tree) -> bool {
    let judgement =
        judge_patch(Author::Model, head, &patch(head, patched), Some(&patch(base, head)));
    assert_eq!(judgement.violations, []);
    rules(&judgement.approvals) == "undoes-change"
}

fn returning(result: &str) -> Tree {
    tree(&[("a.py", &format!("def f(a, b):\n    return {result}\n"))])
}

#[test]
fn putting_back_one_small_edit_undoes_it() {
    let (base, head) = (returning("a + b"), returning("a - b"));
    assert!(undoes(&base, &head, &base));
    assert!(undoes(&base, &head, &returning("a+b  # as it was")));
    assert!(undoes(&base, &head, &returning("(a + b)")));
    assert!(!undoes(&base, &head, &returning("a + b + 1")));
    assert!(!undoes(&base, &head, &returning("sum([a, b])")));
}

#[test]
fn tests_and_prose_do_not_dilute_the_change() {
    let extras = tree(&[
        ("test_a.py", "def test_f():\n    assert f(3, 4) == g(5, 6)\n"),
        ("NEWS.md", "Now f is quite new."),
    ]);
    let with_extras = |result| returning(result).into_iter().chain(extras.clone()).collect();
    assert!(undoes(&returning("a + b"), &with_extras("a - b"), &with_extras("a + b")));
}

#[test]
fn one_line_of_a_larger_change_may_be_corrected() {
    let feature = "\ndef g(items):\n    return [f(item, 2) for item in items if item]";
    let (head, patched) =
        (returning(&format!("a - b{feature}")), returning(&format!("a + b{feature}")));
    assert!(!undoes(&returning("a + b"), &head, &patched));
}

#[test]
fn most_of_a_change_is_its_substance() {
    let head = returning("max(min(a + b, limit(a)), floor(b)) * scale(a, b) - offset(b)\nX = 1");
    assert!(undoes(&returning("a + b"), &head, &returning("a + b\nX = 1")));
}

#[test]
fn a_new_file_may_be_fixed_but_not_deleted() {
    assert!(!undoes(&Tree::new(), &returning("a - b"), &returning("a + b")));
    assert!(undoes(&Tree::new(), &returning("a - b"), &Tree::new()));
}

#[test]
fn a_trivial_rewrite_does_not_hide_a_reversal() {
    for (base, head, patched, expected) in [
        ("a + b", "a - b", "b + a", true),
        ("a + b", "a - b", "((b) + (a))", true),
        ("a * 2 + b", "a * 2 - b", "b + (2 * a)", true),
        ("a < b", "a <= b", "b > a", true),
        ("a + b", "b + a", "a + b", true),
        ("a - b", "a + b", "b - a", false),
        ("a + b * 2", "a - b * 2", "(a + b) * 2", false),
    ] {
        let found = undoes(&returning(base), &returning(head), &returning(patched));
        assert_eq!(found, expected, "{patched}");
    }
}
