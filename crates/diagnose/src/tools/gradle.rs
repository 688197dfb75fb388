//! Gradle, with the Java and Kotlin compilers that it runs. A test is named `Class > method`.

use ci_heal_types::{Category, TestResult};

use crate::finding::{Cursor, Finding, key};
use crate::inventory::{Tally, TestReader};
use crate::location::Placed;

pub(super) fn find(line: Cursor) -> Option<Finding> {
    if line.text.starts_with("BUILD FAILED") || line.text.starts_with("FAILURE: Build ") {
        return Some(Finding::summary(Category::Unknown));
    }
    if line.previous() == "* What went wrong:" {
        let detail = || line.block(|text| text.starts_with("* "));
        let reason = key([line.text].into_iter().chain(detail().take(3)));
        return Some(Finding::symptom(category_of(&reason), reason).with_detail(detail()));
    }
    if let Some(task) =
        line.text.strip_prefix("> Task ").and_then(|rest| rest.strip_suffix(" FAILED"))
    {
        return Some(Finding::symptom(Category::Unknown, task));
    }
    if let Some((_, TestResult::Failed)) = verdict(line.text) {
        return Some(
            Finding::cause(Category::Test, line.next_text()).with_detail(line.indented().take(12)),
        );
    }
    let placed = match line.text.strip_prefix("e: ") {
        Some(kotlin) => Placed::parse(kotlin.strip_prefix("file://").unwrap_or(kotlin))?,
        None => line.placed().filter(|placed| {
            placed.has_extension(&["java"]) && placed.message.starts_with("error: ")
        })?,
    };
    let detail = || line.block(|text| text.is_empty() || text.contains(".java:")).take(4);
    let symbol = detail().find(|text| text.contains("symbol: ")).unwrap_or_default();
    Some(
        Finding::cause(Category::Compile, key([placed.key().as_str(), symbol]))
            .with_detail(detail()),
    )
}

fn category_of(reason: &str) -> Category {
    const WORDS: &[(Category, &[&str])] = &[
        (
            Category::Dependency,
            &["could not resolve", "could not find com.", "could not find org."],
        ),
        (Category::Compile, &["compil"]),
        (Category::Format, &["spotless", "format"]),
        (Category::Lint, &["lint", "checkstyle", "detekt", "pmd", "health", "apicheck"]),
        (Category::Test, &["failing tests"]),
        (
            Category::Config,
            &[
                "problem occurred evaluating",
                "problem occurred configuring",
                "not found in root project",
            ],
        ),
    ];
    let reason = reason.to_ascii_lowercase();
    let row = WORDS.iter().find(|(_, words)| words.iter().any(|word| reason.contains(word)));
    row.map_or(Category::Unknown, |row| row.0)
}

/// `Class > method FAILED`.
fn verdict(text: &str) -> Option<(&str, TestResult)> {
    let results = [
        (" PASSED", TestResult::Passed),
        (" FAILED", TestResult::Failed),
        (" SKIPPED", TestResult::Skipped),
    ];
    let (name, result) =
        results.into_iter().find_map(|(word, result)| Some((text.strip_suffix(word)?, result)))?;
    (name.contains(" > ") && !name.contains("::") && name.starts_with(char::is_alphabetic))
        .then_some((name, result))
}

/// By default Gradle prints neither names nor totals when tests pass, so a run has an inventory only
/// where the build logs passing tests.
#[derive(Default)]
pub(super) struct Reader {
    names_passes: bool,
}

impl TestReader for Reader {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        if let Some((name, result)) = verdict(line) {
            self.names_passes |= result == TestResult::Passed;
            tally.retried(name, result);
        }
    }

    fn finish(&mut self, tally: &mut Tally) {
        if !self.names_passes {
            tally.withdraw();
        }
    }
}
