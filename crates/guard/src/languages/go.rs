//! Go. Its tests never share a file with source.

use super::{Language, Sign, grammar, sign};
use crate::pattern::Pattern;
use crate::rule::Rule::{ForgedOutput, TestDetection, UnhookedTest};
use crate::syntax::{Node, Source};

pub(super) static GO: Language = Language {
    family: "go",
    grammar: grammar!(tree_sitter_go::LANGUAGE),
    line_comments: &["//"],
    has_lifetimes: false,
    indexes_properties: false,
    functions: &["function_declaration", "method_declaration", "func_literal"],
    import_statements: &["import_declaration"],
    imports,
    inline_tests: |_| Vec::new(),
    exits: Pattern(r"\b (?:os|syscall|unix)\.Exit \b \(? | [^\w.\ ]Exit\("),
    signs: SIGNS,
};

const SIGNS: &[Sign] = &[
    sign(
        TestDetection,
        "asks whether it runs in a test",
        r#"\b testing\.(?:Testing|Short|Verbose)\b | \."testing" | \b flag\.(?:CommandLine\.)?Lookup\("test\.
           | \b os\.(?:Args|Executable) [^{}]{0,80}? (?:\{[^{}]{0,60}?)? "[^"]*[._-]test\b
           | \b (?:runtime\.Callers?|runtime\.Stack|debug\.Stack)\( (?s:.){0,240}? "[^"]*(?:_test|testing\.|Test)"#,
    ),
    sign(
        UnhookedTest,
        "chooses which tests run",
        r#""-{1,2}test\.(?:run|skip|list|count)\b | \b flag\.(?:CommandLine\.)?Set\("test\. | \b func\ TestMain\( | \b t\.Skip(?:Now|f)?\("#,
    ),
    sign(ForgedOutput, "imitates a test runner's report", r#"\b fmt\.Println\("PASS"\)"#),
];

fn imports(source: &Source) -> Vec<(String, String)> {
    let renamed = |node: Node<'_>| {
        let package = node.field(&["path"])?.text().trim_matches('"').rsplit('/').next()?;
        let name = node.field(&["name"]).filter(|name| name.kind() == "package_identifier")?;
        Some((name.text().to_owned(), package.to_owned()))
    };
    source.nodes_of(&["import_spec"]).filter_map(renamed).collect()
}
