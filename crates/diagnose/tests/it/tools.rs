//! What each tool's real output is diagnosed as.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ci_heal_diagnose::{known_tools, wanted_network};

use crate::support::{cases, fixture, of_step, progress};

#[test]
fn every_tool_has_a_file_a_row_and_a_fixture() {
    let in_table: BTreeSet<String> = known_tools().map(str::to_owned).collect();
    let with_fixture =
        cases("").iter().map(|case| case.split('/').next().unwrap().to_owned()).collect();
    let with_file = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/tools"))
        .unwrap()
        .map(|file| file.unwrap().path().file_stem().unwrap().display().to_string())
        .filter(|name| name != "mod")
        .collect();
    assert_eq!(in_table, with_fixture);
    assert_eq!(in_table, with_file);
}

#[test]
fn fixtures_give_their_category_tests_and_places() {
    let mut report = String::new();
    for case in cases("") {
        let diagnosis = of_step(&fixture(&case));
        report += &format!("{case}: {}\n", diagnosis.category);
        for test in diagnosis.failed_tests {
            report += &format!("    failed {test}\n");
        }
        for place in diagnosis.locations.iter().take(3) {
            let line = place.line.map(|line| format!(":{line}")).unwrap_or_default();
            report += &format!("    at {}{line}\n", place.path);
        }
    }
    insta::assert_snapshot!(report);
}

#[test]
fn only_the_offline_fixtures_wanted_a_network() {
    let mut wanting = cases("");
    wanting.retain(|case| wanted_network(&of_step(&fixture(case))));
    assert_eq!(wanting, ["cargo/offline", "npm/offline", "uv/offline"]);
    let buried =
        [&progress(200), "curl: (6) Could not resolve host: example.com\n", &progress(200)]
            .concat();
    assert!(wanted_network(&of_step(&buried)));
}

#[test]
fn a_wrapper_s_prefix_does_not_hide_the_tool() {
    let output = fixture("rustc/mismatch");
    for prefix in ["#12 3.456 ", "@acme/app:build: "] {
        let wrapped: String = output.lines().map(|line| format!("{prefix}{line}\n")).collect();
        assert_eq!(of_step(&wrapped).signature, of_step(&output).signature, "{prefix}");
    }
}
