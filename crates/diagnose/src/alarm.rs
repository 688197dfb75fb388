//! Judges, without knowing the tool, how strongly one line says that something went wrong.

use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use crate::inventory::without_time;
use crate::network::{OFFLINE, UNREACHABLE};

/// How strongly a line speaks of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Alarm {
    /// It reports progress or success, whatever words it holds.
    Routine,
    None,
    Warning,
    /// It uses a word of failure in passing.
    Mention,
    /// It announces a failure.
    Error,
}

const ANNOUNCING: &[&str] = &[
    "fatal:",
    "fatal error",
    "panic:",
    "panicked",
    "traceback (most",
    "segmentation fault",
    "segfault",
    "core dumped",
    "undefined reference",
    "undefined symbol",
    "command not found",
    ": not found",
    "no such file",
    "permission denied",
    "assertion failed",
    "build failed",
    "tests failed",
    "test failed",
    "failed test",
    "not ok",
    "err!",
    "uncaught",
    "out of memory",
    "no space left",
    "✗",
    "✘",
    "✖",
    "✕",
    "❌",
    "⨯",
    "--- fail",
    "can't locate",
    "is not recognized as",
    "execution halted",
    "died at",
    "dubious,",
    "[-] ",
    "*** [",
    "bail out",
    "stack overflow",
    "abort trap",
    "bus error",
    "failure/error:",
    "' failed (",
    "^-- ",
    "falsifiable",
    "emergency stop",
    "cannot load such file",
    "there is no package called",
    "expectation failed",
    "terminate called",
    "addresssanitizer:",
    "symbol(s) not found",
    "***timeout",
    "***not run",
    "looks like you failed",
    "an error occurred while",
    "requirements could not be resolved",
    "could not resolve dependencies",
];
/// These announce a failure near the start of a line; further on they are often part of a story.
const OPENING: &[&str] =
    &["failed to", "failed with", "failed on", "failed at", "timed out", "error in", "unhandled"];
/// How TeX, Elixir, apt and CMake open an error.
const ERROR_STARTS: &[&str] = &["! ", "** (", "E: ", "CMake Error"];
const ERROR_WORDS: &[&str] = &[
    "error",
    "errors",
    "fail",
    "fails",
    "failed",
    "failure",
    "failures",
    "failing",
    "exception",
    "fatal",
    "panic",
    "aborted",
    "aborting",
    "critical",
    "killed",
    "crashed",
];
const MENTIONING: &[&str] = &[
    "cannot",
    "can't",
    "could not",
    "couldn't",
    "unable to",
    "not found",
    "invalid",
    "missing",
    "unexpected",
    "expected",
    "undefined",
    "denied",
    "refused",
    "unknown",
    "unresolved",
    "unsupported",
    "not available",
    "does not",
    "doesn't",
    "did not",
    "didn't",
    "mismatch",
    "conflict",
    "illegal",
    "timeout",
    "violation",
    "offense",
    "offenses",
    "incompatible",
    "assert",
    "not allowed",
    "must",
    "forbidden",
    "unauthorized",
    "rejected",
    "exit code",
    "exit status",
    "non-zero",
    "too long",
    "problem",
    "problems",
    "actual",
    "got:",
    "broken",
    "exceeded",
];
const WARNING_WORDS: &[&str] = &["warning", "warnings", "warn", "deprecated"];

