//! Fixtures, and logs in the runner's format.

use std::fs;
use std::path::{Path, PathBuf};

use ci_heal_diagnose::{Diagnoser, InventoryReader, Limits};
use ci_heal_types::{Diagnosis, Inventory};

pub(crate) const STAMP: &str = "2027-01-02T03:04:05.1234567Z";

pub(crate) fn fixtures_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures")
}

/// Reads `fixtures/NAME.log`.
pub(crate) fn fixture(name: &str) -> String {
    fs::read_to_string(fixtures_folder().join(format!("{name}.log"))).unwrap()
}

/// The sorted names of the failures that have a `variant`; with `""`, of all failures.
pub(crate) fn cases(variant: &str) -> Vec<String> {
    let mut names = Vec::new();
    for tool in fs::read_dir(fixtures_folder()).unwrap().map(Result::unwrap) {
        for file in fs::read_dir(tool.path()).into_iter().flatten().map(Result::unwrap) {
            let file = file.file_name().into_string().unwrap();
            let case =
                file.strip_suffix(&format!("{variant}.log")).filter(|case| !case.contains('.'));
            names.extend(case.map(|case| format!("{}/{case}", tool.file_name().display())));
        }
    }
    assert!(!names.is_empty(), "no fixture has the variant {variant}");
    names.sort();
    names
}

pub(crate) fn passed_step(script: &str, output: &str) -> String {
    let first = script.lines().next().unwrap();
    let echo: String = script.lines().map(|line| format!("\x1b[36;1m{line}\x1b[0m\n")).collect();
    let output = if output.is_empty() { String::new() } else { format!("{}\n", output.trim_end()) };
    format!("##[group]Run {first}\n{echo}shell: /usr/bin/bash -e {{0}}\n##[endgroup]\n{output}")
}

pub(crate) fn failed_step(script: &str, output: &str) -> String {
    passed_step(script, output) + "##[error]Process completed with exit code 1.\n"
}

pub(crate) fn action(name: &str, output: &str) -> String {
    format!("##[group]Run {name}\nwith:\n  token: ***\n##[endgroup]\n{output}\n")
}

/// A whole job's log, as the API returns it.
pub(crate) fn job(steps: &[String]) -> String {
    let text = format!(
        "Current runner version: '2.330.0'\nComplete job name: test\n{}\
         Post job cleanup.\nerror: could not lock config file\nCleaning up orphan processes\n",
        steps.concat()
    );
    let lines: String = text.lines().map(|line| format!("{STAMP} {line}\n")).collect();
    format!("\u{feff}{lines}")
}

pub(crate) fn of_log(log: impl AsRef<[u8]>) -> Diagnosis {
    let mut diagnoser = Diagnoser::new(Limits::default());
    diagnoser.push(log.as_ref());
    diagnoser.finish()
}

pub(crate) fn of_step(output: &str) -> Diagnosis {
    of_ended_step(output, Some(1))
}

pub(crate) fn of_ended_step(output: &str, exit_code: Option<i32>) -> Diagnosis {
    let mut diagnoser = Diagnoser::for_step("./ci.sh", Limits::default());
    diagnoser.push(output.as_bytes());
    diagnoser.finish_step(exit_code)
}

pub(crate) fn inventory(output: &str) -> Inventory {
    let mut reader = InventoryReader::new();
    reader.push(output.as_bytes());
    reader.finish()
}

pub(crate) fn shows(diagnosis: &Diagnosis, text: &str) -> bool {
    diagnosis.excerpt.iter().any(|line| line.text.contains(text))
}

/// A different word for each number, since lines that differ only in figures are folded.
pub(crate) fn word(number: usize) -> String {
    number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'g')).collect()
}

pub(crate) fn progress(lines: usize) -> String {
    (0..lines).map(|number| format!("step {} is done\n", word(number))).collect()
}
