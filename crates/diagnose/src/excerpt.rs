//! Fits the best lines into the limits.

use ci_heal_types::ExcerptLine;

use crate::transcript::Line;
use crate::{alarm, redact};

const ELLIPSIS: &str = "…";
/// Lines are chosen at this width, and widened afterwards with the bytes that remain.
const FIRST_WIDTH: usize = 260;
const WIDEST: usize = 1200;
const NARROWEST: usize = 40;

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

pub(crate) fn select(mut candidates: Vec<(f32, &Line)>, limits: Limits) -> Vec<ExcerptLine> {
    candidates.retain(|(score, _)| *score > 0.0);
    candidates.sort_by(|left, right| right.0.total_cmp(&left.0));
    let mut room = limits.max_bytes;
    let mut chosen = Vec::new();
    for (_, line) in candidates.into_iter().take(limits.max_lines) {
        let whole = redact(&line.text);
        let width = FIRST_WIDTH.min(room.saturating_sub(1));
        if width < whole.len().min(NARROWEST) {
            continue;
        }
        let text = cut(&whole, width);
        room -= text.len() + 1;
        chosen.push((ExcerptLine { line: line.number, text }, whole));
    }
    for (line, whole) in &mut chosen {
        room += line.text.len();
        line.text = cut(whole, WIDEST.min(room));
        room -= line.text.len();
    }
    let mut excerpt: Vec<ExcerptLine> = chosen.into_iter().map(|(line, _)| line).collect();
    excerpt.sort_by_key(|line| line.line);
    excerpt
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
    let (head, rest) = (room / 4, room - room / 4);
    let start = (point - rest / 3).min(text.len() - rest);
    let end = if start + rest < text.len() { ELLIPSIS } else { "" };
    [part(0, head), ELLIPSIS, part(start, rest), end].concat()
}