const ROUTINE_STARTS: &[&str] = &[
    "Compiling ",
    "Checking ",
    "Downloading",
    "Downloaded ",
    "Download ",
    "Collecting ",
    "Installing ",
    "Installed ",
    "Updating ",
    "Locking ",
    "Adding ",
    "Blocking waiting",
    "Fresh ",
    "Finished ",
    "Fetching ",
    "Resolving ",
    "Resolved ",
    "Audited ",
    "Building ",
    "Built ",
    "Using cached ",
    "Requirement already ",
    "Successfully ",
    "Unpacking ",
    "Setting up ",
    "Preparing ",
    "Selecting previously",
    "Processing triggers",
    "Get:",
    "Hit:",
    "Ign:",
    "go: downloading",
    "go: finding",
    "go: extracting",
    "Linking ",
    "Using CPython",
    "Creating virtual",
    "Done in ",
    "Packages: ",
    "Obtaining ",
    "Uninstall",
    "Attempting uninstall",
    "Found existing",
    "Created wheel",
    "Stored in directory",
    "Getting requirements",
    "Looking in ",
    "Prepared ",
    "Generating ",
    "Progress",
    "remote: Co",
    "Receiving objects",
    "npm warn deprecated",
    "npm WARN deprecated",
    "npm notice",
    "npm http",
    "[notice]",
    "added ",
    "up to date",
    "checking ",
    "copying ",
    "creating ",
    "inflating:",
    "ok ",
    "ok\t",
    "PASS",
    "--- PASS",
    "=== RUN",
    "=== PAUSE",
    "=== CONT",
    "--- SKIP",
    "✓",
    "✔",
    "√",
    "# Subtest",
    "[ RUN ",
    "[+] ",
    "▸ ",
    "[       OK ]",
    "test result: ok",
    "SKIP",
    "Retrieving ",
    "- Installing ",
    "- Downloading ",
    "Registering ",
    "Preprocessing ",
    "Configuring ",
    "Cloning into ",
    "Extracting ",
    "Pulling ",
    "Scanning dependencies",
    "Built target ",
    "-- Looking for ",
    "-- Performing Test ",
    "-- Installing",
    "Loading package ",
    "[ SKIP",
    "XFAIL",
    "XPASS",
    "debconf:",
    "(Reading database",
    "[debug]",
    "update-alternatives:",
    "---> ",
    "Removing intermediate container",
    "Digest: sha256:",
    "Status: Downloaded newer",
];
const ROUTINE_ENDS: &[&str] = &[
    " ok",
    ".ok",
    " OK",
    " PASSED",
    "Passed",
    "Skipped",
    " ignored",
    " UP-TO-DATE",
    " NO-SOURCE",
    " SUCCESS",
    "[OK]",
    "... skipped",
    "' started.",
    ": Pulling fs layer",
    ": Waiting",
    ": Verifying Checksum",
    ": Download complete",
    ": Pull complete",
    ": Already exists",
];

#[derive(Clone, Copy)]
enum Kind {
    Announcing,
    Opening,
    ErrorWord,
    Mentioning,
    Warning,
}

const VOCABULARY: [(Kind, &[&str]); 7] = [
    (Kind::Announcing, UNREACHABLE),
    (Kind::Announcing, OFFLINE),
    (Kind::Announcing, ANNOUNCING),
    (Kind::Opening, OPENING),
    (Kind::ErrorWord, ERROR_WORDS),
    (Kind::Mentioning, MENTIONING),
    (Kind::Warning, WARNING_WORDS),
];

fn kind_of(mut pattern: usize) -> Kind {
    for (kind, words) in VOCABULARY {
        match pattern.checked_sub(words.len()) {
            Some(later) => pattern = later,
            None => return kind,
        }
    }
    Kind::Warning
}

static WORDS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .match_kind(MatchKind::LeftmostLongest)
        .kind(Some(AhoCorasickKind::DFA))
        .build(VOCABULARY.iter().flat_map(|(_, words)| words.iter()))
        .ok()
});

/// Pieces of the words of failure, for searching any amount of raw text. They are few,
/// case-sensitive and four bytes long at least, so that the search runs with SIMD at several GB/s.
#[derive(Clone, Copy)]
pub(crate) enum Stems {
    /// Also found in many lines that only mention an error.
    Broad,
    Narrow,
}

