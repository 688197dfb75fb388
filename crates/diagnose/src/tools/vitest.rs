//! Vitest's output. A test is named `file > group > title`.

use ci_heal_types::{Category, TestCounts, TestResult};

use crate::finding::{Cursor, Finding, key};
use crate::inventory::{Tally, TestReader, figure_before};
use crate::location::is_file;

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if totals(line.text).is_some() {
        return line.text.contains(" failed").then(|| Finding::summary(Category::Test));
    }
    failure_heading(line.text)?;
    let report = || line.block(|text| text.starts_with('⎯'));
    // Tests that failed with the same error share one report.
    let message = report().find(|text| failure_heading(text).is_none())?;
    let difference = report().filter(|text| text.starts_with("- ") || text.starts_with("+ "));
    Some(
        Finding::cause(Category::Test, key([message].into_iter().chain(difference)))
            .with_detail(report()),
    )
}

fn failure_heading(text: &str) -> Option<&str> {
    let name = text.trim_start().strip_prefix("FAIL  ")?;
    (name.contains(" > ") || name.ends_with(" ]")).then(|| without_project(name.trim_start()))
}

/// A project's name stands between bars, or between spaces when it is coloured.
fn without_project(name: &str) -> &str {
    match name.split_once(' ') {
        Some((first, rest)) if !is_file(first) => rest.trim_start(),
        _ => name,
    }
}

fn totals(text: &str) -> Option<&str> {
    text.trim_start()
        .strip_prefix("Tests  ")
        .filter(|rest| rest.ends_with(')') || *rest == "no tests")
}

#[derive(Default)]
pub(super) struct Reader {
    is_running: bool,
}

impl TestReader for Reader {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        if line.trim_start().starts_with("RUN  v") {
            self.is_running = true;
        } else if let Some(totals) = totals(line) {
            self.is_running = false;
            tally.close(TestCounts {
                passed: figure_before(totals, &["passed"]),
                failed: figure_before(totals, &["failed"]),
                skipped: figure_before(totals, &["skipped", "todo"]),
            });
        } else if let Some(name) = failure_heading(line) {
            match name.split_once(" [ ").filter(|_| !name.contains(" > ")) {
                Some((file, _)) => tally.broken(file),
                None => tally.test(name, TestResult::Failed),
            }
        } else if let Some((name, result)) = verbose_line(line).filter(|_| self.is_running) {
            tally.test(name, result);
        }
    }

    fn is_quoting(&self) -> bool {
        self.is_running
    }
}

/// ` ✓ a.test.js > group > title 3ms`.
fn verbose_line(line: &str) -> Option<(&str, TestResult)> {
    let (result, name) = match line.strip_prefix(' ')?.split_once(' ')? {
        ("✓", name) => (TestResult::Passed, name),
        ("×", name) => (TestResult::Failed, name),
        ("↓", name) => (TestResult::Skipped, name),
        _ => return None,
    };
    let name = name.split(" (retry x").next()?;
    let is_time =
        |word: &str| word.strip_suffix("ms").is_some_and(|figure| figure.parse::<u32>().is_ok());
    let name =
        name.rsplit_once(' ').filter(|(_, last)| is_time(last)).map_or(name, |(name, _)| name);
    name.contains(" > ").then(|| (without_project(name.trim_start()), result))
}
