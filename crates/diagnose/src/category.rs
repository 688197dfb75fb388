//! Decides the kind of a failure, and tells infrastructure from code.

use ci_heal_types::Category;

use crate::alarm::Alarm;
use crate::evidence::Evidence;
use crate::finding::Role;
use crate::network::UNREACHABLE;
use crate::steps::Verdict;

/// The runner speaks in the last lines of a step.
const RUNNER_LINES: usize = 8;
const CLOSING_LINES: usize = 25;
const CLOSING_ERRORS: usize = 15;
/// The exit codes of `timeout`, and of a shell that finds no such command.
const TIMEOUT_STATUS: i32 = 124;
const NOT_FOUND_STATUS: i32 = 127;

const RUNNER_OPENINGS: &[&str] = &["The ", "No output ", "Failed to download action"];

// All other phrases are in lower case.
const RUNNER_LOST: &[&str] = &[
    "runner has received a shutdown signal",
    "lost communication with the server",
    "account payments have failed",
    "spending limit",
    "account is locked due to a billing",
    "was not acquired by runner",
    "hosted runner encountered an error",
    "failed to download action",
    "actions budget",
];
const OUT_OF_TIME: &[&str] = &[
    "has timed out after",
    "exceeded the maximum execution time",
    "no output has been received",
    "exceeded the maximum time limit",
];
const DISK_FULL: &[&str] =
    &["no space left on device", "not enough space on the disk", "disk quota exceeded"];
/// A service is down, or the machine is out of memory.
const OUTAGE: &[&str] = &[
    "service unavailable",
    "bad gateway",
    "gateway timeout",
    "gateway time-out",
    "too many requests",
    "toomanyrequests",
    "rate limit exceeded",
    "rate limited",
    "secondary rate limit",
    "econnreset",
    "etimedout",
    "esockettimedout",
    "connection reset",
    "connection timed out",
    "read timed out",
    "i/o timeout",
    "tls handshake timeout",
    "socket hang up",
    "error 502",
    "error 503",
    "error: 500",
    "error: 502",
    "error: 503",
    "error: 504",
    "response: 50",
    "got 502",
    "got 503",
    "got 504",
    "status code 50",
    "http 50",
    "too many 50",
    "remote end hung up",
    "early eof",
    "cannot connect to the docker daemon",
    "hash sum mismatch",
    "(fetch first)",
    "on zipfile",
    "failed to connect to",
    "\"code\": 50",
    "internal server error",
    "outofmemoryerror",
    "heap out of memory",
    "cannot allocate memory",
    "temporarily unavailable",
];
const TEST_FAILED: &[&str] = &[
    "tests failed",
    "test failed",
    "failed test",
    "test failure",
    "assertion",
    "failures:",
    "failures!",
    "failed examples",
    "specs failed",
    "not ok ",
    "expect(",
    "test timeout of",
    "failing test",
];
const PHRASES: &[(Category, &[&str])] = &[
    (
        Category::Format,
        &[
            "not formatted",
            "properly formatted",
            "reformat",
            "formatting issue",
            "formatting error",
            "formatting check",
            "code style issues",
            "gofmt",
            "clang-format",
            "treefmt",
            "trailing whitespace",
            "spotless",
            "incorrectly sorted",
        ],
    ),
    (
        Category::Dependency,
        &[
            "could not resolve dependenc",
            "unable to locate package",
            "unmet dependenc",
            "lockfile",
            "lock file",
            "could not find gem",
            "packagesnotfound",
            "vulnerabilit",
            "dependabot",
            "required but not available",
            "could not be resolved to an installable",
            "no installation candidate",
            "compatible versions",
            "failed to resolve dependenc",
        ],
    ),
    (
        Category::Config,
        &[
            "command not found",
            ": not found",
            "is not recognized as",
            "not accessible by integration",
            "permission to",
            "bad credentials",
            "input required",
            "unable to resolve action",
            "invalid workflow",
            "missing script",
            "dubious ownership",
            "unsafe repository",
            "changelog",
            "cannot publish over",
            "authentication failed",
            "unauthorized",
            "returned error: 403",
            "eneedauth",
            "no rule to make target",
            "unrecognized argument",
            "unknown option",
            "unexpected argument",
            "is not set",
            "password required",
            "pull request title",
            "pr title",
            "required label",
            "unknown revision",
            "couldn't find remote ref",
            "could not read username",
            "not a git repository",
            "unable to locate executable",
            "deprecated version of",
        ],
    ),
    (Category::Timeout, &["tests timeout", "timed out waiting", "command timed out"]),
    (
        Category::Compile,
        &[
            "compilation failed",
            "compilation error",
            "failed to compile",
            "undefined reference",
            "linker command failed",
            "build error",
            "error during build",
            "build failed with",
            "cmake error",
            "could not compile",
            "module not found: ",
        ],
    ),
    (Category::Test, TEST_FAILED),
    (Category::Timeout, &["timed out", "timeout exceeded", "deadline exceeded"]),
    (Category::Compile, &["syntax error", "syntaxerror"]),
    (
        Category::Lint,
        &["lint", "offenses", "violation", "unused ", "broken link", "dead link", "misspell"],
    ),
];
/// Words of a command that say what it checks.
const COMMANDS: &[(Category, &[&str])] = &[
    (Category::Format, &["fmt", "gofmt", "prettier", "black", "isort", "spotlesscheck"]),
    (Category::Type, &["tsc", "mypy", "pyright", "typecheck", "types", "flow", "phpstan"]),
    (
        Category::Lint,
        &[
            "lint",
            "eslint",
            "clippy",
            "vet",
            "ruff",
            "flake8",
            "pylint",
            "rubocop",
            "shellcheck",
            "markdownlint",
            "codespell",
            "typos",
            "spellcheck",
            "cspell",
            "golangci",
            "commitlint",
            "stylelint",
            "yamllint",
            "actionlint",
            "linter",
            "lychee",
            "reviewdog",
            "checker",
        ],
    ),
    (Category::Format, &["format"]),
    (
        Category::Test,
        &[
            "test",
            "tests",
            "pytest",
            "jest",
            "vitest",
            "rspec",
            "ctest",
            "e2e",
            "tox",
            "phpunit",
            "playwright",
        ],
    ),
    (Category::Compile, &["build", "compile", "make", "cmake", "ninja"]),
    (Category::Dependency, &["install", "audit", "sync", "restore"]),
];
/// Words that suggest no more than that the command checks something.
const CHECKING: &[&str] = &["check", "checks", "validate", "verify", "links"];
/// When tools disagree, the outer one is right: a test may print a compiler's error, and an
/// installer may run a compiler.
const PRECEDENCE: &[Category] = &[
    Category::Timeout,
    Category::Test,
    Category::Dependency,
    Category::Compile,
    Category::Type,
    Category::Lint,
    Category::Format,
    Category::Config,
];

