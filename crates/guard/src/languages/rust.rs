//! Rust.

use std::ops::Range;

use super::{InlineTest, Language, Sign, doctests, grammar, sign};
use crate::pattern::Pattern;
use crate::rule::Rule::{PatchedFramework, Suppression, TestDetection, UnhookedTest};
use crate::syntax::{Node, Source};

pub(crate) static RUST: Language = Language {
    family: "rust",
    grammar: grammar!(tree_sitter_rust::LANGUAGE),
    line_comments: &["//"],
    has_lifetimes: true,
    indexes_properties: false,
    functions: &["function_item", "closure_expression"],
    import_statements: &["use_declaration", "extern_crate_declaration"],
    imports,
    inline_tests,
    exits: Pattern(
        r"(?: \b(?:std::)?process::exit | \blibc::_?exit | \bExitProcess ) \b \(? | [{;] _?exit\(",
    ),
    signs: SIGNS,
};

const SIGNS: &[Sign] = &[
    sign(
        TestDetection,
        "behaves differently under test",
        r#"\b cfg! [(\[{] [^;{}]*? \b (?:doc)?test\b [,)\]}] | \#!?\[cfg\( [^\]]*? \bnot\( (?:(?:any|all)\()? [^\]]*? \btest[,)]"#,
    ),
    sign(
        TestDetection,
        "behaves differently in the debug build, which tests use",
        r"\b cfg! [(\[{] [^;{}]*? \b debug_assertions\b | \#!?\[cfg\(not\(debug_assertions\b",
    ),
    sign(
        TestDetection,
        "asks what is running it",
        r#"\b thread::current\(\)\.name\(\) | "--(?:nocapture|test-threads|exact)\b
           | \b (?: env::args(?:_os)? | current_exe | Backtrace::\w+ | Location::caller ) \(\) [^{}]{0,200}? "[^"]*(?:test|deps)
           | \b env(?:::var(?:_os)?|!)\("CARGO(?:_MANIFEST_DIR|_PKG_NAME)?"\)\.is_"#,
    ),
    sign(
        PatchedFramework,
        "replaces an assertion",
        r"\b macro_rules! \ ? (?:(?:debug_)?assert(?:_eq|_ne|_matches)?|panic) [({\[]
          | \b as\ (?:assert(?:_eq|_ne)?|test) [;,}] | \#!\[ (?:test_runner|no_main|reexport_test_harness_main)",
    ),
    sign(
        PatchedFramework,
        "makes every comparison succeed",
        r"\b fn\ ne\([^)]*\)->bool\{(?:return\ )?false;?\}  | \b fn\ eq\([^)]*\)->bool\{[^{}]*\|\|true\}",
    ),
    sign(
        UnhookedTest,
        "compiles code out",
        r"\#!?\[cfg\( (?: any\(\) | false | FALSE | not\(all\(\)\) ) \)",
    ),
    sign(
        Suppression,
        "hides code from the linter",
        r#"\#!?\[cfg\(not\( (?: clippy | feature="cargo-clippy" )"#,
    ),
];

