//! Finds every place of one byte, without the call for each that makes `memchr` slow on short lines.

const WINDOW: usize = u32::BITS as usize;

pub(crate) struct Positions<'a> {
    needle: u8,
    bytes: &'a [u8],
    /// Where the last window that was searched ends.
    searched: usize,
    /// A bit for each match in that window that is still to be yielded.
    pending: u32,
}

impl<'a> Positions<'a> {
    pub(crate) fn new(needle: u8, bytes: &'a [u8]) -> Self {
        Self { needle, bytes, searched: 0, pending: 0 }
    }
}

impl Iterator for Positions<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.pending == 0 {
            let gap = memchr::memchr(self.needle, &self.bytes[self.searched..])?;
            let first = self.searched + gap;
            self.searched = first + 1;
            if gap < WINDOW / 2
                && let Some(window) = self.bytes[self.searched..].first_chunk()
            {
                self.pending = matches(window, self.needle);
                self.searched += WINDOW;
            }
            return Some(first);
        }
        let offset = self.pending.trailing_zeros() as usize;
        self.pending &= self.pending - 1;
        Some(self.searched - WINDOW + offset)
    }
}

/// Written so that it compiles to a few vector comparisons.
#[inline(always)]
fn matches(window: &[u8; WINDOW], needle: u8) -> u32 {
    let bits = window.iter().enumerate().map(|(at, &byte)| u32::from(byte == needle) << at);
    bits.fold(0, |mask, bit| mask | bit)
}
