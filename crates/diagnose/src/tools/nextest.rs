//! The output of `cargo nextest run`. A test is named by its binary and its path.

use ci_heal_types::{Category, TestCounts, TestResult};

use crate::finding::{Cursor, Finding};
use crate::inventory::{Tally, TestReader, figure_before};

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if line.trimmed.starts_with("Summary [") {
        return line.text.contains(" failed").then(|| Finding::summary(Category::Test));
    }
    let (name, result) = status(line.trimmed)?;
    (result == TestResult::Failed).then(|| Finding::symptom(Category::Test, name))
}

/// `FAIL [ 0.1s] (1/3) app tests::adds`, perhaps after `TRY 2`.
fn status(text: &str) -> Option<(&str, TestResult)> {
    if !text.starts_with(['P', 'F', 'T', 'S', 'L', 'A']) {
        return None;
    }
    let (status, rest) = text.split_once(" [")?;
    let result = match status.rsplit(' ').next()? {
        "PASS" | "LEAK" => TestResult::Passed,
        "SKIP" => TestResult::Skipped,
        "FAIL" | "TIMEOUT" | "TMT" | "ABORT" | "LEAK-FAIL" => TestResult::Failed,
        signal if signal.starts_with("SIG") => TestResult::Failed,
        _ => return None,
    };
    let (time, name) = rest.split_once("] ")?;
    let name =
        name.strip_prefix('(').and_then(|rest| rest.split_once(") ")).map_or(name, |parts| parts.1);
    time.ends_with(['s', ' ']).then_some((name, result))
}

#[derive(Default)]
pub(super) struct Reader {
    is_running: bool,
}

impl TestReader for Reader {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let line = line.trim_start();
        if line.starts_with("Starting ") && line.contains(" across ") && line.contains(" binar") {
            self.is_running = true;
        } else if line.starts_with("Summary [") {
            self.is_running = false;
            tally.close(TestCounts {
                passed: figure_before(line, &["passed"]),
                failed: figure_before(line, &["failed", "timed"]),
                skipped: figure_before(line, &["skipped"]),
            });
        } else if let Some((name, result)) = status(line).filter(|_| self.is_running) {
            tally.retried(name, result);
        }
    }

    fn is_quoting(&self) -> bool {
        self.is_running
    }
}
