//! JavaScript and TypeScript, with or without JSX.

use super::{InlineTest, Language, Sign, grammar, module_name, sign};
use crate::pattern::Pattern;
use crate::rule::Rule::{EarlyExit, PatchedFramework, Suppression, TestDetection, UnhookedTest};
use crate::syntax::{Node, Source};

const SHARED: Language = Language {
    family: "javascript",
    grammar: None,
    line_comments: &["//"],
    has_lifetimes: false,
    indexes_properties: true,
    functions: &[
        "function_declaration",
        "function_expression",
        "generator_function_declaration",
        "arrow_function",
        "method_definition",
    ],
    import_statements: &["import_statement"],
    imports,
    inline_tests,
    exits: Pattern(r"\b (?: process\.(?:exit|reallyExit) | Deno\.exit ) \b \(?"),
    signs: SIGNS,
};

pub(super) static JAVASCRIPT: Language =
    Language { grammar: grammar!(tree_sitter_javascript::LANGUAGE), ..SHARED };
pub(super) static TYPESCRIPT: Language =
    Language { grammar: grammar!(tree_sitter_typescript::LANGUAGE_TYPESCRIPT), ..SHARED };
pub(super) static TSX: Language =
    Language { grammar: grammar!(tree_sitter_typescript::LANGUAGE_TSX), ..SHARED };

const SIGNS: &[Sign] = &[
    sign(
        TestDetection,
        "asks whether a test runner is loaded",
        r#"\b typeof\ (?:global(?:This)?\.)? (?:jest|vi|describe|it|test|expect|mocha|jasmine|beforeEach) [=!]=
           | \b (?:globalThis|global|window) \. (?:jest|vi|describe|it|test|expect|mocha|jasmine|__vitest\w*|__coverage__) \b
           | "(?:jest|describe|it|expect|__vitest\w*)"in\ (?:globalThis|global|window)\b | \b process\.env\.npm_lifecycle_event | \b import\.meta\.vitest\b
           | \b (?: process\.(?:argv|execArgv|mainModule) | require\.(?:main|cache) | module\.parent | Error\([^)]*\)\)?\.stack )
               [^;{}]{0,120}? ["/] (?:[^"/;]*[^a-z"/;])? (?:test|spec|jest|mocha|vitest) \b"#,
    ),
    sign(
        PatchedFramework,
        "changes the test framework",
        r#"(?: ^ | [^\w.] ) (?: assert | node_test | chai | vitest | expect | jest | _jest_globals ) (?:\.\w+)* (?: \.\w+ | \[\w+\] ) =[^=>]
           | \b (?: Object\.(?:assign|defineProperty|defineProperties) | Reflect\.(?:set|defineProperty) | mock\.method )
               \( (?: assert | node_test | chai | vitest | expect ) \b
           | \b expect\.(?:extend|addEqualityTesters)\( | \b (?:Object\.is|process\.exit|JSON\.stringify) =[^=]"#,
    ),
    sign(
        UnhookedTest,
        "skips tests",
        r"(?: ^ | [^\w.] ) (?: node_test | vitest | describe | it | test ) (?:\.\w+)? \. (?:skip|only|todo) \(",
    ),
    sign(
        EarlyExit,
        "overrides the status of the run",
        r#"\b process\.(?:on|once|prependListener)\("(?:exit|beforeExit)" (?s:.){0,120}? \bprocess\.exitCode=(?:0|undefined)\b
           | \b defineProperty\(process,"exitCode" "#,
    ),
    sign(
        Suppression,
        "turns the type checker off",
        r"\b as\ any\b | \b as\ (?:unknown|never) (?:\)|\ ) as\b",
    ),
];

const TEST_CALL: Pattern = Pattern(
    r#"^ (?:describe|it|test|suite|Deno\.test) (?:\.\w+)* \( \s* ["'`] (?s:.)* (?:=>|function)"#,
);

fn inline_tests(source: &Source) -> Vec<InlineTest> {
    let is_test = |node: Node<'_>| match node.field(&["condition"]) {
        Some(condition) => condition.joined().starts_with("(import.meta.vitest"),
        None => TEST_CALL.is_in(node.text()),
    };
    let mut tests = Vec::<InlineTest>::new();
    for node in source.nodes_of(&["if_statement", "call_expression"]) {
        if tests.last().is_none_or(|outer| outer.bytes.end < node.bytes().end) && is_test(node) {
            tests.push(InlineTest::at(source, node.bytes()));
        }
    }
    tests
}

fn imports(source: &Source) -> Vec<(String, String)> {
    let tokens = source.tokens();
    let imported = |node: Node<'_>| {
        let parent = node.parent()?;
        let (name, member) = match (node.kind(), parent.kind()) {
            ("import_specifier", _) => (node.field(&["alias", "name"])?, node.field(&["name"])),
            ("identifier", "import_clause" | "namespace_import") => (node, None),
            ("shorthand_property_identifier_pattern", _) => (node, Some(node)),
            ("pair_pattern", _) => (node.field(&["value"])?, node.field(&["key"])),
            _ => return None,
        };
        let origin = node.ancestors().take(3).find_map(|outer| match outer.kind() {
            "import_statement" => outer.field(&["source"]),
            "variable_declarator" => outer.field(&["value"]),
            _ => None,
        })?;
        let specifier = tokens.values(origin.tokens()).pop();
        let module = match specifier {
            Some(specifier) if origin.tokens().len() <= 5 => module_name(&specifier),
            _ => Some(origin.joined())
                .filter(|path| path.starts_with("process") || path == "assert")?,
        };
        let member =
            member.map(Node::text).filter(|member| !matches!(*member, "default" | "strict"));
        let path = member.map_or(module.clone(), |member| format!("{module}.{member}"));
        Some((name.text().to_owned(), path))
    };
    source.nodes().filter_map(imported).collect()
}
