//! What a tool's parser says about one line, and the view of the output that it reads.

use ci_heal_types::{Category, Location};

use crate::location::Placed;

/// The furthest that a parser looks from its line.
const REACH: usize = 400;

/// One line of a step's output, with its neighbours.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    pub(crate) text: &'a str,
    pub(crate) trimmed: &'a str,
    placed: Option<Placed<'a>>,
    lines: &'a [&'a str],
    index: usize,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(lines: &'a [&'a str], index: usize) -> Self {
        let text = lines[index];
        let trimmed = text.trim_start();
        Self { text, trimmed, placed: Placed::parse(trimmed), lines, index }
    }

    /// The line as `path:line: message`, which many tools ask for, so it is parsed once.
    pub(crate) fn placed(self) -> Option<Placed<'a>> {
        self.placed
    }

    pub(crate) fn following(self) -> impl Iterator<Item = &'a str> {
        self.lines[self.index + 1..].iter().copied().take(REACH)
    }

    /// The earlier lines, nearest first.
    pub(crate) fn preceding(self) -> impl Iterator<Item = &'a str> {
        self.lines[..self.index].iter().rev().copied().take(REACH)
    }

    pub(crate) fn next(self) -> &'a str {
        self.following().next().unwrap_or_default()
    }

    pub(crate) fn previous(self) -> &'a str {
        self.preceding().next().unwrap_or_default()
    }

    /// The first of the following lines that holds text, trimmed.
    pub(crate) fn next_text(self) -> &'a str {
        self.following().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default()
    }

    /// The following lines, up to the one that `ends` the block.
    pub(crate) fn block(self, ends: impl Fn(&str) -> bool) -> impl Iterator<Item = &'a str> {
        self.following().take_while(move |line| !ends(line))
    }

    /// The following lines that are blank or indented deeper than this one.
    pub(crate) fn indented(self) -> impl Iterator<Item = &'a str> {
        let depth = indentation(self.text);
        self.block(move |line| !line.is_empty() && indentation(line) <= depth)
    }
}

pub(crate) fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// An error itself. Its key goes into the signature.
    Cause,
    /// Names what failed. Its key goes into the signature only when no cause was found.
    Symptom,
    /// The tool's closing verdict.
    Summary,
}

#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub(crate) role: Role,
    /// `Unknown` where the line alone does not tell.
    pub(crate) category: Category,
    /// What tells this error from another, before it is normalised.
    pub(crate) key: String,
    /// A place that is not written as `path:line` in the finding's lines.
    pub(crate) location: Option<Location>,
    /// How many of the following lines belong to it.
    pub(crate) detail: usize,
}

impl Finding {
    pub(crate) fn cause(category: Category, key: impl Into<String>) -> Self {
        Self { role: Role::Cause, category, key: key.into(), location: None, detail: 0 }
    }

    pub(crate) fn symptom(category: Category, key: impl Into<String>) -> Self {
        Self { role: Role::Symptom, ..Self::cause(category, key) }
    }

    pub(crate) fn summary(category: Category) -> Self {
        Self { role: Role::Summary, ..Self::cause(category, "") }
    }

    pub(crate) fn at(self, path: &str, line: Option<u32>) -> Self {
        Self { location: Some(Location { path: path.to_owned(), line }), ..self }
    }

    pub(crate) fn with_detail<'a>(self, lines: impl Iterator<Item = &'a str>) -> Self {
        Self { detail: lines.count(), ..self }
    }
}

/// Joins the parts of a key.
pub(crate) fn key<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let parts = parts.into_iter().map(str::trim).filter(|part| !part.is_empty());
    parts.take(12).collect::<Vec<_>>().join(" ")
}
