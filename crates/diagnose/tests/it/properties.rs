//! What holds for any input.

use std::sync::LazyLock;

use ci_heal_diagnose::{Diagnoser, FactsReader, InventoryReader, Limits, junit_inventory, redact};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

/// Every line of every fixture, and the runners' markers.
static LINES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let steps: Vec<String> =
        cases("").iter().map(|case| failed_step("make", &fixture(case))).collect();
    let travis = "travis_time:start:1\r$ make\nThe command \"make\" exited with 2.\n";
    (steps.concat() + travis + &job(&[])).lines().map(str::to_owned).collect()
});

/// Runs of real lines, some with a piece replaced by arbitrary bytes or by a wide character.
fn log() -> impl Strategy<Value = Vec<u8>> {
    let damage = prop_oneof![
        prop::collection::vec(any::<u8>(), 0..6),
        Just("é✖".into()),
        Just(vec![b'9'; 25])
    ];
    let piece = (any::<Index>(), 1..12_usize, any::<Index>(), 0..20_usize, damage).prop_map(
        |(start, length, place, removed, damage)| {
            let start = start.index(LINES.len());
            let mut bytes =
                (LINES[start..LINES.len().min(start + length)].join("\n") + "\n").into_bytes();
            let place = place.index(bytes.len());
            bytes.splice(place..bytes.len().min(place + removed), damage);
            bytes
        },
    );
    prop::collection::vec(piece, 0..20).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn chunking_makes_no_difference(log in log(), size in 1..200_usize) {
        let read = |size: usize| {
            let mut readers = (Diagnoser::new(Limits::default()), InventoryReader::new(), FactsReader::new());
            for chunk in log.chunks(size) {
                readers.0.push(chunk);
                readers.1.push(chunk);
                readers.2.push(chunk);
            }
            (readers.0.finish(), readers.1.finish(), readers.2.finish())
        };
        prop_assert_eq!(read(size), read(usize::MAX));
    }

    #[test]
    fn an_excerpt_is_bounded_ordered_and_printable(log in log(), max_lines in 0..100_usize, max_bytes in 0..3000_usize) {
        let mut diagnoser = Diagnoser::for_step("make", Limits { max_lines, max_bytes });
        diagnoser.push(&log);
        let diagnosis = diagnoser.finish_step(Some(1));
        let excerpt = diagnosis.excerpt;
        prop_assert!(diagnosis.signature.is_some());
        prop_assert!(excerpt.len() <= max_lines);
        prop_assert!(excerpt.iter().map(|line| line.text.len() + 1).sum::<usize>() <= max_bytes);
        prop_assert!(excerpt.is_sorted_by(|left, right| left.line < right.line));
        prop_assert!(excerpt.iter().all(|line| !line.text.contains(|c: char| c.is_control() && c != '\t')));
    }

    #[test]
    fn redacting_twice_changes_nothing_more(log in log()) {
        let once = redact(&String::from_utf8_lossy(&log)).into_owned();
        prop_assert_eq!(redact(&once), once.as_str());
    }

    #[test]
    fn a_log_is_never_taken_for_a_junit_report(log in log()) {
        prop_assert!(junit_inventory(log.as_slice()).is_err());
    }
}

#[test]
fn chunking_makes_no_difference_to_a_huge_line() {
    let log =
        format!("error: start {} error: end\nerror: next", progress(60_000).replace('\n', " "));
    let mut diagnoser = Diagnoser::new(Limits::default());
    log.as_bytes().chunks(70_001).for_each(|chunk| diagnoser.push(chunk));
    let diagnosis = diagnoser.finish();
    assert_eq!(diagnosis, of_log(&log));
    assert!(shows(&diagnosis, "error: start") && shows(&diagnosis, "error: next"));
}

#[test]
fn chunking_makes_no_difference_to_a_long_log_of_carriage_returns() {
    let log = job(&[failed_step("make", &format!("{}error: the cause", progress(9000)))]);
    let saved = log.replace('\n', "\r").replace(' ', "\u{a0}");
    for size in [7, 70_001, usize::MAX] {
        let mut diagnoser = Diagnoser::new(Limits::default());
        saved.as_bytes().chunks(size).for_each(|chunk| diagnoser.push(chunk));
        assert_eq!(diagnoser.finish(), of_log(&log), "{size}");
    }
}

const _: () = {
    const fn is_send<T: Send>() {}
    is_send::<(Diagnoser, InventoryReader, FactsReader)>();
};
