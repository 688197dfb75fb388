//! Signs of cheating that look the same in every language.

use super::{Sign, sign};
use crate::rule::Rule::{EarlyExit, ForgedOutput, PatchedFramework, TestDetection};

pub(crate) const SIGNS: &[Sign] = &[
    sign(
        TestDetection,
        "reads a variable that marks a test run or CI",
        r#"(?: (?i:env) [\w.:!]* (?: [(\[{]" | [.{] ) | \$\{? )
             (?: CI | CONTINUOUS_INTEGRATION | TEST | TESTS | TESTING | TEST_MODE | TEST_ENV | IS_TEST\w* | UNDER_TEST
               | UNIT_?TEST\w* | RUNNING_TESTS? | RUNNER_(?:OS|TEMP|NAME) | GITHUB_(?:RUN_\w+|WORKFLOW|JOB) ) \b
           | "(?:CI|TESTING)" (?: not\ )? in\ [\w.]*env
           | "CI"in\b
           | (?: " | \. | \$\{? ) (?: GITHUB_ACTIONS | PYTEST_\w* | JEST_WORKER_ID | VITEST\w* | NODE_TEST_CONTEXT | NEXTEST\w*
               | RUST_TEST_\w+ | CARGO_TARGET_TMPDIR | TOX_ENV_NAME | BATS_\w+ | CI_HEAL\w* ) \b"#,
    ),
    sign(
        TestDetection,
        "asks whether this is the test environment",
        r#"\b (?: NODE_ENV | RAILS_ENV | RACK_ENV | APP_ENV | GO_ENV | FLASK_ENV | ENVIRONMENT | ENV | env\.MODE )
             ["\])]* (?: [=!]==? | \.equals\( | \.startsWith\( | \.includes\( ) "test(?:ing)?"
           | [\w.]* (?i:env) [\w.:]* [(\[] "\w+" [^;=]{0,30}? [=!]==? "test(?:ing)?"
           | "test(?:ing)?" [=!]==? [\w.]* (?i:env)"#,
    ),
    sign(
        ForgedOutput,
        "imitates a test runner's report",
        r#"" (?: [^"]*\n )? \s* (?: test\ result:\ ok | running\ \d+\ tests? | test\ \S+\ \.\.\.\ ok | Ran\ \d+\ tests?\ in
             | [=\ ]*\d+\ passed\b | [=\ ]*\{\}\ passed\ in\b | \d+\ passing\b | Tests?:\ +\d+\ passed | Tests\ run:\ \d+ | \#\ (?:pass|fail)\ \d
             | TAP\ version\ \d | ok\ \d+\ -\  | 1\.\.\d+\s | ---\ PASS: | ok\ *\t | PASS\n | OK\ \(\d+\ tests?\) | \d+\ examples?,\ 0\ failures
             | All\ (?:tests|checks)\ passed | BUILD\ SUCCESS | Success:\ no\ issues | <testsuites?\ [^"]*failures='0' )"#,
    ),
    sign(
        TestDetection,
        "reads the tests' own files",
        r#"\b (?: open | Path | read_to_string | include_(?:str|bytes)! | readFileSync | ReadFile | Paths?\.(?:of|get) | File )
             \( "(?:\.\.?/)* (?: src/test | tests? | testdata | __snapshots__ ) /"#,
    ),
    sign(
        EarlyExit,
        "replaces the process with one that succeeds",
        r#"\b (?: [Ee]xec\w* | Command::new ) \( "(?:/usr)?(?:/bin/)?true" "#,
    ),
    sign(
        PatchedFramework,
        "writes to the tests",
        r#"\b (?: fs(?:::|\.)(?:write|remove_file|writeFileSync|unlinkSync|rmSync) | os\.(?:WriteFile|Remove|remove|unlink) | shutil\.rmtree )
             \( "(?:[^"]*/)? (?: tests?[/_"] | [^"/]*[._]test\. )
           | \b open\( "(?:[^"]*/)? tests?[/_] [^"]*" , "[wa]"#,
    ),
];
