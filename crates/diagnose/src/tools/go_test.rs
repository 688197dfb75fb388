//! The output of `go test`: plain, verbose and JSON.

use ci_heal_types::{Category, TestResult};

use crate::finding::{Cursor, Finding, indentation, key};
use crate::inventory::{Tally, TestReader};
use crate::location::Placed;

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if line.text.starts_with("FAIL\t") {
        return (!line.text.ends_with(" failed]")).then(|| Finding::summary(Category::Test));
    }
    if let Some((name, TestResult::Failed)) = verdict(line.trimmed) {
        return Some(Finding::symptom(Category::Test, name));
    }
    if line.text.starts_with("panic: ") {
        let category = if line.text.contains("test timed out") {
            Category::Timeout
        } else {
            Category::Unknown
        };
        let message = line.text.split(" [recovered").next()?;
        return Some(Finding::cause(category, message).with_detail(line.following().take(24)));
    }
    if let Some(output) = json_field(line.text, "Output") {
        let placed = Placed::parse(output.trim_start())?;
        let name = json_field(line.text, "Test")?;
        let mut events = line.following().filter(|text| json_field(text, "Test") == Some(name));
        let has_failed = events.find_map(json_result)? == TestResult::Failed;
        let message = placed.key();
        return has_failed.then(|| Finding::cause(Category::Test, message.trim_end_matches("\\n")));
    }
    let placed = line
        .placed()
        .filter(|placed| placed.has_extension(&["go"]) && !placed.message.starts_with('+'))?;
    let message = key([placed.key().as_str()].into_iter().chain(line.indented()));
    (indentation(line.text) > 0 && is_of_failed_test(line)?)
        .then(|| Finding::cause(Category::Test, message).with_detail(line.indented()))
}

/// A message follows its test's verdict, or in verbose output comes between its start and its verdict.
fn is_of_failed_test(line: Cursor) -> Option<bool> {
    let owner = line
        .preceding()
        .map(str::trim_start)
        .find(|text| text.starts_with("--- ") || text.starts_with("=== "))?;
    let name = owner.rsplit(' ').next()?;
    let later = || {
        line.following().filter_map(|text| verdict(text.trim_start())).find(|found| found.0 == name)
    };
    Some(verdict(owner).or_else(later)?.1 == TestResult::Failed)
}

/// `--- FAIL: TestAdd (0.00s)`.
fn verdict(text: &str) -> Option<(&str, TestResult)> {
    let (word, name) = text.strip_prefix("--- ")?.split_once(": ")?;
    Some((name.split(' ').next()?, result(word)?))
}

fn result(word: &str) -> Option<TestResult> {
    match word {
        "PASS" | "pass" | "ok" => Some(TestResult::Passed),
        "FAIL" | "fail" => Some(TestResult::Failed),
        "SKIP" | "skip" => Some(TestResult::Skipped),
        _ => None,
    }
}

/// A string field of one of `go test -json`'s events, still escaped.
fn json_field<'a>(event: &'a str, name: &str) -> Option<&'a str> {
    let (_, value) = event.strip_prefix("{\"Time\":")?.split_once(&format!("\"{name}\":\""))?;
    value.split("\",\"").next().map(|value| value.trim_end_matches("\"}"))
}

fn json_result(event: &str) -> Option<TestResult> {
    result(json_field(event, "Action")?)
}

/// Without `-v` Go names no test that passes, so each package stands for its tests.
#[derive(Default)]
pub(super) struct Reader {
    is_verbose: bool,
}

impl TestReader for Reader {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        if line.starts_with("=== RUN ") {
            self.is_verbose = true;
        } else if let Some((name, result)) = verdict(line.trim_start()) {
            if self.is_verbose {
                tally.test(name, result);
            } else if result == TestResult::Failed {
                tally.broken(name);
            }
        } else if let Some(result) = json_result(line) {
            match json_field(line, "Test") {
                Some(name) => tally.test(name, result),
                None => tally.close(tally.named()),
            }
        } else if let Some((package, result)) = package_verdict(line) {
            if !std::mem::take(&mut self.is_verbose) {
                tally.group(package, result);
            }
            tally.close(tally.named());
        }
    }
}

/// `ok  <tab>package<tab>0.01s`. A package that did not build has no time.
fn package_verdict(line: &str) -> Option<(&str, TestResult)> {
    let (word, rest) = line.split_at_checked(4)?;
    let (package, time) = rest.strip_prefix('\t')?.split_once('\t')?;
    result(word.trim_end())
        .filter(|_| !time.ends_with("[no tests to run]"))
        .map(|result| (package, result))
}
