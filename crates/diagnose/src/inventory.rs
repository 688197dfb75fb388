//! Lists the tests of a run from the output of its test runners.

use std::collections::{BTreeMap, BTreeSet};

use ci_heal_types::{Inventory, TestCounts, TestResult};

use crate::clean::{as_printed, clean_line};
use crate::lines::LineSplitter;
use crate::{redact, tools};

/// The room for names. Tests beyond it are only counted.
const NAME_BYTES: usize = 64 << 20;
/// What a map spends on an entry besides its name.
const ENTRY_BYTES: usize = 64;

/// Reads test output in chunks, from any number of runners and invocations.
pub struct InventoryReader {
    splitter: LineSplitter,
    readers: TestReaders,
}

impl InventoryReader {
    /// Starts on a step's output or a whole log.
    pub fn new() -> Self {
        Self { splitter: LineSplitter::default(), readers: TestReaders::new() }
    }

    /// Reads more of the output. A chunk may end anywhere.
    pub fn push(&mut self, chunk: &[u8]) {
        self.splitter.push(chunk, |line| self.readers.read(as_printed(&clean_line(line))));
    }

    /// Ends the output.
    pub fn finish(mut self) -> Inventory {
        self.push(b"\n");
        self.readers.finish().0
    }
}

impl Default for InventoryReader {
    fn default() -> Self {
        Self::new()
    }
}

/// Follows the output of one test runner.
pub(crate) trait TestReader: Send {
    fn read(&mut self, line: &str, tally: &mut Tally);

    /// Whether the runner is replaying a test's own output, which may look like another runner's.
    fn is_quoting(&self) -> bool {
        false
    }

    /// Called once, when the output ends.
    fn finish(&mut self, _tally: &mut Tally) {}
}

/// Every runner's reader, each with its own tally.
pub(crate) struct TestReaders(Vec<(Box<dyn TestReader>, Tally)>);

impl TestReaders {
    pub(crate) fn new() -> Self {
        Self(tools::test_readers().map(|reader| (reader, Tally::default())).collect())
    }

    pub(crate) fn read(&mut self, line: &str) {
        if let Some((reader, tally)) = self.0.iter_mut().find(|(reader, _)| reader.is_quoting()) {
            return reader.read(line, tally);
        }
        for (reader, tally) in &mut self.0 {
            reader.read(line, tally);
        }
    }

    /// The inventory, and the sorted names of all that failed, files that did not load included.
    pub(crate) fn finish(self) -> (Inventory, Vec<String>) {
        let mut inventory = Inventory::default();
        let mut failed = BTreeSet::new();
        for (mut reader, mut tally) in self.0 {
            reader.finish(&mut tally);
            // A runner that was killed never printed its totals.
            tally.close(tally.named());
            add(&mut inventory.counts, tally.finished.counts);
            failed.append(&mut tally.broken);
            for (name, result) in tally.finished.tests {
                if result == TestResult::Failed && !tally.groups.contains(&name) {
                    failed.insert(name.clone());
                }
                merge(&mut inventory.tests, name, result);
            }
        }
        (inventory, failed.into_iter().collect())
    }
}

/// The results of one runner: those of its current invocation, and the sum of the earlier ones.
#[derive(Default)]
pub(crate) struct Tally {
    current: BTreeMap<String, TestResult>,
    finished: Inventory,
    broken: BTreeSet<String>,
    groups: BTreeSet<String>,
    name_bytes: usize,
}

impl Tally {
    /// Records a result. A name that is reported twice has failed if either report says so.
    pub(crate) fn test(&mut self, name: &str, result: TestResult) {
        if let Some(name) = self.admit(name) {
            merge(&mut self.current, name, result);
        }
    }

    /// Records a result in place of that of an earlier attempt.
    pub(crate) fn retried(&mut self, name: &str, result: TestResult) {
        if let Some(name) = self.admit(name) {
            self.current.insert(name, result);
        }
    }

    /// Records the failure of something that is not a test: a file that did not load, or a hook.
    pub(crate) fn broken(&mut self, name: &str) {
        if let Some(name) = self.admit(name) {
            self.broken.insert(name);
        }
    }

