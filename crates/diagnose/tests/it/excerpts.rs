//! Which lines an excerpt holds.

use ci_heal_diagnose::clean_line;

use crate::support::*;

#[test]
fn holds_the_first_cause_and_the_final_summary() {
    let output = [
        &progress(3000),
        "error: the cause\n  its detail\n",
        &progress(25_000),
        "gave up after 9 tries",
    ]
    .concat();
    let diagnosis = of_step(&output);
    for text in ["error: the cause", "its detail", "gave up"] {
        assert!(shows(&diagnosis, text), "{text}");
    }
    assert!(
        diagnosis
            .excerpt
            .iter()
            .any(|line| (line.line, line.text.as_str()) == (3001, "error: the cause"))
    );
}

#[test]
fn each_distinct_error_comes_before_a_second_copy() {
    let repeated = |from: usize| -> String {
        (from..from + 100)
            .map(|n| format!("{}.c:{n}:1: error: unknown type name 'u8'\n", word(n)))
            .collect()
    };
    let distinct: String = (0..40)
        .map(|n| format!("a.c:1:1: error: no member '{}'\n    {n} | source\n", word(n)))
        .collect();
    let diagnosis = of_step(&[repeated(0), distinct, repeated(100)].concat());
    assert!(shows(&diagnosis, "unknown type name"));
    for n in 0..40 {
        assert!(shows(&diagnosis, &format!("no member '{}'", word(n))), "{n}");
    }
}

#[test]
fn a_summary_leads_to_its_report_among_expected_errors() {
    let noise = |from: usize| -> String {
        (from..from + 200).map(|n| format!("error: rejected {}\n", word(n))).collect()
    };
    let output = [
        &noise(0),
        "case parses_dates failed here\n  wanted May\n",
        &noise(200),
        &progress(70),
        "FAILED: parses_dates",
    ]
    .concat();
    assert!(shows(&of_step(&output), "case parses_dates failed here"));
}

#[test]
fn a_long_line_is_cut_round_its_point() {
    for words in [200, 40_000] {
        let padding = "lorem ".repeat(words / 2);
        let diagnosis = of_step(&format!("{padding}{padding}error: the point {padding}"));
        assert!(shows(&diagnosis, "error: the point"), "{words}");
        assert!(shows(&diagnosis, "…"));
    }
}

#[test]
fn a_line_is_cleaned_to_what_was_printed() {
    let rows: [(&[u8], &str); 7] = [
        (b"\xef\xbb\xbf2027-01-02T03:04:05.1234567Z text\r", "text"),
        (b"job\tstep\t2027-01-02T03:04:05.1234567Z \tindented", "\tindented"),
        (
            b"\x1b[1;31mred\x1b(B\x1b[m \x1b]8;;https://example.com\x1b\\link\x1b]8;;\x07",
            "red link",
        ),
        (b"10%\r50%\r100%\r\x1b[K", "100%"),
        (b"a\0b\x08\xffc\xe2\x80\xae", "ab\u{fffd}c"),
        (b"^[[31mred^[[0m ^[[:alpha:]]", "red ^[[:alpha:]]"),
        (b"ok\tpackage\t0.1s", "ok\tpackage\t0.1s"),
    ];
    for (line, expected) in rows {
        assert_eq!(clean_line(line), expected);
    }
}

#[test]
fn a_report_that_precedes_its_verdict_is_shown_from_its_start() {
    let skipped = |from: usize| -> String {
        (from..from + 200).map(|n| format!("SKIP segfault in {}\n", word(n))).collect()
    };
    let report = format!("wanted May\n{}FAIL parses dates\n", progress(60));
    let diagnosis = of_step(&[skipped(0), report, skipped(200), progress(200)].concat());
    assert!(shows(&diagnosis, "wanted May") && shows(&diagnosis, "FAIL parses dates"));
}

#[test]
fn the_errors_of_tools_without_a_parser_are_found_far_from_the_end() {
    for error in [
        "! Undefined control sequence.",
        "** (Mix) No such task",
        "     Failure/Error: sum.should eq(3)",
        "app.rb:3:in `run': nil given (ArgumentError)",
        "     ^-- SC2086: Double quote to prevent globbing.",
        "  1) test adds (CalcTest)",
    ] {
        let mentions = |from: usize| -> String {
            (from..from + 300).map(|n| format!("{} is missing\n", word(n))).collect()
        };
        let output = format!("{}{error}\n{}", mentions(0), mentions(300));
        assert!(shows(&of_step(&output), error), "{error}");
    }
}

#[test]
fn errors_that_passing_tests_print_give_way() {
    let passing = |from: usize| -> String {
        (from..from + 200).map(|n| format!("error: no {0}\n✓ rejects {0}\n", word(n))).collect()
    };
    let output = format!("{}error: the cause\n✗ parses dates\n{}", passing(0), passing(200));
    assert!(shows(&of_step(&output), "error: the cause"));
}

#[test]
fn warnings_count_when_they_are_treated_as_errors() {
    let mentions: String = (0..300).map(|n| format!("{} is missing\n", word(n))).collect();
    let output = format!(
        "{mentions}WARNING: title too short\n{}1 warning (with warnings treated as errors)",
        progress(1000)
    );
    assert!(shows(&of_step(&output), "title too short"));
}
