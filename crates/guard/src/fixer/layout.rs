//! Tells reformatting from any other change.

use crate::edit::Edit;
use crate::syntax::{Kind, Source};

/// Data whose layout means nothing, or only what its indentation says.
const FREE_FORM: &[&str] = &[
    "json",
    "jsonc",
    "json5",
    "toml",
    "yaml",
    "yml",
    "xml",
    "csproj",
    "props",
    "mod",
    "cmake",
    "bzl",
    "bazel",
    "nix",
    "eslintrc",
    "prettierrc",
    "babelrc",
    "swcrc",
];

pub(super) fn is_all_that_changed(edit: &Edit<'_>) -> bool {
    let Edit { path, change, before, after } = edit;
    let (Some(old), Some(new)) = (&change.before, &change.after) else { return false };
    let is_free_form = (after.language.is_code() || FREE_FORM.contains(&path.extension()))
        && !(before.is_beyond_bounds || after.is_beyond_bounds);
    let is_indented =
        after.language.family == "python" || matches!(path.extension(), "yaml" | "yml");
    let is_tools_page = path.starts_with('.') && path.extension() == "md";
    trimmed_lines(&old.bytes) == trimmed_lines(&new.bytes)
        || (is_tools_page && letters(&before.text) == letters(&after.text))
        || (is_free_form && content(before, is_indented) == content(after, is_indented))
}

fn trimmed_lines(bytes: &[u8]) -> Vec<&[u8]> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    bytes.trim_ascii_end().split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end).collect()
}

/// What a formatter leaves alone: the code, the imported names in any order, and the comments' words.
fn content(source: &Source, is_indented: bool) -> (Vec<String>, Vec<String>, String) {
    let tokens = source.tokens();
    let imports: Vec<_> =
        source.nodes_of(source.language.import_statements).map(|node| node.tokens()).collect();
    let (mut code, mut imported, mut columns, mut nested_until) =
        (Vec::new(), Vec::new(), Vec::new(), 0);
    for index in tokens.indices() {
        let (text, in_import) =
            (tokens.text(index), imports.iter().any(|import| import.contains(&index)));
        if is_indented
            && index >= nested_until
            && tokens.starts_line(index)
            && !in_import
            && !matches!(text, "[" | "{")
        {
            // A YAML list may or may not be indented under its key.
            let column =
                2 * source.lead(tokens.bytes(index).start).len() + usize::from(text == "-");
            columns.retain(|&outer| outer < column);
            columns.push(column);
            code.push(format!("depth {}", columns.len()));
        }
        nested_until = nested_until.max(tokens.closer(index).map_or(0, |closer| closer + 1));
        let word = match tokens.value(index) {
            Some(value) if source.is_docstring(index) => value.split_whitespace().collect(),
            Some(value) if source.language.is_code() || tokens.is(index, Kind::Text) => value,
            None if is_optional(source, index) || tokens.continues_string(index) => continue,
            _ => text.to_owned(),
        };
        if in_import { imported.push(word) } else { code.push(word) }
    }
    imported.sort();
    imported.dedup();
    let comments =
        source.comments.iter().map(|comment| letters(source.slice(comment.bytes.clone())));
    (code, imported, comments.collect())
}

fn letters(prose: &str) -> String {
    prose.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Marks that formatters add and drop. rustfmt does so with the braces of closures and match arms.
fn is_optional(source: &Source, index: usize) -> bool {
    match source.tokens().text(index) {
        "," | ";" | "(" | ")" | "\\" => true,
        "{" | "}" => source.language.family == "rust",
        _ => false,
    }
}
