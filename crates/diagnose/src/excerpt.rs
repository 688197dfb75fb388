//! Fits the best lines into the limits.

use std::collections::HashSet;

use ci_heal_types::ExcerptLine;

use crate::finding::indentation;
use crate::transcript::Line;
use crate::{alarm, redact};

const ELLIPSIS: &str = "…";
const BEST_LINES: usize = 10;
const BEST_WIDTH: usize = 300;
const FIRST_WIDTH: usize = 180;
const HEAD_WIDTH: usize = 130;
const WIDEST: usize = 1200;
const NARROWEST: usize = 40;
/// The share of its score kept by a line whose like an earlier offer held.
const REPEATED: f32 = 0.15;

/// The most that an excerpt may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The number of lines.
    pub max_lines: usize,
    /// The bytes of their text, with a line feed counted after each.
    pub max_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_lines: 80, max_bytes: 12 * 1024 }
    }
}

/// The best lines offered so far, best first.
pub(crate) struct Candidates {
    limits: Limits,
    best: Vec<(f32, Line)>,
}

impl Candidates {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { limits, best: Vec::new() }
    }

    /// Takes one step's lines. Steps that fail for one reason print the same, which is shown once.
    pub(crate) fn offer(&mut self, lines: impl IntoIterator<Item = (f32, Line)>) {
        let shape = |line: &Line| alarm::shape(line.text.as_bytes());
        let held: HashSet<u64> = self.best.iter().map(|(_, line)| shape(line)).collect();
        for (score, line) in lines.into_iter().filter(|(score, _)| *score > 0.0) {
            let is_repeated = !held.is_empty() && held.contains(&shape(&line));
            self.best.push((if is_repeated { score * REPEATED } else { score }, line));
        }
        self.best.sort_by(|left, right| right.0.total_cmp(&left.0));
        self.best.truncate(self.limits.max_lines);
    }

    /// Takes each line at a modest width, then widens the best with the bytes that remain.
    pub(crate) fn into_excerpt(self) -> Vec<ExcerptLine> {
        let mut room = self.limits.max_bytes;
        let mut chosen = Vec::new();
        for (rank, (_, line)) in self.best.iter().enumerate() {
            let whole = redact(&line.text);
            let width = if rank < BEST_LINES { BEST_WIDTH } else { FIRST_WIDTH };
            let width = width.min(room.saturating_sub(1));
            if width >= whole.len().clamp(1, NARROWEST) {
                let text = cut(&whole, width);
                room -= text.len() + 1;
                chosen.push((ExcerptLine { line: line.number, text }, whole));
            }
        }
        for width in [BEST_WIDTH, WIDEST] {
            for (line, whole) in chosen.iter_mut().filter(|(line, whole)| line.text != *whole) {
                room += line.text.len();
                line.text = cut(whole, width.min(room));
                room -= line.text.len();
            }
        }
        let mut excerpt: Vec<ExcerptLine> = chosen.into_iter().map(|(line, _)| line).collect();
        excerpt.sort_by_key(|line| line.line);
        excerpt
    }
}

/// Cuts a line to `width` bytes, keeping its start and the part round its word of failure.
fn cut(text: &str, width: usize) -> String {
    if text.len() <= width {
        return text.to_owned();
    }
    let part = |start: usize, length: usize| {
        let start = text.ceil_char_boundary(start);
        &text[start..text.floor_char_boundary(start + length)]
    };
    let room = width.saturating_sub(2 * ELLIPSIS.len());
    let point = alarm::locate(text).1;
    if point < room * 2 / 3 {
        return [part(0, room), ELLIPSIS].concat();
    }
    // The start says whose line it is, so it gets the larger part of a narrow cut.
    let head = (room * 3 / 4).min(HEAD_WIDTH + indentation(text));
    let rest = room - head;
    let start = point.saturating_sub(rest / 3).clamp(head, text.len() - rest);
    let end = if start + rest < text.len() { ELLIPSIS } else { "" };
    [part(0, head), ELLIPSIS, part(start, rest), end].concat()
}