/// What the runner itself says ended the step.
pub(crate) fn of_runner(evidence: &Evidence) -> Option<Category> {
    let closing = evidence
        .texts
        .iter()
        .rev()
        .take(RUNNER_LINES)
        .map(|text| text.trim_start_matches("Error: "));
    // A test's name or message may hold the same words, but does not open like the runner's sentences.
    let closing = lowercase(
        closing.filter(|text| RUNNER_OPENINGS.iter().any(|opening| text.starts_with(opening))),
    );
    if holds_any(&closing, RUNNER_LOST) {
        Some(Category::Infrastructure)
    } else {
        holds_any(&closing, OUT_OF_TIME).then_some(Category::Timeout)
    }
}

/// How a step ended, for when its output does not say.
#[derive(Clone, Copy)]
pub(crate) struct Ending {
    pub(crate) verdict: Verdict,
    pub(crate) exit_code: Option<i32>,
    pub(crate) is_action: bool,
}

pub(crate) fn of_output(evidence: &Evidence, command: &str, ending: Ending) -> Category {
    let last = |alarm, count| {
        lowercase(evidence.reaching(alarm).rev().take(count).map(|index| evidence.texts[index]))
    };
    let errors = last(Alarm::Error, CLOSING_ERRORS);
    let closing = last(Alarm::None, CLOSING_LINES);
    let says = |phrases| holds_any(&errors, phrases) || holds_any(&closing, phrases);
    let by_phrase =
        |text: &str| PHRASES.iter().find(|(_, phrases)| holds_any(text, phrases)).map(|row| row.0);

    let of_tools = of_tools(evidence);
    // A test or a source line may print anything, so the network is blamed only without those.
    let blames_code = of_tools.map_or(says(TEST_FAILED), |kind| kind != Category::Dependency);
    let may_fill_disk = !blames_code || of_tools == Some(Category::Compile);
    if (may_fill_disk && says(DISK_FULL)) || (!blames_code && (says(OUTAGE) || says(UNREACHABLE))) {
        return Category::Infrastructure;
    }
    let of_ending = match (ending.verdict, ending.exit_code) {
        (Verdict::Cancelled, _) | (_, Some(TIMEOUT_STATUS)) => Some(Category::Timeout),
        (_, Some(NOT_FOUND_STATUS)) => Some(Category::Config),
        _ => None,
    };
    let is_checker =
        [command, &closing].iter().any(|text| words(text).any(|word| CHECKING.contains(&word)));
    of_tools
        .or(of_ending)
        .or_else(|| by_phrase(&errors))
        .or_else(|| by_phrase(&last(Alarm::None, RUNNER_LINES)))
        .or_else(|| of_command(command))
        .or_else(|| by_phrase(&last(Alarm::Mention, CLOSING_ERRORS)))
        .or_else(|| by_phrase(&closing))
        .or_else(|| is_checker.then_some(Category::Lint))
        // An action that fails without running any tool objects to its inputs or permissions.
        .unwrap_or(if ending.is_action { Category::Config } else { Category::Unknown })
}

fn of_tools(evidence: &Evidence) -> Option<Category> {
    let first_among = |roles: &[Role]| {
        PRECEDENCE.iter().copied().find(|&category| {
            (category == Category::Test && !evidence.failed_tests.is_empty())
                || evidence
                    .findings
                    .iter()
                    .any(|(_, found)| found.category == category && roles.contains(&found.role))
        })
    };
    first_among(&[Role::Cause]).or_else(|| first_among(&[Role::Symptom, Role::Summary]))
}

fn of_command(command: &str) -> Option<Category> {
    let command = command.to_ascii_lowercase();
    let without_flags = command.split_whitespace().filter(|word| !word.starts_with('-'));
    let used: Vec<&str> = without_flags.flat_map(words).collect();
    COMMANDS.iter().find(|(_, names)| names.iter().any(|name| used.contains(name))).map(|row| row.0)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_ascii_alphanumeric())
}

fn lowercase<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.collect::<Vec<_>>().join("\n").to_ascii_lowercase()
}

fn holds_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}
