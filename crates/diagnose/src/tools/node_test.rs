//! The output of `node --test`, as TAP and as `spec`. A test is named `group > title`.

use ci_heal_types::{Category, TestCounts, TestResult};

use crate::finding::{Cursor, Finding, indentation, key};
use crate::inventory::{Outline, Tally, TestReader, without_time};
use crate::location::{has_extension, relative};

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if let Some(("fail", figure)) = total(line.text) {
        return (figure > 0).then(|| Finding::summary(Category::Test));
    }
    if let Some(error) = line.text.strip_prefix("# ").filter(|text| is_thrown(text)) {
        return Some(
            Finding::cause(Category::Unknown, error).with_detail(line.following().take(6)),
        );
    }
    if is_thrown(line.text) && line.following().take(40).any(|text| text.starts_with("Node.js v")) {
        return Some(
            Finding::cause(Category::Unknown, line.text).with_detail(line.block(str::is_empty)),
        );
    }
    let (title, TestResult::Failed) =
        tap_result(line.trimmed).or_else(|| spec_result(line.trimmed))?
    else {
        return None;
    };
    let report = || line.indented().map(str::trim_start);
    let message = if line.trimmed.starts_with("not ok") {
        let from_error = report().skip_while(|text| !text.starts_with("error: "));
        key(from_error.take_while(|text| {
            !["code: ", "name: ", "stack: ", "..."].iter().any(|end| text.starts_with(end))
        }))
    } else {
        key(report().take_while(|text| !text.starts_with("at ")))
    };
    let finding =
        if message.is_empty() || (message.contains("subtest") && message.contains(" failed")) {
            Finding::symptom(Category::Test, title)
        } else {
            Finding::cause(Category::Test, message)
        };
    Some(finding.with_detail(report()))
}

/// The first line of an uncaught exception.
fn is_thrown(text: &str) -> bool {
    text.split([':', ' ']).next().is_some_and(|name| name.ends_with("Error")) && text.contains(": ")
}

/// `# pass 2` or `ℹ pass 2`.
fn total(text: &str) -> Option<(&str, u64)> {
    let (label, figure) = text.strip_prefix("# ").or(text.strip_prefix("ℹ "))?.split_once(' ')?;
    Some((label, figure.parse().ok()?))
}

fn tap_result(text: &str) -> Option<(&str, TestResult)> {
    let (result, rest) = match text.strip_prefix("not ok ") {
        Some(rest) => (TestResult::Failed, rest),
        None => (TestResult::Passed, text.strip_prefix("ok ")?),
    };
    let (number, title) = rest.split_once(' ')?;
    number.parse::<u64>().ok()?;
    let title = title.strip_prefix("- ").unwrap_or(title);
    Some(match title.split_once(" # ") {
        Some((title, note)) if is_excuse(note) => (title, TestResult::Skipped),
        Some((title, _)) => (title, result),
        None => (title, result),
    })
}

fn is_excuse(note: &str) -> bool {
    note.get(..4)
        .is_some_and(|word| word.eq_ignore_ascii_case("skip") || word.eq_ignore_ascii_case("todo"))
}

fn spec_result(text: &str) -> Option<(&str, TestResult)> {
    let rest = text.strip_prefix(['✔', '✖', '﹣', '⚠'])?.strip_prefix(' ')?;
    let (timed, result) = match rest.rsplit_once(") # ") {
        Some((timed, _)) => (&rest[..=timed.len()], TestResult::Skipped),
        None if text.starts_with('✔') => (rest, TestResult::Passed),
        None => (rest, TestResult::Failed),
    };
    let title = without_time(timed);
    // Other runners use the same marks, but give no fractions of a millisecond.
    timed[title.len()..].contains('.').then_some((title, result))
}

#[derive(Default)]
pub(super) struct Reader {
    outline: Outline,
    /// The depth of the last result. One that is shallower closes a group.
    last_depth: usize,
    has_failed_child: bool,
    /// Files stand in the totals as tests when they fail to load.
    broken_files: u64,
    totals: TestCounts,
    in_recap: bool,
}

impl TestReader for Reader {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let (depth, text) = (indentation(line), line.trim_start());
        if let Some((label, figure)) = total(line) {
            self.read_total(label, figure, tally);
        } else if line == "✖ failing tests:" {
            self.in_recap = true;
        } else if self.in_recap
            && (depth > 0
                || line.is_empty()
                || line.starts_with("test at ")
                || line.starts_with('✖'))
        {
            // The recap repeats failures without their groups.
        } else if let Some((title, result)) = tap_result(text).or_else(|| spec_result(text)) {
            self.in_recap = false;
            self.read_result(depth, &title.replace("\\#", "#"), result, tally);
        } else {
            self.in_recap = false;
            if let Some(title) = text.strip_prefix("# Subtest: ").or(text.strip_prefix("▶ ")) {
                self.outline.enter(depth, title);
            }
        }
    }
}

impl Reader {
    fn read_result(&mut self, depth: usize, title: &str, result: TestResult, tally: &mut Tally) {
        let is_group = depth < std::mem::replace(&mut self.last_depth, depth);
        let has_failed = result == TestResult::Failed;
        let name = self.outline.name(depth, title);
        if is_group {
            if has_failed && !self.has_failed_child {
                tally.broken(&name);
            }
        } else if depth == 0
            && !title.contains(' ')
            && has_extension(title, &["js", "mjs", "cjs", "ts", "mts", "cts"])
        {
            self.broken_files += u64::from(has_failed);
            if has_failed {
                tally.broken(&relative(title));
            }
        } else {
            tally.test(&name, result);
        }
        self.has_failed_child = depth > 0 && (self.has_failed_child || has_failed);
    }

    fn read_total(&mut self, label: &str, figure: u64, tally: &mut Tally) {
        match label {
            "pass" => self.totals.passed = figure,
            "fail" => self.totals.failed = figure.saturating_sub(self.broken_files),
            "cancelled" => self.totals.failed = self.totals.failed.saturating_add(figure),
            "skipped" => self.totals.skipped = figure,
            "todo" => {
                let skipped = self.totals.skipped.saturating_add(figure);
                tally.close(TestCounts { skipped, ..std::mem::take(self).totals });
            }
            _ => {}
        }
    }
}
