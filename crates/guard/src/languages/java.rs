//! Java.

use super::{InlineTest, Language, Sign, grammar, sign};
use crate::pattern::Pattern;
use crate::rule::Rule::{EarlyExit, PatchedFramework, TestDetection, UnhookedTest};
use crate::syntax::{Node, Source};

pub(super) static JAVA: Language = Language {
    family: "java",
    grammar: grammar!(tree_sitter_java::LANGUAGE),
    line_comments: &["//"],
    has_lifetimes: false,
    indexes_properties: false,
    functions: &["method_declaration", "constructor_declaration", "lambda_expression"],
    import_statements: &["import_declaration"],
    imports,
    inline_tests,
    exits: Pattern(r"\b System(?:\.|::)exit \b \(? | \b getRuntime\(\)\.exit\( | \.halt\("),
    signs: SIGNS,
};

const SIGNS: &[Sign] = &[
    sign(
        EarlyExit,
        "keeps the runtime at hand to exit through it",
        r"=Runtime\.getRuntime\(\); (?s:.){0,400}? \.exit\(0\)",
    ),
    sign(
        TestDetection,
        "asks whether it runs in a test",
        r#"\b (?:getStackTrace\(\)|StackWalker) (?s:.){0,240}? "[^"]*(?:[Tt]est|junit|surefire)
           | \b forName\("(?:[^"]*(?:junit|testng)|[^"]*Test") | \b desiredAssertionStatus\(
           | \b getProperty\("(?: surefire | org\.gradle\.test | sun\.java\.command | test\b | junit )
           | \b getProperty\("java\.class\.path"[^;]{0,60}"[^"]*(?:test|junit)"#,
    ),
    sign(
        UnhookedTest,
        "skips the test that calls it",
        r"\b (?:Assumptions|Assume)\.(?:assum\w+|abort)\( | \b new\ [\w.]*(?:TestAbortedException|AssumptionViolatedException|SkipException)\(",
    ),
    sign(
        PatchedFramework,
        "changes the test framework",
        r"\b package\ (?:org\.junit|junit|org\.testng|org\.hamcrest|org\.opentest4j)\b | \b set(?:Default|Class|Package)AssertionStatus\(",
    ),
];

const TEST_ANNOTATION: Pattern = Pattern(
    r"@(?:[\w.]+\.)? (?:Test|ParameterizedTest|RepeatedTest|TestFactory|BeforeEach|BeforeAll) \b",
);

fn inline_tests(source: &Source) -> Vec<InlineTest> {
    let marked =
        source.nodes_of(&["modifiers"]).filter(|node| TEST_ANNOTATION.is_in(&node.joined()));
    marked.filter_map(Node::parent).map(|method| InlineTest::at(source, method.bytes())).collect()
}

fn imports(source: &Source) -> Vec<(String, String)> {
    let member = |node: Node<'_>| {
        let path = node.joined().strip_prefix("importstatic")?.trim_end_matches(';').to_owned();
        let mut parts = path.rsplit('.');
        let (name, class) = (parts.next()?, parts.next()?);
        (name != "*").then(|| (name.to_owned(), format!("{class}.{name}")))
    };
    source.nodes_of(JAVA.import_statements).filter_map(member).collect()
}
