//! Tokens, their brackets and the values of literals.

use std::ops::Range;

use super::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    Number,
    Text,
    Mark,
    Comment,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    pub(crate) bytes: Range<usize>,
    /// For an opening bracket, the index of the one that closes it.
    closer: Option<usize>,
}

impl Token {
    pub(super) fn new(kind: Kind, bytes: Range<usize>) -> Self {
        Self { kind, bytes, closer: None }
    }
}

pub(super) fn pair_brackets(tokens: &mut [Token], text: &str) {
    let mut open = Vec::new();
    for index in 0..tokens.len() {
        match text.get(tokens[index].bytes.clone()) {
            Some("(" | "[" | "{" | "${") => open.push(index),
            Some(")" | "]" | "}") => {
                if let Some(opener) = open.pop() {
                    tokens[opener].closer = Some(index);
                }
            }
            _ => {}
        }
    }
}

/// A file's tokens by index. An index out of range gives an empty answer.
#[derive(Clone, Copy)]
pub(crate) struct Tokens<'a> {
    pub(super) source: &'a Source,
    pub(super) all: &'a [Token],
}

impl<'a> Tokens<'a> {
    pub(crate) fn indices(self) -> Range<usize> {
        0..self.all.len()
    }

    pub(crate) fn text(self, index: usize) -> &'a str {
        self.source.slice(self.bytes(index))
    }

    pub(crate) fn previous(self, index: usize) -> &'a str {
        self.text(index.wrapping_sub(1))
    }

    pub(crate) fn is(self, index: usize, kind: Kind) -> bool {
        self.all.get(index).is_some_and(|token| token.kind == kind)
    }

    pub(crate) fn bytes(self, index: usize) -> Range<usize> {
        let end = self.source.text.len();
        self.all.get(index).map_or(end..end, |token| token.bytes.clone())
    }

    pub(crate) fn line(self, index: usize) -> u32 {
        self.source.line_at(self.bytes(index).start)
    }

    pub(crate) fn starts_line(self, index: usize) -> bool {
        index == 0 || self.source.line_at(self.bytes(index - 1).end) < self.line(index)
    }

    pub(crate) fn closer(self, index: usize) -> Option<usize> {
        self.all.get(index)?.closer
    }

    /// The indices of the tokens that start within some bytes.
    pub(crate) fn within(self, bytes: Range<usize>) -> Range<usize> {
        let first_from = |offset| self.all.partition_point(|token| token.bytes.start < offset);
        first_from(bytes.start)..first_from(bytes.end)
    }

    /// The tokens from `start` to the end of its statement, taking brackets and chained calls whole.
    pub(crate) fn statement_from(self, start: usize) -> Range<usize> {
        let mut end = self.closer(start).unwrap_or(start) + 1;
        while end < self.all.len()
            && !matches!(self.text(end), ";" | ")" | "]" | "}")
            && (!self.starts_line(end) || self.text(end) == "." || self.follows_backslash(end))
        {
            end = self.closer(end).unwrap_or(end) + 1;
        }
        start..end
    }

    fn follows_backslash(self, index: usize) -> bool {
        self.source.slice(0..self.bytes(index).start).trim_end().ends_with('\\')
    }

    /// Some tokens without the space between them.
    pub(crate) fn joined(self, indices: Range<usize>) -> String {
        indices.map(|index| self.text(index)).collect()
    }

    /// The value of a string or a number, however it is written.
    pub(crate) fn value(self, index: usize) -> Option<String> {
        match self.all.get(index)?.kind {
            Kind::Text if self.continues_string(index) => None,
            Kind::Text => {
                let rest = (index + 1..).take_while(|&next| self.continues_string(next));
                Some(
                    std::iter::once(index)
                        .chain(rest)
                        .map(|part| text_value(&self.template(part)))
                        .collect(),
                )
            }
            Kind::Number => Some(number_value(self.text(index))),
            _ => None,
        }
    }

    /// Whether it is a string that Python joins to the one before it.
    pub(crate) fn continues_string(self, index: usize) -> bool {
        self.source.language.family == "python"
            && self.is(index, Kind::Text)
            && self.is(index.wrapping_sub(1), Kind::Text)
    }

    /// A string as written, with `{}` for each piece of code in it.
    fn template(self, index: usize) -> String {
        let (Range { mut start, end }, mut next, mut template) =
            (self.bytes(index), index + 1, String::new());
        while let Some(closer) = self.closer(next).filter(|&closer| self.bytes(closer).end < end) {
            template.extend([self.source.slice(start..self.bytes(next).start), "{}"]);
            (start, next) = (self.bytes(closer).end, closer + 1);
        }
        template + self.source.slice(start..end)
    }

    pub(crate) fn values(self, indices: Range<usize>) -> Vec<String> {
        indices.filter_map(|index| self.value(index)).collect()
    }
}

fn number_value(written: &str) -> String {
    let digits = written.replace('_', "").to_ascii_lowercase();
    let radix = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(|(prefix, radix)| {
        let digits = digits.strip_prefix(prefix)?.split(['u', 'i', 'l', 'n']).next()?;
        u128::from_str_radix(digits, radix).ok()
    });
    let decimal = digits.split(['u', 'i', 'f', 'l', 'n', 'd']).next().unwrap_or_default();
    let whole = radix.or_else(|| decimal.parse().ok()).map(|number| number.to_string());
    whole.or_else(|| Some(decimal.parse::<f64>().ok()?.to_string())).unwrap_or(digits)
}

fn text_value(written: &str) -> String {
    let Some(open) = written.find(['"', '\'', '`']) else { return written.to_owned() };
    let (prefix, quoted) = (&written[..open], written[open..].trim_end_matches('#'));
    let is_triple =
        quoted.len() >= 6 && (quoted.starts_with("\"\"\"") || quoted.starts_with("'''"));
    let width = if is_triple { 3 } else { 1 };
    let inner = quoted.get(width..quoted.len().saturating_sub(width)).unwrap_or_default();
    if prefix.contains(['r', 'R']) { inner.to_owned() } else { unescaped(inner) }
}

fn unescaped(mut rest: &str) -> String {
    let mut value = String::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        value.push_str(plain);
        let coded = |digits: Range<usize>, length: usize| {
            Some((char::from_u32(u32::from_str_radix(escape.get(digits)?, 16).ok()?)?, length))
        };
        let known = match escape.as_bytes() {
            [b'n', ..] => Some(('\n', 1)),
            [b't', ..] => Some(('\t', 1)),
            [quote @ (b'"' | b'\'' | b'`' | b'\\'), ..] => Some((char::from(*quote), 1)),
            [b'x', ..] => coded(1..3, 3),
            [b'u', b'{', digits @ ..] => {
                let length = digits.iter().take(7).position(|&byte| byte == b'}');
                length.and_then(|length| coded(2..2 + length, 3 + length))
            }
            [b'u', ..] => coded(1..5, 5),
            _ => None,
        };
        let (character, length) = known.unwrap_or(('\\', 0));
        value.push(character);
        rest = &escape[length..];
    }
    value + rest
}
