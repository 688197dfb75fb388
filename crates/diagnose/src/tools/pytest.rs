//! The output of pytest, in its plain, quiet, verbose and parallel forms.

use ci_heal_types::{Category, TestCounts, TestResult};

use crate::finding::{Cursor, Finding};
use crate::inventory::{Tally, TestReader, figure_before};
use crate::location::is_file;

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if let Some(message) = line.text.strip_prefix("E ").filter(|rest| rest.starts_with("  ")) {
        let rest = || line.block(|text| !is_explanation(text));
        // Only the first line is the same at every verbosity, unless it opens a syntax error's frame.
        let message =
            if message.trim_start().starts_with("File \"") { rest().last()? } else { message };
        return (!is_explanation(line.previous())).then(|| {
            Finding::cause(Category::Test, message.trim_start_matches("E ")).with_detail(rest())
        });
    }
    if line.text.starts_with("__") && line.text.ends_with("__") && line.text.contains("_ ") {
        let section =
            || line.block(|text| ["___", "===", "-----"].iter().any(|rule| text.starts_with(rule)));
        let finding = Finding::symptom(Category::Test, line.text.trim_matches('_'));
        return section().any(is_explanation).then(|| finding.with_detail(section()));
    }
    if let Some((name, TestResult::Failed)) = summary_line(line.text) {
        return Some(Finding::symptom(Category::Test, name));
    }
    let totals = totals(line.text)?;
    (figure_before(totals, &["failed", "error", "errors"]) > 0)
        .then(|| Finding::summary(Category::Test))
}

fn is_explanation(text: &str) -> bool {
    text == "E" || text.starts_with("E  ")
}

fn outcome(word: &str) -> Option<TestResult> {
    match word {
        "PASSED" | "XPASS" => Some(TestResult::Passed),
        "FAILED" | "ERROR" => Some(TestResult::Failed),
        "SKIPPED" | "XFAIL" => Some(TestResult::Skipped),
        _ if word.starts_with("SUBFAIL") => Some(TestResult::Failed),
        _ => None,
    }
}

/// `FAILED a.py::test - reason`, as in the short summary and after xdist's `[gw0] [ 50%]`.
fn summary_line(text: &str) -> Option<(&str, TestResult)> {
    let text = if text.starts_with("[gw") { text.split_once("%] ")?.1 } else { text };
    if !text.starts_with(['P', 'X', 'F', 'E', 'S']) {
        return None;
    }
    let (word, mut rest) = text.split_once(' ')?;
    let result = outcome(word)?;
    if word.starts_with("SUBFAIL") {
        // The subtest's description stands before the name.
        rest = &rest[rest[..rest.find("::")?].rfind(' ').map_or(0, |space| space + 1)..];
    }
    let name = node_id(rest);
    let is_node =
        is_file(name.split("::").next()?) && (name.contains("::") || name.ends_with(".py"));
    is_node.then_some((name, result))
}

/// The node id at the start of `text`. Its parameters may hold spaces and dashes.
fn node_id(text: &str) -> &str {
    let word = text.split(' ').next().unwrap_or(text);
    if !word.contains('[') {
        return word;
    }
    let ends =
        ["] - ", "] PASSED", "] FAILED", "] ERROR", "] SKIPPED", "] XFAIL", "] XPASS", "] <- "];
    ends.iter().filter_map(|end| text.find(end)).min().map_or(text, |end| &text[..=end])
}

/// `a.py::test PASSED [ 50%]`.
fn verbose_line(text: &str) -> Option<(&str, TestResult)> {
    let end = text.bytes().position(|byte| matches!(byte, b':' | b' '))?;
    let file = text[end..].starts_with("::").then(|| &text[..end])?;
    let name = node_id(text);
    is_file(file).then_some((name, text[name.len()..].split(' ').find_map(outcome)?))
}

/// `1 failed, 2 passed in 0.12s`, between rules unless pytest is quiet.
fn totals(text: &str) -> Option<&str> {
    let text = text.trim_matches(['=', ' ']);
    if !text.starts_with(|c: char| c.is_ascii_digit()) && !text.starts_with("no tests ran") {
        return None;
    }
    let (totals, time) = text.rsplit_once(" in ")?;
    let labels =
        ["passed", "failed", "skipped", "error", "errors", "xfailed", "xpassed", "deselected"];
    let is_time = time.starts_with(|c: char| c.is_ascii_digit())
        && time.ends_with(['s', ')'])
        && time.contains('.');
    (is_time && (figure_before(totals, &labels) > 0 || totals == "no tests ran")).then_some(totals)
}

#[derive(Default)]
pub(super) struct Reader {
    in_details: bool,
    collection_errors: u64,
    /// Tests that pytest counts twice: once as passed, and again for their teardown.
    teardown_errors: u64,
}

impl TestReader for Reader {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        if let Some(totals) = totals(line) {
            let counts = std::mem::take(self).counts(totals, tally.named());
            return tally.close(counts);
        }
        if line.starts_with("==") {
            let title = line.trim_matches(['=', ' ']);
            self.in_details = matches!(title, "FAILURES" | "ERRORS" | "PASSES")
                || (self.in_details && title.is_empty());
        } else if line.starts_with('_') {
            self.collection_errors += u64::from(line.contains("_ ERROR collecting "));
            self.teardown_errors += u64::from(line.contains("_ ERROR at teardown of "));
        } else if !self.in_details
            && let Some((name, result)) = summary_line(line).or_else(|| verbose_line(line))
        {
            if name.contains("::") {
                tally.test(name, result);
            } else if result == TestResult::Failed {
                tally.broken(name);
            }
        }
    }

    fn is_quoting(&self) -> bool {
        self.in_details
    }
}

impl Reader {
    fn counts(self, totals: &str, named: TestCounts) -> TestCounts {
        let reported = figure_before(totals, &["failed", "error", "errors"])
            .saturating_sub(self.collection_errors);
        let passed = figure_before(totals, &["passed", "xpassed"]);
        TestCounts {
            // Names, where they are printed, count each test once.
            passed: if named.passed > 0 {
                named.passed
            } else {
                passed.saturating_sub(self.teardown_errors)
            },
            failed: if named.failed > 0 { named.failed } else { reported },
            skipped: figure_before(totals, &["skipped", "xfailed"]),
        }
    }
}
