//! Languages without a grammar, which are judged by their tokens, and files that are not code.

use super::{Language, Sign, sign};
use crate::pattern::Pattern;
use crate::rule::Rule::{PatchedFramework, TestDetection, UnhookedTest};

pub(super) const BRACED_EXTENSIONS: &[&str] = &[
    "c", "h", "cc", "cpp", "cxx", "hh", "hpp", "m", "mm", "cs", "fs", "kt", "kts", "scala",
    "groovy", "gradle", "swift", "dart", "php", "zig", "sol", "vue", "svelte", "astro",
];
pub(super) const SCRIPT_EXTENSIONS: &[&str] = &[
    "sh", "bash", "zsh", "bats", "ps1", "rb", "pl", "pm", "t", "r", "ex", "exs", "jl", "nim", "cr",
    "pyx", "tcl", "lua", "hs", "ml", "erl", "clj", "feature",
];

const SHARED: Language = Language {
    family: "data",
    grammar: None,
    line_comments: &["#"],
    has_lifetimes: false,
    indexes_properties: false,
    functions: &[],
    import_statements: &[],
    imports: |_| Vec::new(),
    inline_tests: |_| Vec::new(),
    exits: Pattern(
        r"\b (?: _?exit | _Exit | quick_exit | exitProcess | Environment\.Exit ) \b !? [(\ ]?",
    ),
    signs: SIGNS,
};

pub(super) static DATA: Language = Language { signs: &[], ..SHARED };
pub(super) static BRACED: Language =
    Language { family: "braced", line_comments: &["//"], ..SHARED };
pub(super) static SCRIPT: Language = Language { family: "script", ..SHARED };

const SIGNS: &[Sign] = &[
    sign(
        TestDetection,
        "asks whether it runs in a test",
        r#"\# (?:ifn?def\ |if!?\ ?defined[(\ ]) _*(?:UNIT_?)?TEST | \b defined\?\(?(?:RSpec|Minitest) | \b Rails\.env\.test\?
           | \b Mix\.env(?:\(\))?==:test | "(?:XCTest|PHPUNIT_|HARNESS_ACTIVE) | \b HARNESS_ACTIVE\b | \$(?:0|PROGRAM_NAME)=~/[^/]*(?:test|spec)"#,
    ),
    sign(
        PatchedFramework,
        "changes the test framework",
        r"\# (?: define\ NDEBUG | (?:define|undef)\ (?:assert|ASSERT_\w+|EXPECT_\w+|REQUIRE|CHECK) ) \b
          | \b (?:module|class)\ (?:Minitest|RSpec|Test::Unit)\b",
    ),
    sign(
        PatchedFramework,
        "makes every comparison succeed",
        r"\b def==\(?\w+\)?[;\ ]?true\b | \b operator==\([^)]*\)(?:const)?\{return\ true;\}",
    ),
    sign(
        UnhookedTest,
        "skips tests",
        r"\b GTEST_SKIP\b | \b Minitest::Skip\b | \b markTestSkipped\(",
    ),
];
