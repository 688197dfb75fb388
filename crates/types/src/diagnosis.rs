//! What a log says about a failure.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The failed step of a log, why it failed, and the lines that show it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnosis {
    /// The kind of failure.
    pub category: Category,
    /// The failed step, as the log names it.
    pub step: Option<String>,
    /// The script of the failed step.
    pub command: Option<String>,
    /// The exit code of the failed step.
    pub exit_code: Option<i32>,
    /// The tests that failed, named as in an [`Inventory`](crate::Inventory).
    pub failed_tests: Vec<String>,
    /// The places that the errors point at, most telling first.
    pub locations: Vec<Location>,
    /// Absent when the log shows no failure.
    pub signature: Option<Signature>,
    /// The lines that matter, in log order.
    pub excerpt: Vec<ExcerptLine>,
}

impl Diagnosis {
    /// Whether the project's own source is at fault, and not its surroundings.
    pub fn blames_source(&self) -> bool {
        use Category::{Compile, Format, Lint, Test, Type};
        matches!(self.category, Test | Compile | Type | Lint | Format)
            || !self.failed_tests.is_empty()
    }
}

/// The kind of a failure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    /// A test failed.
    Test,
    /// The source does not build.
    Compile,
    /// A type checker objects.
    Type,
    /// A linter objects.
    Lint,
    /// A formatter would change a file.
    Format,
    /// Dependencies do not resolve, or a lockfile is stale.
    Dependency,
    /// The workflow or a tool is set up wrongly.
    Config,
    /// The runner, the network or the account failed, not the code.
    Infrastructure,
    /// A step or the job ran out of time.
    Timeout,
    /// None of the above could be told.
    #[default]
    Unknown,
}

impl fmt::Display for Category {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// The file, without the runner's workspace folder.
    pub path: String,
    /// The line, from 1, where the tool gave one.
    pub line: Option<u32>,
}

/// One line of an excerpt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExcerptLine {
    /// The line's number in the log, from 1.
    pub line: u64,
    /// The line without timestamp, colour or secrets.
    pub text: String,
}

/// A digest of a failure that ignores folders, times, addresses and line numbers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Signature(pub String);

impl fmt::Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
