//! Decides the kind of a failure, and tells infrastructure from code.

use ci_heal_types::Category;

use crate::alarm::Alarm;
use crate::evidence::Evidence;
use crate::finding::Role;
use crate::network::UNREACHABLE;

/// The runner speaks in the last lines of a step.
const RUNNER_LINES: usize = 8;
const CLOSING_LINES: usize = 40;
const CLOSING_ERRORS: usize = 60;

// All phrases are in lower case.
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
const OUTAGE: &[&str] = &[
    "service unavailable",
    "bad gateway",
    "gateway timeout",
    "gateway time-out",
    "too many requests",
    "toomanyrequests",
    "rate limit",
    "500 internal server error",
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
    "got 50",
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
];
const PHRASES: &[(Category, &[&str])] = &[
    (
        Category::Format,
        &[
            "not formatted",
            "not properly formatted",
            "reformat",
            "formatting",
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
            "authentication",
            "unauthorized",
            "returned error: 403",
            "eneedauth",
            "no rule to make target",
            "unrecognized argument",
            "unknown option",
            "unexpected argument",
            "is not set",
            "username and password required",
            "pull request title",
            "label",
        ],
    ),
    (Category::Timeout, &["timed out", "timeout exceeded", "tests timeout", "deadline exceeded"]),
    (
        Category::Compile,
        &[
            "compilation failed",
            "compilation error",
            "failed to compile",
            "undefined reference",
            "syntax error",
            "syntaxerror",
            "linker command failed",
            "build error",
            "error during build",
        ],
    ),
    (
        Category::Test,
        &[
            "tests failed",
            "test failed",
            "failed test",
            "test failure",
            "assertion",
            "failures:",
            "failed examples",
            "specs failed",
            "not ok ",
        ],
    ),
    (Category::Lint, &["lint", "offenses", "violation", "unused "]),
];
/// Words of a command that say what it checks.
const COMMANDS: &[(Category, &[&str])] = &[
    (Category::Format, &["fmt", "gofmt", "format", "prettier", "black", "isort", "spotlesscheck"]),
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
            "commit",
        ],
    ),
    (
        Category::Test,
        &["test", "tests", "pytest", "jest", "vitest", "rspec", "ctest", "e2e", "tox", "phpunit"],
    ),
    (Category::Compile, &["build", "compile", "make", "cmake", "ninja"]),
    (Category::Dependency, &["install", "audit", "sync", "restore"]),
];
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
    let closing = lowercase(evidence.texts.iter().rev().take(RUNNER_LINES).copied());
    if holds_any(&closing, RUNNER_LOST) {
        Some(Category::Infrastructure)
    } else {
        holds_any(&closing, OUT_OF_TIME).then_some(Category::Timeout)
    }
}

pub(crate) fn of_output(evidence: &Evidence, command: &str) -> Category {
    let of_tools = of_tools(evidence);
    let errors = evidence.reaching(Alarm::Mention).rev().take(CLOSING_ERRORS);
    let closing = evidence.reaching(Alarm::None).rev().take(CLOSING_LINES);
    let errors = lowercase(errors.map(|index| evidence.texts[index]));
    let closing = lowercase(closing.map(|index| evidence.texts[index]));
    let says = |phrases| holds_any(&errors, phrases) || holds_any(&closing, phrases);
    // A test or a source line may print anything, so the network is blamed only without those.
    let blames_code = of_tools.is_some_and(|kind| kind != Category::Dependency);
    let is_disk_full = says(DISK_FULL)
        && matches!(of_tools, None | Some(Category::Compile | Category::Dependency));
    if is_disk_full || (!blames_code && (says(OUTAGE) || says(UNREACHABLE))) {
        return Category::Infrastructure;
    }
    let by_phrase =
        |text: &str| PHRASES.iter().find(|(_, phrases)| holds_any(text, phrases)).map(|row| row.0);
    of_tools
        .or_else(|| by_phrase(&errors))
        .or_else(|| of_command(command))
        .or_else(|| by_phrase(&closing))
        .unwrap_or_default()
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
    let words: Vec<&str> = command.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    COMMANDS
        .iter()
        .find(|(_, names)| names.iter().any(|name| words.contains(name)))
        .map(|row| row.0)
}

fn lowercase<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.collect::<Vec<_>>().join("\n").to_ascii_lowercase()
}

fn holds_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}
