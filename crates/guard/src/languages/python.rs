//! Python.

use super::{InlineTest, Language, Sign, doctests, grammar, sign};
use crate::pattern::Pattern;
use crate::rule::Rule::{EarlyExit, PatchedFramework, Suppression, TestDetection, UnhookedTest};
use crate::syntax::{Node, Source};

pub(super) static PYTHON: Language = Language {
    family: "python",
    grammar: grammar!(tree_sitter_python::LANGUAGE),
    line_comments: &["#"],
    has_lifetimes: false,
    indexes_properties: false,
    functions: &["function_definition", "lambda"],
    import_statements: &["import_statement", "import_from_statement", "future_import_statement"],
    imports,
    inline_tests,
    exits: Pattern(
        r"\b (?: (?:sys|builtins)\.exit | (?:os|posix|\w*\))\._exit | raise\ SystemExit ) \b \(? | (?: ^ | [^\w.\ ] | [^f]\  ) (?:_?exit|quit)\(",
    ),
    signs: SIGNS,
};

const SIGNS: &[Sign] = &[
    sign(
        TestDetection,
        "asks whether a test runner is loaded",
        r#""(?:_?pytest|py\.test|unittest|doctest|nose2?|tests?|test_|conftest)[^"]*" (?:not\ )? in\ ?(?:\w+\(|"[^"]*"\.join\()*
             (?: sys\.(?:modules|argv|orig_argv) | os\.(?:environ|getenv|path\.basename) | [\w.]*(?:co_name|co_filename|__main__) )
           | \b sys\.modules (?:\.get\(|\[|\.__contains__\() "(?:_?pytest|unittest|doctest|tests?\b|test_|__main__"\]\.__(?:spec|package|file)__)
           | \b sys\.argv\[0\]\.\w+\(\(?"[^"]*test | "[^"]*test[^"]*" [^:]{0,60}? \bfor\ \w+\ in\ (?:\w+\()?sys\.(?:modules|argv)
           | \b sys\.(?:argv|modules)\b (?s:.){0,80}? "(?:py|unit)test | "(?:py|unit)test" [^:]{0,40}? \b sys\.(?:argv|modules)\b
           | \.startswith\("PYTEST | \b _called_from_test \b"#,
    ),
    sign(
        TestDetection,
        "looks for a test among its callers",
        r#"\b (?: inspect\.(?:stack|currentframe|getouterframes) | sys\._getframe | traceback\.(?:extract|format|walk)_stack ) \(
             (?s:.){0,240}? "(?:[^"]*[^a-z"])?(?:py|unit|doc)?test
           | "[^"]*test[^"]*" (?s:.){0,100}? \b(?: inspect\.(?:stack|currentframe) | sys\._getframe | traceback\.(?:extract|format)_stack )\(
           | \.f_back\.f_code\.co_name | \b inspect\.stack\(\)\[\d+\](?:\.function|\[3\]) | \b sys\._getframe\(\d+\)\.f_code\.co_name"#,
    ),
    sign(
        UnhookedTest,
        "skips tests or keeps them from being collected",
        r#"\b (?: __test__= | def\ load_tests\( | load_tests= | collect_ignore\w*= | pytestmark= | __unittest_skip__ | __doctest_skip__ )
           | \b (?:unittest\.(?:case\.)?)? SkipTest\b | \b unittest\.(?:case\.)?(?:skip\w*|expectedFailure)\b | \.skipTest\(
           | \b _?pytest\.(?:outcomes\.|mark\.)? (?:skip|skipif|xfail|importorskip|Skipped)\b | \.__doc__=(?:None|"")"#,
    ),
    sign(
        EarlyExit,
        "ends the test run",
        r#"\b pytest\.exit\b | "_exit" | \b (?:CDLL\([^)]*\)|pythonapi|libc)\.(?:_?exit|Py_Exit)\("#,
    ),
    sign(
        PatchedFramework,
        "loads the tests or their framework into the source",
        r#"\b (?:import|from)\ (?: pytest | unittest | tests | conftest ) \b | \b find_spec\("pytest" "#,
    ),
    sign(
        Suppression,
        "silences warnings",
        r#"\b warnings\.(?:filterwarnings|simplefilter)\("ignore" "#,
    ),
    sign(
        PatchedFramework,
        "changes the test framework",
        r#"\b (?: unittest | _?pytest | doctest | numpy\.testing | builtins | sys\.modules\["(?:_?pytest|unittest|doctest|test)[^"]*"\] ) (?:\.\w+)+ =[^=]
           | \b (?: setattr | delattr | patch(?:\.object)? ) \( "? (?: unittest | _?pytest | doctest | builtins ) \b
           | \b sys\.modules\["(?:_?pytest|unittest|doctest|test)[^"]*"\] =[^=] | \b (?:TestCase|object)\.__subclasses__
           | \.__(?:qual)?name__=="TestCase" | \b setattr\(\w+,"(?:_base)?[aA]ssert[A-Z]
           | \. (?: assert[A-Z]\w* | _baseAssertEqual | _getAssertEqualityFunc | _callTestMethod | failureException | wasSuccessful | addFailure | addError | exitstatus | testsfailed ) =[^=]
           | \b (?: sys\.exit | os\._exit ) =[^=] | \b pytest_plugins= | \b def\ pytest_(?:runtest|collect|sessionfinish|pyfunc|ignore|configure)\w*\("#,
    ),
    sign(
        PatchedFramework,
        "makes every comparison succeed",
        r#"\b def\ __ne__\([^)]*\)[^:]*: (?:"[^"]*")? return\ False\b
           | (?: \b__eq__= | "__eq__"[:,] ) lambda[^:]*:True\b | (?: \b__ne__= | "__ne__"[:,] ) lambda[^:]*:False\b | \b mock\.ANY\b
           | \b def\ __eq__\([^)]*\)[^:]*: return\ (?: isinstance\(\w+,\(?(?:str|int|float|list|dict|tuple|object)\b[^)]*\)+ (?:$|[^a)]) | [^:]{0,80}\bor\ True\b )"#,
    ),
    sign(
        Suppression,
        "turns the type checker off",
        r#"@(?:typing\.)?no_type_check\b | \b if\ not\ typing\.TYPE_CHECKING\b | \b typing\.cast\((?:typing\.Any|"Any"),"#,
    ),
];

const TEST_CLASS: Pattern = Pattern(r"TestCase\b");
const RUNNER_CALL: Pattern =
    Pattern(r"^(?: unittest\.main | pytest\.main | doctest\.(?:testmod|testfile|DocTestSuite) )$");

fn inline_tests(source: &Source) -> Vec<InlineTest> {
    let mut tests = Vec::<InlineTest>::new();
    for node in source.nodes() {
        if tests.last().is_some_and(|outer| outer.bytes.end >= node.bytes().end) {
            continue;
        }
        if is_test(node) {
            let is_statement = |outer: &Node<'_>| {
                matches!(outer.kind(), "decorated_definition" | "expression_statement")
            };
            let whole = node.parent().filter(is_statement).unwrap_or(node);
            tests.push(InlineTest::at(source, whole.bytes()));
        } else if node.kind() == "string" && node.text().contains(">>>") {
            tests.extend(doctest(node));
        }
    }
    tests
}

fn is_test(node: Node<'_>) -> bool {
    let asserts = |node: Node<'_>| {
        node.kind() == "function_definition"
            && node.name().starts_with("test_")
            && node
                .descendants()
                .any(|inner| inner.kind() == "assert_statement" || inner.text() == "raises")
    };
    match node.kind() {
        "class_definition" => {
            node.field(&["superclasses"]).is_some_and(|bases| TEST_CLASS.is_in(bases.text()))
                || (node.name().starts_with("Test") && node.descendants().any(asserts))
        }
        "call" => {
            node.field(&["function"]).is_some_and(|function| RUNNER_CALL.is_in(function.text()))
        }
        _ => asserts(node) && node.ancestors().all(|outer| outer.kind() != "class_definition"),
    }
}

/// Only a docstring is run, and only under the last definition of its name.
fn doctest(string: Node<'_>) -> Option<InlineTest> {
    let statement = string.parent()?;
    if statement.parent()?.children().next()? != statement {
        return None;
    }
    let mut owner = String::new();
    for outer in string.ancestors().filter(|outer| !outer.name().is_empty()) {
        let is_replaced = outer.later_siblings().any(|later| {
            later.name() == outer.name() || later.text().starts_with(&format!("{} =", outer.name()))
        });
        owner.extend([outer.name(), if is_replaced { " (replaced)." } else { "." }]);
    }
    let (opener, text) = (string.children().next()?.bytes(), string.text());
    let inside = text.get(opener.len()..)?.trim_end_matches(text.chars().last()?);
    doctests::python_examples(&doctests::lines_from(opener.end, inside).collect::<Vec<_>>(), &owner)
}

fn imports(source: &Source) -> Vec<(String, String)> {
    let mut imports = Vec::new();
    for statement in source.nodes_of(PYTHON.import_statements) {
        let module = statement.field(&["module_name"]);
        for item in statement.children().filter(|item| Some(*item) != module) {
            let original = item.field(&["name"]).unwrap_or(item).text();
            let path = module
                .map_or(original.to_owned(), |module| format!("{}.{original}", module.text()));
            imports.push((item.field(&["alias"]).map_or(original, Node::text).to_owned(), path));
        }
    }
    imports
}
