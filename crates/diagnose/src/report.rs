//! Finds the lines that belong to an error of an unknown tool, from their layout alone.

use crate::alarm::Alarm;
use crate::evidence::Evidence;
use crate::finding::indentation;

const LEVELS: &[&str] =
    &["[info]", "[warn]", "[error]", "[INFO]", "[WARNING]", "[ERROR]", "npm ERR!", "npm error"];
const LONGEST_REPORT: usize = 150;
const LONGEST_PARAGRAPH: usize = 20;

pub(crate) fn has_words(text: &str) -> bool {
    text.contains(|character: char| character.is_alphanumeric() || character == '^')
}

/// A line without the level that a build tool puts before all that it prints, even a blank line.
pub(crate) fn without_level(text: &str) -> &str {
    let rest = LEVELS.iter().find_map(|level| text.strip_prefix(level));
    rest.map_or(text, |rest| rest.strip_prefix(' ').unwrap_or(rest))
}

/// Whether a line is the first or the last of its paragraph.
pub(crate) fn is_edge(texts: &[&str], index: usize) -> bool {
    let is_blank = |at: usize| texts.get(at).is_none_or(|text| !has_words(text));
    index.checked_sub(1).is_none_or(is_blank) || is_blank(index + 1)
}

/// The number of lines indented under an error, or else left in its paragraph.
pub(crate) fn length_after(texts: &[&str], index: usize) -> usize {
    let depth = indentation(texts[index]);
    let following = || texts[index + 1..].iter().take(LONGEST_REPORT);
    let indented =
        following().take_while(|text| text.is_empty() || indentation(text) > depth).count();
    let is_short = |length: &usize| {
        let level = following().take(*length).filter(|text| indentation(text) <= depth);
        level.count() < LONGEST_PARAGRAPH
    };
    let paragraph = || following().position(|text| !has_words(text)).filter(is_short);
    if indented > 1 { indented } else { paragraph().unwrap_or(0) }
}

/// Many runners print a test's output first and its verdict last. That output begins after the
/// last line of progress.
pub(crate) fn start_before_verdict(evidence: &Evidence, index: usize) -> Option<usize> {
    let mut earlier = (0..index).rev().take(LONGEST_REPORT);
    earlier.find(|&at| evidence.alarms[at] == Alarm::Routine).map(|progress| progress + 1)
}

/// The line that an error is indented under, or else the first of its paragraph. It often names
/// the test, the file or the tool.
pub(crate) fn heading(texts: &[&str], index: usize) -> Option<usize> {
    let depth = indentation(texts[index]);
    let earlier = || (0..index).rev();
    if depth == 0 {
        let blank = earlier().take(LONGEST_PARAGRAPH).find(|&at| !has_words(texts[at]))?;
        return Some(blank + 1);
    }
    earlier()
        .take(LONGEST_REPORT)
        .find(|&at| has_words(texts[at]) && indentation(texts[at]) < depth)
}
