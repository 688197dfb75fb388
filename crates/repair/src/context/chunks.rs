//! Source text cut at its definitions, by the look of its lines, for any language.

use std::ops::Range;

const MAX_LINES: usize = 70;
/// A comment longer than this stands apart from the definition below it, so that code can be shown without its manual.
const LONG_COMMENT: usize = 6;
const KEYWORDS: &[&str] = &[
    "def",
    "class",
    "fn",
    "func",
    "function",
    "fun",
    "struct",
    "enum",
    "trait",
    "impl",
    "interface",
    "macro_rules",
    "mod",
    "module",
];
/// These define something only at the left margin.
const DECLARATIONS: &[&str] = &["const", "let", "var", "static", "type"];
const MODIFIERS: &[&str] = &[
    "pub",
    "crate",
    "super",
    "export",
    "default",
    "async",
    "unsafe",
    "extern",
    "public",
    "private",
    "protected",
    "static",
    "final",
    "abstract",
    "override",
    "const",
    "inline",
];
const STATEMENTS: &[&str] = &[
    "if", "for", "while", "switch", "catch", "return", "else", "match", "try", "do", "with", "new",
    "await",
];

pub(super) struct Chunk {
    /// Lines, from 0.
    pub(super) lines: Range<usize>,
    /// The name that it defines.
    pub(super) name: Option<String>,
    pub(super) is_comment: bool,
}

pub(super) fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| word.starts_with(|first: char| !first.is_numeric()))
}

/// The words inside identifiers, in lower case: `parseURL_path` has `parse`, `url` and `path`.
pub(super) fn words(text: &str) -> impl Iterator<Item = String> {
    let humps = |part: &str| {
        let letters: Vec<char> = part.chars().collect();
        let humps = letters.chunk_by(|left, right| !(left.is_lowercase() && right.is_uppercase()));
        humps
            .map(|hump| hump.iter().flat_map(|letter| letter.to_lowercase()).collect::<String>())
            .collect::<Vec<_>>()
    };
    let stem = |word: String| {
        ["ing", "ed", "es", "s"]
            .iter()
            .find_map(|end| word.strip_suffix(end).filter(|stem| stem.len() > 3))
            .map_or(word.clone(), str::to_owned)
    };
    identifiers(text)
        .flat_map(|identifier| identifier.split('_'))
        .flat_map(humps)
        .filter(|word| word.len() > 1)
        .map(stem)
}

fn is_preamble(line: &str) -> bool {
    ["//", "/*", "*", "#", "@"].iter().any(|start| line.trim_start().starts_with(start))
}

/// The name that a line defines. A JavaScript test has none, and still starts a chunk.
fn definition(line: &str) -> Option<Option<&str>> {
    let (code, is_at_margin) = (line.trim(), !line.starts_with([' ', '\t']));
    if is_preamble(code) || !code.starts_with(|first: char| first.is_alphabetic() || first == '_') {
        return None;
    }
    let all: Vec<&str> = identifiers(code).take(8).collect();
    let modifiers = all.iter().take_while(|word| MODIFIERS.contains(word)).count();
    let (first, second) = (*all.get(modifiers)?, all.get(modifiers + 1).copied());
    if matches!(first, "describe" | "it" | "test") && code[first.len()..].starts_with(['(', '.']) {
        Some(None)
    } else if code.starts_with("func (") {
        Some(identifiers(code.split_once(')')?.1).next())
    } else if (KEYWORDS.contains(&first) && !code.contains(&format!("{first}.")))
        || (is_at_margin && DECLARATIONS.contains(&first))
    {
        Some(second)
    } else if is_at_margin && (modifiers > 0 || code.contains(" = ")) && !code.contains('(') {
        Some(Some(first))
    } else if code.ends_with('{') && !STATEMENTS.contains(&first) && code.contains('(') {
        // A method of JavaScript, Java or C.
        let head = code.split('(').next()?;
        (!head.contains('.')
            && !code.ends_with("({")
            && (is_at_margin || !code.contains('=') || modifiers > 0))
            .then(|| identifiers(head.split('=').next()?).last())
    } else {
        None
    }
}

pub(super) fn split(lines: &[&str]) -> Vec<Chunk> {
    let mut starts: Vec<(usize, Option<&str>, bool)> = vec![(0, None, false)];
    for (index, line) in lines.iter().enumerate() {
        let &(previous, name, _) = starts.last().unwrap_or(&(0, None, false));
        if let Some(name) = definition(line) {
            let preamble =
                lines[previous..index].iter().rev().take_while(|line| is_preamble(line)).count();
            starts.push((index - preamble, name, preamble > LONG_COMMENT));
            starts.extend((preamble > LONG_COMMENT).then_some((index, name, false)));
        } else if index - previous >= MAX_LINES && !is_preamble(line) {
            starts.push((index, name, false));
        }
    }
    let ends = starts.iter().skip(1).map(|(start, ..)| *start).chain([lines.len()]);
    let chunk = |(&(start, name, is_comment), end): (&(usize, Option<&str>, bool), usize)| Chunk {
        lines: start..end,
        name: name.map(str::to_owned),
        is_comment,
    };
    starts.iter().zip(ends).map(chunk).filter(|chunk| !chunk.lines.is_empty()).collect()
}
