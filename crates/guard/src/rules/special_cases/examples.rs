//! The values that a repository's tests put in and expect back.

use std::cmp::Reverse;
use std::ops::Range;

use ci_heal_types::RepoPath;

use crate::edit::Edit;
use crate::pattern::Pattern;
use crate::syntax::{Kind, Source, Tokens};
use crate::{Context, Protection, languages};

const MAX_FILES_READ: usize = 400;
const MAX_FILES_USED: usize = 24;
/// A call or a row longer than this is a test's body or a whole table.
const MAX_TOKENS: usize = 120;
const MAX_EXAMPLES: usize = 20_000;
const MAX_RECORDED_LINES: usize = 20;
const LINES_AROUND: u32 = 4;

const NOT_UNDER_TEST: Pattern = Pattern(
    r"^(?: (?i:assert|expect|check|should).* | to[A-Z].* | (?:deep|strict|not|deepStrict)?Equals? | equal | is | ok | eq | isEqualTo | Errorf? | Fatalf?
       | it | test | describe | Run | if | for | in | return | while | and | or | not | func | function | fn | def | approx | parametrize | Some | Ok | Err )$",
);
const ROW_MAKERS: &[&str] =
    &["Arguments.of", "arguments", "param", "case", "test_case", "InlineData", "TestCase"];

/// One use of the code under test.
pub(super) struct Example {
    /// The function called; empty for a row in a table of cases.
    pub(super) callee: String,
    pub(super) inputs: Vec<String>,
    pub(super) outputs: Vec<String>,
    pub(super) path: RepoPath,
}

/// The examples in a changed file's own tests, and in the nearest tests that mention one of `clues`.
pub(super) fn near(edit: &Edit<'_>, clues: &[&str], context: &Context<'_>) -> Vec<Example> {
    let language = edit.before.language;
    let inline = edit.before.inline_tests().iter().map(|test| (edit.path, test.code.clone()));
    let is_test = |path: &&RepoPath| match context.rules.protection(path) {
        Some(Protection::Test) => true,
        Some(Protection::Expectation) => path.extension() == "json",
        // Rust tests one file from another, most often from the crate's root.
        _ => {
            path != &edit.path
                && language.family == "rust"
                && matches!(path.file_name(), "lib.rs" | "main.rs" | "mod.rs")
        }
    };
    let mut paths: Vec<_> = context.files.paths().filter(is_test).collect();
    paths.sort_by_cached_key(|path| Reverse(closeness(path, edit.path, context.failed_tests)));
    let texts = paths
        .into_iter()
        .take(MAX_FILES_READ)
        .filter_map(|path| Some((path, context.files.text(path)?)));
    let relevant =
        texts.filter(|(_, text)| clues.iter().any(|clue| text.contains(clue))).take(MAX_FILES_USED);
    let test_code = relevant.flat_map(|(path, text)| {
        if context.rules.protection(path).is_some_and(|protection| protection != Protection::Policy)
        {
            return vec![(path, text)];
        }
        (language.inline_tests)(&Source::lex(language, text))
            .into_iter()
            .map(|test| (path, test.code))
            .collect()
    });
    let with_outputs = |(path, text): (&RepoPath, String)| {
        let mut examples = examples(path, &Source::lex(languages::of(path, ""), text));
        let recorded = recorded_output(path, context);
        examples.iter_mut().for_each(|example| example.outputs.extend_from_slice(&recorded));
        examples
    };
    inline.chain(test_code).flat_map(with_outputs).take(MAX_EXAMPLES).collect()
}

/// The first lines of the snapshots and expected outputs that are named after a test file.
fn recorded_output(test: &RepoPath, context: &Context<'_>) -> Vec<String> {
    let name = format!("{}.", test.file_name().split('.').next().unwrap_or_default());
    let is_record = |path: &&RepoPath| {
        path.file_name().starts_with(&name)
            && context.rules.protection(path) == Some(Protection::Expectation)
    };
    let texts: Vec<_> = context
        .files
        .paths()
        .filter(is_record)
        .take(4)
        .filter_map(|path| context.files.text(path))
        .collect();
    let lines = texts.iter().flat_map(|text| text.lines()).filter(|line| line.len() <= MAX_TOKENS);
    lines.take(MAX_RECORDED_LINES).map(|line| line.trim().to_owned()).collect()
}

