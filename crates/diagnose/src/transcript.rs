//! Holds one step's output in bounded memory.
//!
//! The end of the output is kept whole and unexamined, because most steps pass and are thrown away.
//! What scrolls out of it is searched for errors, which are kept with the lines around them.

use std::collections::VecDeque;

use crate::alarm::{self, Alarm, Stems};
use crate::clean::{as_printed, last_drawn, printable};
use crate::redact::mask_key_blocks;

const BLOCK_BYTES: usize = 128 << 10;
const BLOCK_LINES: usize = 2048;
const RECENT_BLOCKS: usize = 8;
/// Kept of a huge step, to leave the time for reading it, and of one that is only a suspect.
const FEWER_BLOCKS: usize = 2;
const HUGE_BYTES: usize = 32 << 20;
const OPENING_LINES: usize = 200;
const SALVAGED_BYTES: usize = 1 << 20;
const SALVAGED_LINES: usize = 12_000;
/// The salvaged lines that remain of a step that is only a suspect.
const SUSPECT_LINES: usize = 2000;
const LINES_BEFORE_ERROR: usize = 4;
const LINES_AFTER_ERROR: usize = 16;
/// Errors of one shape may differ in their figures, and each of those is part of the signature.
const COPIES_OF_ERROR: u8 = 50;
const COPIES_WITH_SURROUNDINGS: u8 = 3;
const REMEMBERED_SHAPES: usize = 1 << 12;
/// After this many lines of a block that only mention an error, the search turns strict.
const FRUITLESS_FINDS: usize = 24;
const ORDINARY_LINE_BYTES: usize = 400;
const LINE_BYTES: usize = 3000;

/// A cleaned line and its number in the log.
#[derive(Clone, Debug)]
pub(crate) struct Line {
    pub(crate) number: u64,
    pub(crate) text: String,
}

#[derive(Debug, Default)]
pub(crate) struct Transcript {
    salvage: Salvage,
    recent: VecDeque<Block>,
    current: Block,
    bytes_seen: usize,
}

impl Transcript {
    #[inline(always)]
    pub(crate) fn push(&mut self, number: u64, body: &[u8]) {
        if self.current.bytes.len() >= BLOCK_BYTES || self.current.lines.len() >= BLOCK_LINES {
            self.start_block(if self.bytes_seen < HUGE_BYTES {
                RECENT_BLOCKS
            } else {
                FEWER_BLOCKS
            });
        }
        self.bytes_seen = self.bytes_seen.saturating_add(body.len());
        if body.len() <= ORDINARY_LINE_BYTES {
            self.current.push(number, body);
        } else {
            self.push_long(number, body);
        }
    }

    #[inline(never)]
    fn push_long(&mut self, number: u64, body: &[u8]) {
        // Progress that was drawn over would take the room of what a reader saw.
        let body = last_drawn(body);
        if body.len() <= LINE_BYTES {
            self.current.push(number, body);
        } else {
            self.current.push(number, &abridge(body));
        }
    }

    #[cold]
    fn start_block(&mut self, recent_blocks: usize) {
        self.recent.push_back(std::mem::take(&mut self.current));
        while self.recent.len() > recent_blocks
            && let Some(mut oldest) = self.recent.pop_front()
        {
            self.salvage.sift(&oldest);
            oldest.bytes.clear();
            oldest.lines.clear();
            self.current = oldest;
        }
    }

    /// Keeps less of the end, for a step that is held while later ones are read.
    pub(crate) fn shrink(&mut self) {
        if self.recent.len() > FEWER_BLOCKS {
            if self.salvage.kept.lines.len() >= SUSPECT_LINES {
                self.recent.drain(..self.recent.len() - FEWER_BLOCKS);
            }
            self.start_block(FEWER_BLOCKS);
            self.current = Block::default();
            self.salvage.kept.truncate(SUSPECT_LINES);
        }
    }

    pub(crate) fn last_line(&self) -> &[u8] {
        self.current.lines.len().checked_sub(1).map_or(&[], |last| self.current.line(last).1)
    }

    pub(crate) fn bytes_seen(&self) -> usize {
        self.bytes_seen
    }

    pub(crate) fn into_lines(self) -> Vec<Line> {
        let mut lines = Vec::new();
        for block in [self.salvage.kept].into_iter().chain(self.recent).chain([self.current]) {
            lines.extend((0..block.lines.len()).map(|index| {
                let (number, body) = block.line(index);
                Line { number, text: printable(body) }
            }));
        }
        mask_key_blocks(lines.iter_mut().map(|line| &mut line.text));
        lines
    }
}

/// Lines stored end to end, so that they can be searched in one call.
#[derive(Debug, Default)]
struct Block {
    bytes: Vec<u8>,
    /// Each line's number, and the offset after its line feed.
    lines: Vec<(u64, usize)>,
}

impl Block {
    #[inline(always)]
    fn push(&mut self, number: u64, body: &[u8]) {
        self.bytes.extend_from_slice(body);
        self.bytes.push(b'\n');
        self.lines.push((number, self.bytes.len()));
    }

