//! Finds the earlier lines that a step's closing errors refer to.
//!
//! A summary names what failed, while its report may lie thousands of lines before, among errors
//! that the tests print on purpose. The name ties the two together.

use aho_corasick::{AhoCorasick, MatchKind};

use crate::alarm::Alarm;
use crate::chatter::is_chatter;
use crate::evidence::Evidence;

const CLOSING_LINES: usize = 60;
/// A summary may list names under a heading that alone speaks of failure.
const LIST_LINES: usize = 6;
const MAX_NAMES: usize = 40;
const SHORTEST_NAME: usize = 7;
/// A name on more lines than this tells nothing.
const MAX_USES: usize = 8;

/// The indices, in order, of the lines before the close that hold one of its rare names.
pub(crate) fn referred_lines(evidence: &Evidence) -> Vec<usize> {
    let close = evidence.texts.len().saturating_sub(CLOSING_LINES);
    let follows_error = |index: &usize| {
        evidence.alarms[index.saturating_sub(LIST_LINES)..=*index].contains(&Alarm::Error)
    };
    let mut names: Vec<&str> = Vec::new();
    let is_listed = |index: &usize| follows_error(index) && !is_chatter(evidence, *index);
    for index in (close..evidence.texts.len()).rev().filter(is_listed) {
        for name in
            evidence.texts[index].split(|c: char| !c.is_alphanumeric() && !"_./-".contains(c))
        {
            let name = name.trim_matches(['.', '/', '-']);
            if is_name(name) && names.len() < MAX_NAMES && !names.contains(&name) {
                names.push(name);
            }
        }
    }
    let searcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&names);
    let Some(searcher) = searcher.ok().filter(|_| close > 0 && !names.is_empty()) else {
        return Vec::new();
    };
    let mut uses = vec![Vec::new(); names.len()];
    for index in (0..close).filter(|&index| evidence.alarms[index] != Alarm::Routine) {
        for found in searcher.find_iter(evidence.texts[index]) {
            let lines = &mut uses[found.pattern().as_usize()];
            if lines.len() <= MAX_USES && lines.last() != Some(&index) {
                lines.push(index);
            }
        }
    }
    let mut lines: Vec<usize> =
        uses.into_iter().filter(|lines| lines.len() <= MAX_USES).flatten().collect();
    lines.sort_unstable();
    lines
}

/// An identifier or a path, as opposed to a word or a figure.
fn is_name(word: &str) -> bool {
    word.len() >= SHORTEST_NAME
        && word.chars().filter(|character| character.is_lowercase()).count() >= 3
        && word.chars().skip(1).any(|character| !character.is_lowercase())
}
