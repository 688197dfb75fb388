//! The tests that a run executed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The tests that a run executed, by name where the runner prints names and always by count.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inventory {
    /// Each named test. A name holds no line number, time or folder of the machine.
    pub tests: BTreeMap<String, TestResult>,
    /// Every test, named or not.
    pub counts: TestCounts,
}

/// How one test ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestResult {
    /// It ran and passed.
    Passed,
    /// It ran and failed.
    Failed,
    /// It was skipped, ignored or marked as expected to fail.
    Skipped,
}

/// How many tests ended each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestCounts {
    /// Tests that passed.
    pub passed: u64,
    /// Tests that failed.
    pub failed: u64,
    /// Tests that were skipped.
    pub skipped: u64,
}

impl TestCounts {
    /// The tests that really ran.
    pub fn executed(self) -> u64 {
        self.passed.saturating_add(self.failed)
    }
}
