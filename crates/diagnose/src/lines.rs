//! Cuts a stream of chunks into lines, in bounded memory.

/// Of a longer line, this much of each end is kept.
const END_BYTES: usize = 128 << 10;

/// Yields the same lines wherever the chunks were divided.
#[derive(Debug, Default)]
pub(crate) struct LineSplitter {
    unfinished: Vec<u8>,
}

impl LineSplitter {
    pub(crate) fn push(&mut self, chunk: &[u8], mut each: impl FnMut(&[u8])) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
            let line = &chunk[start..end];
            start = end + 1;
            if self.unfinished.is_empty() && line.len() <= 2 * END_BYTES {
                each(line);
            } else {
                self.hold(line);
                self.finish(&mut each);
            }
        }
        self.hold(&chunk[start..]);
    }

    /// Yields a last line that has no line feed.
    pub(crate) fn finish(&mut self, mut each: impl FnMut(&[u8])) {
        if !self.unfinished.is_empty() {
            self.drop_middle_over(2 * END_BYTES);
            each(&self.unfinished);
            self.unfinished.clear();
        }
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
