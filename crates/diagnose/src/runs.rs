//! Finds lists: runs of lines that open alike, of which the ends tell a reader the most.

use crate::alarm::shape;

/// The lines at each end of a run that stand for it.
const END_LINES: usize = 3;

/// A digest of a line's first word, up to where a path or an address goes its own way.
pub(crate) fn opening(text: &str) -> u64 {
    let stem = text.split([' ', '\t', '/', '=']).find(|part| part.contains(char::is_alphabetic));
    shape(stem.unwrap_or_default().as_bytes())
}

/// For each opening, how deep it lies inside a run of its like; zero at the ends.
pub(crate) fn depths(openings: &[u64]) -> impl Iterator<Item = usize> {
    openings.chunk_by(|left, right| left == right).flat_map(|run| {
        (0..run.len()).map(|at| (at + 1).min(run.len() - at).saturating_sub(END_LINES))
    })
}