const SHARED_STEMS: &[&str] = &[
    "RROR",
    "ERR!",
    "FAIL",
    "FATAL",
    "Traceb",
    "not ok",
    "No space",
    "fault (",
    "undefined ref",
    "● ",
    "✖ ",
    "✖\x1b",
    "✗ ",
    "✗\x1b",
    "✘ ",
    "✘\x1b",
    "❌ ",
    "❌\x1b",
    "[-] ",
    "  1) ",
    "** (",
    "\nE   ",
];
const BROAD_STEMS: &[&str] = &[
    "rror",
    "fail",
    "Fail",
    "panic",
    "xcept",
    "atal",
    "not found",
    "No such",
    "denied",
    "imed out",
];
const NARROW_STEMS: &[&str] =
    &["rror:", "rror[", "rror]", "rror TS", "anicked", "anic:", "xception:", "atal:"];

impl Stems {
    /// The offset of the last byte of the first stem.
    pub(crate) fn find(self, bytes: &[u8]) -> Option<usize> {
        static SEARCHERS: [OnceLock<Option<AhoCorasick>>; 2] = [const { OnceLock::new() }; 2];
        let searcher = SEARCHERS[self as usize].get_or_init(|| {
            let own = match self {
                Self::Broad => BROAD_STEMS,
                Self::Narrow => NARROW_STEMS,
            };
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostFirst)
                .build(own.iter().chain(SHARED_STEMS))
                .ok()
        });
        Some(searcher.as_ref()?.find(bytes)?.end() - 1)
    }
}

pub(crate) fn judge(text: &str) -> Alarm {
    locate(text).0
}

/// The line's alarm, and the offset of the word that raised it.
pub(crate) fn locate(text: &str) -> (Alarm, usize) {
    if is_routine(without_tag(text.trim_start())) || is_passing_spec(text) {
        return (Alarm::Routine, 0);
    }
    if ERROR_STARTS.iter().any(|start| text.starts_with(start)) {
        return (Alarm::Error, 0);
    }
    let mut strongest = (if is_numbered_report(text) { Alarm::Mention } else { Alarm::None }, 0);
    for found in WORDS.iter().flat_map(|words| words.find_iter(text)) {
        let (before, word, after) =
            (&text[..found.start()], &text[found.range()], &text[found.end()..]);
        let alarm = match kind_of(found.pattern().as_usize()) {
            Kind::ErrorWord => judge_error_word(before, word, after),
            _ if word.is_ascii() && is_part_of_name(before, word, after) => Alarm::None,
            Kind::Announcing => Alarm::Error,
            Kind::Opening if before.split_whitespace().nth(2).is_none() => Alarm::Error,
            Kind::Opening | Kind::Mentioning => Alarm::Mention,
            // What follows a warning's label is part of the warning.
            Kind::Warning if after.starts_with([':', ']']) || word.starts_with("WARN") => {
                return strongest.max((Alarm::Warning, found.start()));
            }
            Kind::Warning => Alarm::Warning,
        };
        if alarm > strongest.0 {
            strongest = (alarm, found.start());
        }
        if alarm == Alarm::Error {
            break;
        }
    }
    strongest
}

/// A line without an opening such as `[12/300]` or `[INFO]`.
fn without_tag(text: &str) -> &str {
    let is_neutral = |tag: &str| {
        tag.eq_ignore_ascii_case("info")
            || (tag.contains(char::is_numeric)
                && !tag.contains(char::is_uppercase)
                && !tag.starts_with("gw"))
    };
    let tagged = text.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    tagged.filter(|(tag, _)| is_neutral(tag)).map_or(text, |(_, rest)| rest)
}

/// `1) title`, with which many test runners open the report of a failure.
pub(crate) fn is_numbered_report(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with(|c: char| c.is_ascii_digit())
        && text.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(") ")
}

