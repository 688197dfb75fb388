//! The output of Python's unittest. A test is named `module.Class.method`.

use ci_heal_types::{Category, TestCounts, TestResult};

use crate::finding::{Cursor, Finding};
use crate::inventory::{Tally, TestReader, figure_after};

const LOAD_FAILURE: &str = "unittest.loader._FailedTest.";

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if line.text.starts_with("FAILED (") {
        return Some(Finding::summary(Category::Test));
    }
    failure_heading(line.text)?;
    let is_rule = |text: &str| text.starts_with("-----") || text.starts_with("=====");
    let opening = line.following().take(3).position(is_rule)? + 1;
    let report = || line.following().skip(opening).take_while(|text| !is_rule(text));
    let exception = report()
        .zip(report().skip(1))
        .filter(|(frame, text)| frame.starts_with("  ") && text.starts_with(char::is_alphabetic))
        .map(|(_, text)| text)
        .next();
    let finding = Finding::cause(Category::Test, exception.unwrap_or_default());
    Some(finding.with_detail(line.following().take(opening).chain(report())))
}

fn failure_heading(text: &str) -> Option<String> {
    Some(name(text.strip_prefix("FAIL: ").or(text.strip_prefix("ERROR: "))?)?.0)
}

/// Reads `method (module.Class.method)`, which before Python 3.11 lacks the second `method`.
fn name(text: &str) -> Option<(String, &str)> {
    let (method, rest) = text.split_once(' ')?;
    let (path, rest) = rest.strip_prefix('(')?.split_once(')')?;
    let is_dotted = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_.".contains(c))
    };
    let class = path.strip_suffix(method).and_then(|class| class.strip_suffix('.')).unwrap_or(path);
    let is_test = is_dotted(method) && is_dotted(path) && !path.starts_with(char::is_numeric);
    is_test.then(|| (format!("{class}.{method}"), rest))
}

#[derive(Default)]
pub(super) struct Reader {
    /// A test whose result is still to come, after its docstring or its own output.
    running: Option<String>,
    ran: Option<u64>,
    load_errors: u64,
}

impl TestReader for Reader {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        if let Some(rest) =
            line.strip_prefix("Ran ").filter(|rest| rest.contains(" test") && rest.contains(" in "))
        {
            self.ran = rest.split(' ').next().and_then(|figure| figure.parse().ok());
        } else if let Some(ran) =
            self.ran.filter(|_| line.starts_with("OK") || line.starts_with("FAILED"))
        {
            // The totals count each failed subtest, so failures are counted by name.
            let failed = tally.named().failed;
            let skipped = figure_after(line, &["skipped", "expected failures"]);
            let passed =
                ran.saturating_sub(self.load_errors).saturating_sub(failed).saturating_sub(skipped);
            tally.close(TestCounts { passed, failed, skipped });
            *self = Self::default();
        } else if let Some(name) = failure_heading(line) {
            self.running = None;
            self.load_errors += u64::from(name.starts_with(LOAD_FAILURE));
            record(&name, TestResult::Failed, tally);
        } else {
            self.read_progress(line, tally);
        }
    }
}

impl Reader {
    fn read_progress(&mut self, line: &str, tally: &mut Tally) {
        if let Some((name, rest)) = name(line.trim_start())
            && (rest.is_empty() || rest.contains(" ..."))
        {
            self.running = Some(name);
        }
        if self.running.is_none() {
            return;
        }
        let result = match line.rsplit(" ... ").next().unwrap_or(line) {
            "ok" => TestResult::Passed,
            "FAIL" | "ERROR" | "unexpected success" => TestResult::Failed,
            "expected failure" => TestResult::Skipped,
            outcome if outcome.starts_with("skipped ") => TestResult::Skipped,
            _ => return,
        };
        if let Some(name) = self.running.take() {
            record(&name, result, tally);
        }
    }
}

fn record(name: &str, result: TestResult, tally: &mut Tally) {
    let is_fixture = [".setUpClass", ".tearDownClass", ".setUpModule", ".tearDownModule"]
        .iter()
        .any(|fixture| name.ends_with(fixture));
    match name.strip_prefix(LOAD_FAILURE) {
        Some(module) => tally.broken(module),
        None if !is_fixture => tally.test(name, result),
        None if result == TestResult::Failed => tally.broken(name),
        None => {}
    }
}