    /// Records a group in place of its tests. It is in the inventory, but never among the failed tests.
    pub(crate) fn group(&mut self, name: &str, result: TestResult) {
        if let Some(name) = self.admit(name) {
            self.groups.insert(name.clone());
            merge(&mut self.current, name, result);
        }
    }

    /// Takes the current invocation out of the inventory, and keeps the names of its failures.
    pub(crate) fn withdraw(&mut self) {
        let tests = std::mem::take(&mut self.current).into_iter();
        self.broken.extend(
            tests.filter(|(_, result)| *result == TestResult::Failed).map(|(name, _)| name),
        );
    }

    /// Counts the tests that the current invocation has named.
    pub(crate) fn named(&self) -> TestCounts {
        let count =
            |wanted| self.current.values().filter(|&&result| result == wanted).count() as u64;
        TestCounts {
            passed: count(TestResult::Passed),
            failed: count(TestResult::Failed),
            skipped: count(TestResult::Skipped),
        }
    }

    /// Ends an invocation with its totals.
    pub(crate) fn close(&mut self, counts: TestCounts) {
        add(&mut self.finished.counts, counts);
        for (name, result) in std::mem::take(&mut self.current) {
            merge(&mut self.finished.tests, name, result);
        }
    }

    fn admit(&mut self, name: &str) -> Option<String> {
        let name = name.trim();
        self.name_bytes = self.name_bytes.saturating_add(name.len() + ENTRY_BYTES);
        (!name.is_empty() && self.name_bytes <= NAME_BYTES).then(|| redact(name).into_owned())
    }
}

pub(crate) fn merge(tests: &mut BTreeMap<String, TestResult>, name: String, result: TestResult) {
    let known = tests.entry(name).or_insert(result);
    if result == TestResult::Failed || *known == TestResult::Skipped {
        *known = result;
    }
}

fn add(sum: &mut TestCounts, counts: TestCounts) {
    sum.passed = sum.passed.saturating_add(counts.passed);
    sum.failed = sum.failed.saturating_add(counts.failed);
    sum.skipped = sum.skipped.saturating_add(counts.skipped);
}

/// Sums the figures that stand before any of `labels`, as in `3 passed, 1 failed`.
pub(crate) fn figure_before(summary: &str, labels: &[&str]) -> u64 {
    let words = || summary.split([' ', ',', ';', '|']).filter(|word| !word.is_empty());
    words()
        .zip(words().skip(1))
        .filter(|(_, label)| labels.contains(label))
        .filter_map(|(figure, _)| figure.parse().ok())
        .fold(0, u64::saturating_add)
}

/// Sums the figures that stand after any of `labels`, as in `failures=1, errors=2`.
pub(crate) fn figure_after(summary: &str, labels: &[&str]) -> u64 {
    summary
        .split([',', '(', ')'])
        .filter_map(|part| part.split_once(['=', ':']))
        .filter(|(label, _)| labels.contains(&label.trim()))
        .filter_map(|(_, figure)| figure.trim().parse().ok())
        .fold(0, u64::saturating_add)
}

/// A test's name without a closing time such as `(12 ms)` or `(0.5ms)`.
pub(crate) fn without_time(name: &str) -> &str {
    let timed = name.ends_with("s)").then(|| name.rsplit_once(" (")).flatten();
    timed
        .filter(|(_, time)| time.starts_with(|c: char| c.is_ascii_digit()))
        .map_or(name, |(name, _)| name)
}

/// The titles of the groups that enclose a line, in a report that nests by indentation.
#[derive(Default)]
pub(crate) struct Outline(Vec<(usize, String)>);

impl Outline {
    const MAX_DEPTH: usize = 32;

    pub(crate) fn enter(&mut self, depth: usize, title: &str) {
        self.0.retain(|(outer, _)| *outer < depth);
        if self.0.len() < Self::MAX_DEPTH {
            self.0.push((depth, title.to_owned()));
        }
    }

    pub(crate) fn name(&mut self, depth: usize, title: &str) -> String {
        self.0.retain(|(outer, _)| *outer < depth);
        let titles: Vec<&str> =
            self.0.iter().map(|(_, title)| title.as_str()).chain([title]).collect();
        titles.join(" > ")
    }
}