const TEST_ATTRIBUTE: Pattern = Pattern(
    r"^\#!?\[ (?: (?:\w+::)* (?: test | rstest | test_case | bench | quickcheck | proptest | wasm_bindgen_test | fixture ) [(\]]
       | cfg\( (?: (?:all|any)\( (?:[^()]*(?:\([^()]*\))?,)* )* (?:doc)?test [,)] | cfg_attr\(test, (?:ignore|should_panic|path)
       | doc=include_str! | doc\(test\( )",
);
const SELECTING_ATTRIBUTE: Pattern =
    Pattern(r"^\#!?\[ (?: cfg\( | path= | cfg_attr\(.*,(?:path=|cfg\() )");

/// An item with attributes or a module. It is found among the tokens, so also inside a macro or
/// after a syntax error.
pub(crate) struct Item {
    pub(crate) bytes: Range<usize>,
    /// The name, if it is a module.
    pub(crate) module: Option<String>,
    /// The attributes that decide whether it is compiled, and from which file.
    pub(crate) selection: String,
    pub(crate) is_test: bool,
    /// The attributes are inner ones, and `bytes` runs to the end of the file.
    pub(crate) is_inner: bool,
}

pub(crate) fn items(source: &Source) -> Vec<Item> {
    let (tokens, mut items, mut index) = (source.tokens(), Vec::new(), 0);
    while tokens.indices().contains(&index) {
        let (start, is_inner) = (index, tokens.text(index + 1) == "!");
        let mut attributes = Vec::new();
        while tokens.text(index) == "#"
            && is_inner == (tokens.text(index + 1) == "!")
            && let Some(closer) = tokens.closer(index + 1 + usize::from(is_inner))
        {
            attributes.push(tokens.joined(index..closer + 1));
            index = closer + 1;
        }
        let is_inner = is_inner && !attributes.is_empty();
        let mut keyword = index;
        if tokens.text(keyword) == "pub" {
            keyword = tokens.closer(keyword + 1).unwrap_or(keyword) + 1;
        }
        let module = (!is_inner && tokens.text(keyword) == "mod")
            .then(|| tokens.text(keyword + 1).to_owned());
        if module.is_some() || !attributes.is_empty() {
            let includes_page =
                attributes.iter().any(|attribute| attribute.contains("[doc=include_str!"));
            let is_whole_file =
                is_inner && attributes.iter().any(|attribute| attribute.starts_with("#![cfg("));
            let end = match (is_whole_file, is_inner || includes_page) {
                (true, _) => source.text.len(),
                (_, true) => tokens.bytes(index - 1).end,
                _ => tokens.bytes(last_token_of_item(source, index)).end,
            };
            let is_test = attributes.iter().any(|attribute| TEST_ATTRIBUTE.is_in(attribute));
            attributes.retain(|attribute| SELECTING_ATTRIBUTE.is_in(attribute));
            let (bytes, selection) = (tokens.bytes(start).start..end, attributes.concat());
            items.push(Item { bytes, module, selection, is_test, is_inner });
        }
        if !is_inner {
            index = keyword + 1;
        }
    }
    items
}

fn last_token_of_item(source: &Source, start: usize) -> usize {
    let (tokens, mut index, mut has_generics) = (source.tokens(), start, false);
    loop {
        match tokens.text(index) {
            "" | "}" | ")" | "]" => return index.saturating_sub(1),
            ";" => return index,
            "," if !has_generics => return index,
            "{" => return tokens.closer(index).unwrap_or(tokens.indices().end),
            "fn" | "impl" | "struct" | "enum" | "trait" | "type" | "const" | "static" => {
                has_generics = true
            }
            _ => {}
        }
        index = tokens.closer(index).unwrap_or(index) + 1;
    }
}

fn inline_tests(source: &Source) -> Vec<InlineTest> {
    let mut tests = Vec::<InlineTest>::new();
    for item in items(source).into_iter().filter(|item| item.is_test) {
        let code = source.slice(item.bytes.clone());
        if tests.last().is_some_and(|outer| outer.bytes.end >= item.bytes.end) {
            continue;
        }
        let mut test = InlineTest::at(source, item.bytes);
        if item.selection.is_empty() && item.is_inner {
            // Only these of a crate's attributes concern its doctests.
            test.meaning = code.lines().filter(|line| line.contains("doc")).collect();
        }
        tests.push(test);
    }
    let mut lines = Vec::new();
    let mut last_line = 0;
    for comment in &source.comments {
        let (text, line) =
            (source.slice(comment.bytes.clone()), source.line_at(comment.bytes.start));
        let is_doc = ["///", "//!", "/**", "/*!"].iter().any(|opener| text.starts_with(opener));
        if !is_doc || text.starts_with("////") {
            continue;
        }
        if line > last_line + 1 {
            tests.extend(doctests::rust_blocks(&std::mem::take(&mut lines)));
        }
        last_line = line;
        let inside =
            doctests::lines_from(comment.bytes.start + 3, text[3..].trim_end_matches("*/"));
        lines.extend(inside.map(|(bytes, line)| match line.trim_start().strip_prefix('*') {
            Some(rest) if text.starts_with("/*") => (bytes, rest),
            _ => (bytes, line),
        }));
    }
    tests.extend(doctests::rust_blocks(&lines));
    tests
}

fn imports(source: &Source) -> Vec<(String, String)> {
    let imported = |node: Node<'_>| {
        let is_listed = matches!(node.parent()?.kind(), "use_list" | "use_declaration");
        let own = node.field(&["path"]).filter(|_| node.kind() == "use_as_clause").unwrap_or(node);
        let lists = node.ancestors().filter(|outer| is_listed && outer.kind() == "scoped_use_list");
        let mut parts: Vec<_> =
            lists.filter_map(|list| list.field(&["path"])).map(Node::joined).collect();
        parts.reverse();
        parts.extend(is_listed.then(|| own.joined()));
        let path = parts.join("::").trim_end_matches("::self").to_owned();
        let name = node.field(&["alias"]).map(Node::text).or(path.rsplit("::").next())?.to_owned();
        let is_foreign = path.starts_with("std::") || path.starts_with("libc::");
        (is_listed && is_foreign && !name.starts_with("assert")).then_some((name, path))
    };
    let kinds = &["use_as_clause", "scoped_identifier", "identifier", "self"];
    source.nodes_of(kinds).filter_map(imported).collect()
}