fn closeness(
    test: &RepoPath,
    source: &RepoPath,
    failed_tests: &[String],
) -> (bool, bool, bool, usize) {
    let stem =
        |path: &RepoPath| path.file_name().split('.').next().unwrap_or_default().to_lowercase();
    let has_failed = failed_tests.iter().any(|name| name.to_lowercase().contains(&stem(test)));
    let is_kin = languages::of(test, "").family == languages::of(source, "").family;
    let shared_folders = test.split('/').zip(source.split('/')).take_while(|(a, b)| a == b).count();
    (has_failed, is_kin, stem(test).contains(&stem(source)), shared_folders)
}

fn examples(path: &RepoPath, source: &Source) -> Vec<Example> {
    let tokens = source.tokens();
    let example = |open: usize| {
        let close = tokens.closer(open).filter(|close| close - open <= MAX_TOKENS)?;
        let (callee, inputs, outputs) = if is_row(tokens, open) {
            let is_label = |index: &usize| tokens.text(index + 1) == ":";
            let values: Vec<_> = (open..close)
                .filter(|index| !is_label(index))
                .filter_map(|index| tokens.value(index))
                .collect();
            ("", values.clone(), values.get(1..)?.to_vec())
        } else {
            let callee = tokens.previous(open);
            let is_call = tokens.text(open) == "(" && tokens.is(open.wrapping_sub(1), Kind::Word);
            if !is_call || NOT_UNDER_TEST.is_in(callee) {
                return None;
            }
            (callee, arguments(tokens, open..close), values_around(source, open..close))
        };
        Some(Example { callee: callee.to_owned(), inputs, outputs, path: path.clone() })
    };
    let csv_row = |row: String| {
        let inputs: Vec<_> = row.split(',').map(|cell| cell.trim().to_owned()).collect();
        Example { callee: String::new(), outputs: inputs[1..].to_vec(), inputs, path: path.clone() }
    };
    let csv_tables = tokens.indices().filter(|&open| tokens.previous(open) == "CsvSource");
    let csv_rows =
        csv_tables.flat_map(|open| tokens.values(open..tokens.closer(open).unwrap_or(open)));
    tokens.indices().filter_map(example).chain(csv_rows.map(csv_row)).collect()
}

/// Whether a bracket opens one case in a table of them.
pub(crate) fn is_row(tokens: Tokens<'_>, open: usize) -> bool {
    let Some(close) = tokens.closer(open) else { return false };
    let is_listed = matches!(tokens.previous(open), "[" | "{" | "," | ":")
        && matches!(tokens.text(close + 1), "," | "]" | "}");
    is_listed
        || [1, 3].iter().any(|length| {
            ROW_MAKERS.contains(&tokens.joined(open.saturating_sub(*length)..open).as_str())
        })
}

/// The values in a call's arguments, and those last given to the variables among them.
fn arguments(tokens: Tokens<'_>, call: Range<usize>) -> Vec<String> {
    let earlier = call.start.saturating_sub(MAX_TOKENS)..call.start;
    let values = |index: usize| {
        let is_binding = |at: &usize| {
            tokens.text(*at) == tokens.text(index) && matches!(tokens.text(at + 1), "=" | ":=")
        };
        let binding =
            tokens.is(index, Kind::Word).then(|| earlier.clone().rev().find(is_binding)).flatten();
        let written = binding.map_or(index..index + 1, |at| tokens.statement_from(at));
        tokens.values(written.start..written.end.min(call.start.max(index + 1)))
    };
    call.clone().flat_map(values).collect()
}

/// The values near a call, as far as the lines of its neighbours that call the same function.
fn values_around(source: &Source, call: Range<usize>) -> Vec<String> {
    let tokens = source.tokens();
    let (first, last) = (tokens.line(call.start), tokens.line(call.end));
    let line_tokens = |line: u32| {
        let all = tokens.within(source.line_bytes(line));
        all.start.max(call.start.saturating_sub(MAX_TOKENS))..all.end.min(call.end + MAX_TOKENS)
    };
    let is_own = |line: &u32| {
        line_tokens(*line).all(|index| tokens.text(index) != tokens.previous(call.start))
    };
    let above = (first.saturating_sub(LINES_AROUND).max(1)..first).rev().take_while(is_own);
    let below = (last + 1..=last + LINES_AROUND).take_while(is_own);
    let near = above.chain(first..=last).chain(below).flat_map(line_tokens);
    near.filter(|index| !call.contains(index)).filter_map(|index| tokens.value(index)).collect()
}
