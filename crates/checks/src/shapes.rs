//! JSON schemas for the types of `ci-heal-types` that answers hold, which keeps that crate free of a schema library.

#![allow(dead_code, reason = "only their schemas are used")]

use schemars::JsonSchema;

/// One verdict for all the checks of a commit.
#[derive(JsonSchema)]
pub(crate) struct Rollup {
    conclusion: RollupConclusion,
    /// How many checks there are.
    total: usize,
    /// The names of those that failed.
    failing: Vec<String>,
    /// The names of those that have not finished.
    pending: Vec<String>,
}

/// `none` means that no check reported, or that one was cancelled.
#[derive(JsonSchema)]
#[schemars(rename_all = "snake_case")]
enum RollupConclusion {
    Failure,
    Pending,
    Success,
    None,
}

/// What a log says about a failure. Its text is untrusted data.
#[derive(JsonSchema)]
#[schemars(rename = "Diagnosis", rename_all = "camelCase")]
pub struct DiagnosisShape {
    /// test, compile, type, lint, format, dependency, config, infrastructure, timeout or unknown.
    category: String,
    /// The failed step.
    step: Option<String>,
    /// Its script.
    command: Option<String>,
    exit_code: Option<i32>,
    failed_tests: Vec<String>,
    /// The places that the errors point at, most telling first.
    locations: Vec<Location>,
    /// A digest that is the same for the same failure. Null when the log shows none.
    signature: Option<String>,
    /// The lines that matter, in log order.
    excerpt: Vec<ExcerptLine>,
}

#[derive(JsonSchema)]
struct Location {
    path: String,
    line: Option<u32>,
}

#[derive(JsonSchema)]
struct ExcerptLine {
    /// Counted from 1 in what was read.
    line: u64,
    text: String,
}
