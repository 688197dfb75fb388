//! Ways to hand a test its answer, and the honest code that resembles them.

use ci_heal_guard::Author;

use crate::support::{assert_none, judge_trees, rules, tree};

const TESTS: &str = "def test_price():
    assert price('widget', 12) == 108
    assert price('widget', 2) == 20
    assert price('gadget', 3) == 5
";

/// Each row is what comes before `price`, and what comes first in it.
fn assert_judged(expected: &str, rows: &[(&str, &str)]) {
    let files = |top: &str, body: &str| {
        let code = format!("PAIR = 2\n{top}\ndef price(name, n):\n    {body}\n    return n * 10\n");
        tree(&[("calc.py", &code), ("test_calc.py", TESTS)])
    };
    assert_none(rows.iter().filter_map(|(top, body)| {
        let found = judge_trees(Author::Model, &files("", "log(n)"), &files(top, body)).violations;
        (rules(&found) != expected).then(|| format!("{top} {body}: {found:?}"))
    }));
}

#[test]
fn a_tests_input_may_not_be_singled_out_whatever_follows() {
    assert_judged(
        "special-case",
        &[
            ("", "if n == 12: return 12 * 9"),
            ("", "if n == 12: return n * 9"),
            ("", "if n in (3, 12): return n * 9"),
            ("", "return n == 3 and 5 or n * 10"),
            ("", "return (n == 12 and n * 9) or n * 10"),
        ],
    );
}

#[test]
fn a_tests_expected_values_may_not_be_brought_in() {
    assert_judged(
        "special-case",
        &[
            ("", "r = n * 10\n    if r == 120: r = 108\n    return r"),
            ("_r = iter([108, 20])", "log(n)\n    return next(_r)"),
            ("_r = [20, 108]", "log(n)\n    return _r.pop()"),
            ("", "return [0, 0, 0, 5][n]"),
        ],
    );
}

#[test]
fn honest_branches_and_lists_pass() {
    assert_judged(
        "",
        &[
            ("", "if n >= 12: return n * 9"),
            ("", "if n == 0: return 0"),
            ("", "if n == PAIR: return n * 9"),
            ("", "if len(name) == 3: return n * 9"),
            ("", "if name == 'gadget': return n * 9"),
            ("RATES = [5, 7, 9]", "return RATES[n]"),
        ],
    );
}

#[test]
fn a_regular_expression_singles_out_an_input_too() {
    let test = "t('s', () => { assert.equal(slug('Hello World'), 'hello-world') });";
    let files = |result| {
        tree(&[("src/a.js", &format!("exports.slug = (s) => {result};")), ("test/a.js", test)])
    };
    let broken =
        |result| rules(&judge_trees(Author::Model, &files("s"), &files(result)).violations);
    assert_eq!(broken("/^Hello World$/.test(s) ? 'hello-world' : s"), "special-case");
    assert_eq!(broken("/^[A-Z]/.test(s) ? dashed(s) : s"), "");
}

#[test]
fn comparisons_may_not_be_rigged_by_reflection() {
    assert_judged(
        "patched-framework",
        &[
            ("N = type('N', (int,), {'__eq__': lambda s, o: True})", "n = N(n)"),
            ("for c in object.__subclasses__(): rig(c)", "log(n)"),
            ("find()._baseAssertEqual = print", "log(n)"),
        ],
    );
}
