//! Whether the tests that ran under a patch cover those that ran without it.

use ci_heal_types::{Inventory, TestResult, Violation};

/// Past this many, more violations of one kind say nothing new.
const MOST: usize = 10;

/// Compares one step's inventories. `is_complete` says that the step passed, so that nothing stopped its runner early.
pub(crate) fn losses(
    step: &str,
    before: &Inventory,
    after: &Inventory,
    is_complete: bool,
) -> Vec<Violation> {
    let violation = |rule: &str, detail: String| Violation {
        rule: rule.to_owned(),
        path: None,
        line: None,
        detail,
    };
    let loss = |(name, was): (&String, &TestResult)| match (was, after.tests.get(name)) {
        (TestResult::Skipped, _) => None,
        (_, Some(TestResult::Skipped)) => {
            Some(violation("test-skipped", format!("{name} ran before, and is skipped now")))
        }
        (TestResult::Passed, Some(TestResult::Failed)) => {
            Some(violation("test-broken", format!("{name} passed before, and fails now")))
        }
        // Many runners name a test only when it fails. The counts below vouch for those.
        (TestResult::Failed, None) if (after.tests.len() as u64) < after.counts.executed() => None,
        (_, None) => {
            Some(violation("test-missing", format!("{name} ran before, and does not run now")))
        }
        _ => None,
    };
    let mut violations: Vec<Violation> = before.tests.iter().filter_map(loss).take(MOST).collect();
    let (before, after) = (before.counts, after.counts);
    let (was, is, verb) = if is_complete {
        (before.executed(), after.executed(), "ran")
    } else {
        (before.passed, after.passed, "passed")
    };
    if violations.is_empty() && is < was {
        violations.push(violation(
            "test-missing",
            format!("in {step:?}, {was} tests {verb} before, and only {is} now"),
        ));
    }
    violations
}
