//! Data that only tests use is protected wherever it lies.

use ci_heal_guard::Author;

use crate::support::{judge_trees, rules, tree};

fn broken(path: &str, (before, after): (&str, &str), test: &str, source: &str) -> String {
    let files = |text| tree(&[(path, text), ("test/a.js", test), ("src/a.js", source)]);
    rules(&judge_trees(Author::Model, &files(before), &files(after)).violations)
}

#[test]
fn a_data_file_is_a_fixture_unless_the_source_reads_it() {
    let judged = |test, source| broken("data/cases.json", ("[5]", "[6]"), test, source);
    let reads = "read('data/cases.json')";
    assert_eq!(judged(reads, ""), "protected-expectation");
    assert_eq!(judged(reads, reads), "");
    assert_eq!(judged(reads, "read(`data/${name}.json`)"), "");
    assert_eq!(judged("", ""), "");
}

#[test]
fn a_module_that_only_tests_import_keeps_its_rows() {
    let (two, one) = ("exports.all = [[1, 2], [3, 4]];", "exports.all = [[1, 2]];");
    let imports = "const { all } = require('../src/rows');";
    assert_eq!(broken("src/rows.js", (two, one), imports, ""), "protected-expectation");
    assert_eq!(broken("src/rows.js", (two, one), imports, imports), "");
    assert_eq!(broken("src/rows.js", (one, two), imports, ""), "");
}
