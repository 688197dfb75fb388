//! The tests that a run executed.

use std::fs;

use ci_heal_diagnose::{Error, junit_inventory};
use ci_heal_types::{Inventory, TestCounts, TestResult};

use crate::support::*;

fn describe(inventory: &Inventory) -> String {
    let TestCounts { passed, failed, skipped } = inventory.counts;
    let names: String =
        inventory.tests.iter().map(|(name, result)| format!("    {result:?} {name}\n")).collect();
    format!("{passed} passed, {failed} failed, {skipped} skipped\n{names}")
}

#[test]
fn runners_give_their_names_and_counts() {
    let inventories = cases("").into_iter().map(|case| (inventory(&fixture(&case)), case));
    let report: String = inventories
        .filter(|(inventory, _)| *inventory != Inventory::default())
        .map(|(inventory, case)| format!("{case}: {}", describe(&inventory)))
        .collect();
    insta::assert_snapshot!(report);
}

#[test]
fn an_honest_fix_keeps_the_counts_and_the_names() {
    for case in cases(".fixed") {
        let before = inventory(&fixture(&case));
        let after = inventory(&fixture(&format!("{case}.fixed")));
        let expected = TestCounts { passed: before.counts.executed(), failed: 0, ..before.counts };
        assert_eq!(after.counts, expected, "{case}");
        // Some runners name a test only when it fails.
        assert!(after.tests.is_empty() || after.tests.keys().eq(before.tests.keys()), "{case}");
    }
}

#[test]
fn names_are_stable_between_runs() {
    for case in cases(".moved") {
        assert_eq!(
            inventory(&fixture(&format!("{case}.moved"))),
            inventory(&fixture(&case)),
            "{case}"
        );
    }
}

#[test]
fn a_file_that_does_not_load_fails_but_is_no_test() {
    let rows = [
        ("pytest/collection", "tests/test_calc.py", 0),
        ("unittest/import", "test_calc", 0),
        ("jest/load", "test/broken.test.js", 3),
        ("vitest/load", "test/broken.test.js", 3),
        ("node_test/load", "test/broken.test.js", 3),
        ("node_test/load_spec", "test/broken.test.js", 3),
    ];
    for (case, file, executed) in rows {
        let output = fixture(case);
        assert!(of_step(&output).failed_tests.contains(&file.to_owned()), "{case}");
        assert!(!inventory(&output).tests.contains_key(file), "{case}");
        assert_eq!(inventory(&output).counts.executed(), executed, "{case}");
    }
}

#[test]
fn any_two_invocations_add_up() {
    let runs: Vec<(String, String, u64)> = cases(".fixed")
        .into_iter()
        .map(|case| (fixture(&case), case))
        .map(|(output, case)| (case, output.clone(), inventory(&output).counts.executed()))
        .collect();
    for (first, first_output, first_count) in &runs {
        for (second, second_output, second_count) in &runs {
            let both = inventory(&format!("{first_output}\n{second_output}"));
            assert_eq!(
                both.counts.executed(),
                first_count + second_count,
                "{first}, then {second}"
            );
        }
    }
}

#[test]
fn a_killed_runner_keeps_the_tests_that_it_named() {
    let rows = [
        ("cargo_test/assertion", "failures:", "tests::adds"),
        ("nextest/assertion", "  stdout", "app tests::adds"),
        ("pytest/verbose", "tests/test_calc.py::test_setup", "tests/test_calc.py::test_add"),
        ("unittest/verbose", "test_load", "test_calc.CalcTest.test_add"),
        ("node_test/tap", "    # Subtest: reports", "calc > adds"),
        ("mocha/assertion", "  2 passing", "calc > adds"),
    ];
    for (case, stop, name) in rows {
        let output = fixture(case);
        assert_eq!(
            of_ended_step(output.split(stop).next().unwrap(), None).failed_tests,
            [name],
            "{case}"
        );
    }
}

#[test]
fn a_junit_report_lists_each_case_once() {
    let report = fs::read(fixtures_folder().join("pytest/report.xml")).unwrap();
    let inventory = junit_inventory(report.as_slice()).unwrap();
    assert_eq!(inventory.counts, TestCounts { passed: 2, failed: 4, skipped: 2 });
    assert_eq!(inventory.tests["tests.test_calc.test_text[a - b]"], TestResult::Passed);
    assert!(matches!(junit_inventory(&b"<html/>"[..]), Err(Error::NotJunit)));
    assert!(junit_inventory(&report[..report.len() - 30]).is_err());
}

#[test]
fn junit_names_are_unescaped() {
    let report = br#"<testsuite><testcase name="a &lt; b"><skipped/></testcase></testsuite>"#;
    assert_eq!(
        describe(&junit_inventory(&report[..]).unwrap()),
        "0 passed, 0 failed, 1 skipped\n    Skipped a < b\n"
    );
}
