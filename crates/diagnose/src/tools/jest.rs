//! Jest's output. A test is named `group > title`.

use ci_heal_types::{Category, TestCounts, TestResult};

use crate::finding::{Cursor, Finding, indentation, key};
use crate::inventory::{Outline, Tally, TestReader, figure_before, without_time};
use crate::location::{has_extension, relative};

const LOAD_FAILURE: &str = "Test suite failed to run";

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if line.text.starts_with("Tests: ") || line.text.starts_with("Test Suites: ") {
        return line.text.contains(" failed").then(|| Finding::summary(Category::Test));
    }
    if let Some((path, true)) = suite(line.text) {
        return Some(Finding::symptom(Category::Test, path).at(path, None));
    }
    failure_heading(line.text)?;
    let report = || {
        line.block(|text| {
            text.trim_start().starts_with("● ") || suite(text).is_some() || text.starts_with("Test")
        })
    };
    let message =
        report().take_while(|text| !text.contains(" |") && !text.trim_start().starts_with("at "));
    Some(Finding::cause(Category::Test, key(message)).with_detail(report()))
}

fn failure_heading(text: &str) -> Option<&str> {
    text.strip_prefix("  ● ").filter(|title| *title != "Console" && !title.ends_with("Warning:"))
}

/// `FAIL project a.test.js (5.1 s)`: the file, and whether it failed.
fn suite(text: &str) -> Option<(&str, bool)> {
    let text = text.trim_start();
    let rest = text.strip_prefix("FAIL ").or(text.strip_prefix("PASS "))?;
    let is_script =
        |word: &&str| has_extension(word, &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"]);
    Some((rest.split(' ').take(3).find(is_script)?, text.starts_with('F')))
}

#[derive(Default)]
pub(super) struct Reader {
    file: Option<String>,
    outline: Outline,
    /// Jest lists a file's tests before it reports on those that failed.
    is_listing: bool,
}

impl TestReader for Reader {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        if let Some((path, _)) = suite(line) {
            *self = Self { file: Some(relative(path)), is_listing: true, ..Self::default() };
        } else if line.starts_with("Tests: ") && line.ends_with(" total") {
            self.file = None;
            tally.close(TestCounts {
                passed: figure_before(line, &["passed"]),
                failed: figure_before(line, &["failed"]),
                skipped: figure_before(line, &["skipped", "todo"]),
            });
        } else if let Some(file) = &self.file {
            match failure_heading(line) {
                Some(LOAD_FAILURE) => tally.broken(file),
                Some(title) => tally.test(&title.replace(" › ", " > "), TestResult::Failed),
                None if self.is_listing => self.read_listing(line, tally),
                None => {}
            }
        }
    }
}

impl Reader {
    fn read_listing(&mut self, line: &str, tally: &mut Tally) {
        let (depth, text) = (indentation(line), line.trim_start());
        self.is_listing = depth > 0 && !text.starts_with('●');
        let (result, title) = match text.split_once(' ') {
            Some(("✓" | "√", title)) => (TestResult::Passed, title),
            Some(("✕" | "×", title)) => (TestResult::Failed, title),
            Some(("○" | "✎", title)) => {
                (TestResult::Skipped, title.split_once(' ').map_or(title, |parts| parts.1))
            }
            _ => return self.outline.enter(depth, text),
        };
        tally.retried(&self.outline.name(depth, without_time(title)), result);
    }
}
