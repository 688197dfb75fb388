//! The output of `cargo test`, and Rust panics wherever they are printed.

use ci_heal_types::{Category, TestCounts, TestResult};

use crate::finding::{Cursor, Finding, key};
use crate::inventory::{Tally, TestReader, figure_before};

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if line.text.starts_with("test result: FAILED") || line.text.starts_with("error: test failed") {
        return Some(Finding::summary(Category::Test));
    }
    if let Some(name) =
        line.text.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"))
    {
        let output = || line.block(|text| text.starts_with("---- ") || text == "failures:");
        // A test that returns an error, or fails to panic, leaves no panic message.
        let reason =
            output().find(|text| text.starts_with("Error: ") || text.starts_with("note: test did"));
        let finding = match reason {
            Some(reason) => Finding::cause(Category::Test, reason),
            None => Finding::symptom(Category::Test, stable_name(name)),
        };
        return Some(finding.with_detail(output().take(20)));
    }
    let (_, place) = line.trimmed.strip_prefix("thread '")?.split_once(" panicked at ")?;
    let message = || {
        line.block(|text| {
            let text = text.trim_start();
            text.is_empty() || text.starts_with("note: ") || text == "stack backtrace:"
        })
    };
    let frames = line.block(|text| text.is_empty());
    Some(
        Finding::cause(Category::Unknown, key([place].into_iter().chain(message().take(4))))
            .with_detail(frames),
    )
}

/// A test's name without a doctest's line number or the kind that follows it.
fn stable_name(name: &str) -> &str {
    let name = name.rsplit_once("(line ").map_or(name, |(name, _)| name);
    name.trim_end_matches(" - should panic").trim_end_matches([' ', '-'])
}

#[derive(Default)]
pub(super) struct Reader {
    /// A test whose result is still to come, after its own output.
    running: Option<String>,
    in_failures: bool,
}

impl TestReader for Reader {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        if let Some(summary) = line.strip_prefix("test result: ") {
            *self = Self::default();
            return tally.close(TestCounts {
                passed: figure_before(summary, &["passed"]),
                failed: figure_before(summary, &["failed"]),
                skipped: figure_before(summary, &["ignored"]),
            });
        }
        if self.in_failures {
            return;
        }
        let mut record =
            |name: &str, result| tally.test(&stable_name(name).replace('\\', "/"), result);
        if line.starts_with("---- ") && line.ends_with(" stdout ----") {
            self.in_failures = true;
        } else if let Some((name, outcome)) =
            line.strip_prefix("test ").and_then(|rest| rest.split_once(" ..."))
        {
            match result(outcome.trim_start()) {
                Some(result) => record(name, result),
                None => self.running = Some(name.to_owned()),
            }
        } else if let Some(name) = line.strip_suffix(" --- FAILED") {
            record(name, TestResult::Failed);
        } else if self.running.is_some()
            && let Some(result) = result(line)
            && let Some(name) = self.running.take()
        {
            record(&name, result);
        }
    }

    fn is_quoting(&self) -> bool {
        self.in_failures
    }
}

fn result(outcome: &str) -> Option<TestResult> {
    match outcome.split([',', '<']).next()?.trim_end() {
        "ok" => Some(TestResult::Passed),
        "FAILED" => Some(TestResult::Failed),
        "ignored" => Some(TestResult::Skipped),
        _ => None,
    }
}
