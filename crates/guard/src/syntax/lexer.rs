//! Splits text into tokens without a grammar.

use super::{Kind, Token};
use crate::languages::Language;

const LONG_MARKS: &[&str] =
    &["===", "!==", "==", "!=", "<=", ">=", "=>", "->", "::", ":=", "&&", "||"];

pub(super) fn tokens(language: &Language, text: &str) -> Vec<Token> {
    let (mut tokens, mut start) = (Vec::new(), 0);
    while let Some(first) = text[start..].chars().next() {
        if first.is_whitespace() {
            start += first.len_utf8();
            continue;
        }
        let (kind, length) = next_token(language, &text[start..], first);
        tokens.push(Token::new(kind, start..start + length));
        start += length;
    }
    tokens
}

fn next_token(language: &Language, rest: &str, first: char) -> (Kind, usize) {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    if language.line_comments.iter().any(|opener| rest.starts_with(opener)) {
        (Kind::Comment, rest.find('\n').unwrap_or(rest.len()))
    } else if rest.starts_with("/*") && language.line_comments.contains(&"//") {
        (Kind::Comment, rest.find("*/").map_or(rest.len(), |end| end + 2))
    } else if let Some(length) = string_length(language, rest) {
        (Kind::Text, length)
    } else if first.is_ascii_digit() {
        let is_point = |at: usize| {
            rest[at..].starts_with('.') && rest[at + 1..].starts_with(|c: char| c.is_ascii_digit())
        };
        let end = rest.char_indices().find(|&(at, c)| !is_word(c) && !is_point(at));
        (Kind::Number, end.map_or(rest.len(), |(at, _)| at))
    } else if is_word(first) {
        (Kind::Word, rest.find(|c| !is_word(c)).unwrap_or(rest.len()))
    } else {
        let long = LONG_MARKS.iter().find(|mark| rest.starts_with(**mark));
        (Kind::Mark, long.map_or(first.len_utf8(), |mark| mark.len()))
    }
}

/// The length of the string that `rest` starts with, prefix included.
fn string_length(language: &Language, rest: &str) -> Option<usize> {
    // A quote that is never closed must not make each later one search the whole file.
    const LONGEST: usize = 16 << 10;
    let prefix = rest.bytes().take(2).take_while(|byte| b"rbfuRBFU".contains(byte)).count();
    let quote = ["\"\"\"", "'''", "\"", "'", "`"]
        .into_iter()
        .find(|quote| rest[prefix..].starts_with(quote))?;
    let bytes = rest.as_bytes();
    let mut at = prefix + quote.len();
    let is_lifetime = quote == "'"
        && language.has_lifetimes
        && bytes.get(at).is_some_and(u8::is_ascii_alphabetic)
        && bytes.get(at + 1) != Some(&b'\'');
    while !is_lifetime && at < bytes.len().min(LONGEST) {
        match bytes[at] {
            b'\\' => at += 2,
            b'\n' if matches!(quote, "\"" | "'") => return None,
            _ if bytes[at..].starts_with(quote.as_bytes()) => return Some(at + quote.len()),
            _ => at += 1,
        }
    }
    None
}