fn is_routine(text: &str) -> bool {
    let first = text.as_bytes().first();
    let starts = |start: &&str| start.as_bytes().first() == first && text.starts_with(start);
    if ROUTINE_STARTS.iter().any(starts) {
        // As in `Building app ... failed`. A passing test's title may end so too.
        let is_progress = text.starts_with(char::is_alphabetic)
            && !text.starts_with("ok")
            && !text.starts_with("PASS");
        return !(is_progress
            && ["FAILED", "ERROR", " failed", " error"].iter().any(|word| text.ends_with(word)));
    }
    let untimed = without_time(text);
    ROUTINE_ENDS.iter().any(|end| untimed.ends_with(end))
        || (text.starts_with("Test ") && text.contains("' passed "))
        || text.contains(" XFAIL ")
        || is_counter(text)
        || ((text.ends_with("%]") || text.starts_with("[gw")) && text.contains(" PASSED"))
}

/// sbt's `[info] - title`, which would end in stars had it not passed.
fn is_passing_spec(text: &str) -> bool {
    text.strip_prefix("[info] ").is_some_and(|rest| rest.trim_start().starts_with("- "))
        && !text.contains(" *** ")
}

/// As in `TEST 12/300 [2 workers]`.
fn is_counter(text: &str) -> bool {
    let count = text.strip_prefix("TEST ").and_then(|rest| rest.split_once('/'));
    count.is_some_and(|(done, _)| done.parse::<u32>().is_ok())
}

fn judge_error_word(before: &str, word: &str, after: &str) -> Alarm {
    let ends_type_name = matches!(word, "Error" | "Exception" | "Failure" | "Failed")
        && before.ends_with(|character: char| character.is_ascii_alphanumeric());
    if ends_type_name {
        let is_raised = after.starts_with(": ")
            || matches!(after, ":" | ")")
            || (after.is_empty() && !before.trim().contains(' '));
        return if is_raised { Alarm::Error } else { Alarm::None };
    }
    if is_part_of_name(before, word, after) || counts_none(before, after) {
        return Alarm::None;
    }
    let is_label = after.starts_with([':', ']', '[', '!']) && !after.starts_with("::");
    let is_shouted = word.bytes().all(|byte| byte.is_ascii_uppercase());
    let opens_line = !before.contains(char::is_alphabetic) && !after.starts_with(['(', ',']);
    let ends_sentence = word.eq_ignore_ascii_case("failed") && after.len() <= 1;
    if is_label || is_shouted || opens_line || ends_sentence || before.ends_with(": ") {
        Alarm::Error
    } else {
        Alarm::Mention
    }
}

/// As in `-Werror`, `error_chain`, `src/errors/` or `error.rs`.
fn is_part_of_name(before: &str, word: &str, after: &str) -> bool {
    let joins = |character: char| character.is_alphanumeric() || "_-/\\@".contains(character);
    let joined_before = before.ends_with(joins)
        || before.ends_with("::")
        || before.strip_suffix('.').is_some_and(|rest| rest.ends_with(joins));
    let joined_after = after.starts_with(joins)
        || after.strip_prefix('.').is_some_and(|rest| rest.starts_with(joins));
    (joined_before && word.starts_with(char::is_alphabetic))
        || (joined_after && word.ends_with(char::is_alphabetic))
}

/// As in `0 failed`, `no errors` or `Failures: 0`.
fn counts_none(before: &str, after: &str) -> bool {
    let last_word = before.trim_end().rsplit([' ', '(', ',', '\t']).next().unwrap_or_default();
    let figure = after.trim_start_matches([':', '=', ' ']);
    matches!(last_word, "0" | "no" | "No" | "without" | "expected" | "Expected")
        || figure
            .strip_prefix('0')
            .is_some_and(|rest| rest.is_empty() || rest.starts_with([',', ' ', ')']))
}

/// A digest under which lines that differ only in their figures and spacing are the same.
pub(crate) fn shape(line: &[u8]) -> u64 {
    line.iter().filter(|&&byte| byte > b'9').fold(0, |hash: u64, &byte| {
        (hash.rotate_left(5) ^ u64::from(byte)).wrapping_mul(0x517c_c1b7_2722_0a95)
    })
}