    fn truncate(&mut self, lines: usize) {
        self.lines.truncate(lines);
        self.bytes.truncate(self.lines.last().map_or(0, |line| line.1));
    }

    fn line(&self, index: usize) -> (u64, &[u8]) {
        let start = index.checked_sub(1).map_or(0, |previous| self.lines[previous].1);
        let (number, end) = self.lines[index];
        (number, &self.bytes[start..end - 1])
    }
}

/// What is worth keeping of the output that is no longer recent.
#[derive(Debug, Default)]
struct Salvage {
    kept: Block,
    /// A shape and how often it was kept, in the slot that the shape names.
    copies: Vec<(u64, u8)>,
    /// Lines after an error at the end of the last block, to be taken from the next.
    owed: usize,
}

impl Salvage {
    fn sift(&mut self, block: &Block) {
        if self.is_full() {
            return;
        }
        let opening = if self.kept.lines.is_empty() { OPENING_LINES } else { self.owed };
        let mut next = self.keep(block, 0, opening);
        let (mut offset, mut index) = (0, 0);
        let mut patience = FRUITLESS_FINDS;
        while !self.is_full()
            && let Some(found) = (if patience > 0 { Stems::Broad } else { Stems::Narrow })
                .find(&block.bytes[offset..])
        {
            index +=
                block.lines[index..].iter().take_while(|line| line.1 <= offset + found).count();
            let is_labelled =
                block.bytes[..block.bytes.len().min(offset + found + 3)].ends_with(b"error: ");
            // From the line feed on, because one stem begins with it.
            offset = block.lines[index].1 - 1;
            if let Some(copy) = self.count_error(block.line(index).1, is_labelled) {
                let start = index.saturating_sub(LINES_BEFORE_ERROR).max(next);
                // Once half the room is gone, more errors are worth more than their surroundings.
                let is_roomy = copy <= COPIES_WITH_SURROUNDINGS
                    && self.kept.lines.len() < SALVAGED_LINES / 2
                    && self.kept.bytes.len() < SALVAGED_BYTES / 2;
                next = if is_roomy {
                    self.keep(block, start, index + 1 + LINES_AFTER_ERROR)
                } else {
                    self.keep(block, index.max(next), index + 4)
                };
            } else {
                patience = patience.saturating_sub(1);
            }
        }
    }

    fn keep(&mut self, block: &Block, start: usize, end: usize) -> usize {
        self.owed = end.saturating_sub(block.lines.len()).min(LINES_AFTER_ERROR);
        for index in start..end.min(block.lines.len()) {
            let (number, body) = block.line(index);
            self.kept.push(number, body);
        }
        end.max(start)
    }

    fn is_full(&self) -> bool {
        self.kept.bytes.len() >= SALVAGED_BYTES || self.kept.lines.len() >= SALVAGED_LINES
    }

    /// Which copy of an error the line is; nothing if it is no error, or one copy too many.
    fn count_error(&mut self, body: &[u8], is_labelled: bool) -> Option<u8> {
        self.copies.resize(REMEMBERED_SHAPES, (0, 0));
        let shape = alarm::shape(body);
        let (remembered, copies) = &mut self.copies[(shape >> 40) as usize % REMEMBERED_SHAPES];
        if *remembered != shape {
            (*remembered, *copies) = (shape, 0);
        }
        if *copies >= COPIES_OF_ERROR {
            return None;
        }
        let is_error = is_labelled || is_error(body);
        *copies = if is_error { *copies + 1 } else { COPIES_OF_ERROR };
        is_error.then_some(*copies)
    }
}

fn is_error(body: &[u8]) -> bool {
    let text = printable(body);
    let text = as_printed(&text);
    alarm::judge(text) == Alarm::Error
        || alarm::is_numbered_report(text)
        || text.starts_with("E  ")
        || text.starts_with("  ● ")
}

/// Keeps the start of an overlong line, and the part round its first word of failure or else its end.
#[cold]
fn abridge(body: &[u8]) -> Vec<u8> {
    let half = LINE_BYTES / 2;
    let point = Stems::Broad.find(&body[half..]).map_or(body.len(), |found| half + found);
    let start = point.saturating_sub(half / 3).clamp(half, body.len() - half);
    let end = start + half;
    // A token that is cut in two would no longer be recognised as a secret, so split words go.
    let is_word = |byte: &&u8| !b" \t\"',;()[]{}<>".contains(byte);
    let split_start = |part: &[u8]| part.iter().take(half / 4).take_while(is_word).count();
    let split_end = |part: &[u8]| part.iter().rev().take(half / 4).take_while(is_word).count();
    let last = if end == body.len() { end } else { end - split_end(&body[..end]) };
    if start == half {
        return body[..last].to_vec();
    }
    let head = &body[..half - split_end(&body[..half])];
    [head, "…".as_bytes(), &body[start + split_start(&body[start..])..last]].concat()
}
