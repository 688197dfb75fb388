//! Cuts a stream of chunks into lines, in bounded memory.

use std::sync::LazyLock;

use memchr::memchr;
use memchr::memmem::Finder;

use crate::positions::Positions;

/// Of a longer line, this much of each end is kept.
const END_BYTES: usize = 128 << 10;
/// Text that runs this long without a line feed ends its lines with carriage returns.
const UNDECIDED_BYTES: usize = 2 * END_BYTES;
/// A log copied from a web page has these in place of spaces.
static NO_BREAK_SPACE: LazyLock<Finder> = LazyLock::new(|| Finder::new("\u{a0}"));

/// Yields the same lines wherever the chunks were divided.
#[derive(Debug, Default)]
pub(crate) struct LineSplitter {
    unfinished: Vec<u8>,
    ending: Ending,
}

/// Among line feeds, a carriage return only redraws a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Ending {
    #[default]
    Undecided,
    /// Holds until the first line feed.
    CarriageReturn,
    LineFeed,
}

impl LineSplitter {
    pub(crate) fn push(&mut self, mut chunk: &[u8], mut each: impl FnMut(&[u8])) {
        if self.ending != Ending::LineFeed {
            let (opening, rest) = chunk.split_at(memchr(b'\n', chunk).unwrap_or(chunk.len()));
            if self.unfinished.len() + opening.len() > UNDECIDED_BYTES {
                self.end_at_carriage_returns(&mut each);
            }
            match self.ending {
                Ending::CarriageReturn => self.split(opening, b'\r', &mut each),
                _ => self.hold(opening),
            }
            if !rest.is_empty() {
                self.ending = Ending::LineFeed;
            }
            chunk = rest;
        }
        self.split(chunk, b'\n', &mut each);
    }

    /// Yields a last line that has no line feed.
    pub(crate) fn finish(&mut self, mut each: impl FnMut(&[u8])) {
        self.end_at_carriage_returns(&mut each);
        if !self.unfinished.is_empty() {
            self.release(&mut each);
        }
    }

    fn end_at_carriage_returns(&mut self, each: &mut impl FnMut(&[u8])) {
        if self.ending == Ending::Undecided {
            self.ending = Ending::CarriageReturn;
            let held = std::mem::take(&mut self.unfinished);
            self.split(&held, b'\r', each);
        }
    }

    fn split(&mut self, chunk: &[u8], terminator: u8, each: &mut impl FnMut(&[u8])) {
        let has_plain_spaces = NO_BREAK_SPACE.find(chunk).is_none();
        let mut start = 0;
        for end in Positions::new(terminator, chunk) {
            let line = &chunk[start..end];
            start = end + 1;
            if has_plain_spaces && self.unfinished.is_empty() && line.len() <= 2 * END_BYTES {
                each(line);
            } else {
                self.hold(line);
                self.release(each);
            }
        }
        self.hold(&chunk[start..]);
    }

    #[inline(never)]
    fn release(&mut self, each: &mut impl FnMut(&[u8])) {
        self.drop_middle_over(2 * END_BYTES);
        restore_spaces(&mut self.unfinished);
        each(&self.unfinished);
        self.unfinished.clear();
    }

    fn hold(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(END_BYTES) {
            self.unfinished.extend_from_slice(piece);
            self.drop_middle_over(6 * END_BYTES);
        }
    }

    fn drop_middle_over(&mut self, length: usize) {
        if self.unfinished.len() > length {
            self.unfinished.drain(END_BYTES..self.unfinished.len() - END_BYTES);
        }
    }
}

fn restore_spaces(line: &mut Vec<u8>) {
    let (mut read, mut written) = (0, 0);
    while let Some(length) = NO_BREAK_SPACE.find(&line[read..]) {
        line.copy_within(read..read + length, written);
        line[written + length] = b' ';
        read += length + NO_BREAK_SPACE.needle().len();
        written += length + 1;
    }
    line.drain(written..read);
}
