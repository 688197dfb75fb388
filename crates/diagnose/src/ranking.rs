//! Scores each line of a step by how much it would tell a reader about the failure.

use std::collections::{BTreeMap, HashMap};

use crate::alarm::{Alarm, shape};
use crate::evidence::Evidence;
use crate::finding::{Role, indentation};
use crate::location::Placed;

const CAUSE: f32 = 100.0;
const SUMMARY: f32 = 90.0;
const SYMPTOM: f32 = 80.0;
const ERROR: f32 = 70.0;
const MENTION: f32 = 32.0;
const WARNING: f32 = 20.0;
const PLAIN: f32 = 8.0;
const ROUTINE: f32 = 1.0;
const NAMES_A_PLACE: f32 = 12.0;
/// What the very last line gets for being last, and the distance at which that is halved.
const CLOSING: f32 = 70.0;
const CLOSING_HALF_DISTANCE: f32 = 14.0;
/// An error that this many lines follow loses half of what it can lose for being far from the end.
const FAR: f32 = 300.0;
const LINES_AFTER: usize = 40;
const LINES_BEFORE: usize = 12;
/// The share of its score kept by a line of progress, or a frame inside a library.
const DULL: f32 = 0.35;

/// A line that has words, and what it is worth by itself.
struct Entry {
    index: usize,
    score: f32,
    /// The score that it lends to its neighbours.
    reach: f32,
    /// How many of the following lines belong to it.
    detail: usize,
    /// How much output follows it, with progress counting for less.
    distance: f32,
}

/// One score a line. Lines that say nothing score zero.
pub(crate) fn rank(evidence: &Evidence) -> Vec<f32> {
    let entries = entries(evidence);
    let mut scores: Vec<f32> = entries.iter().map(|entry| entry.score).collect();
    for (position, entry) in
        entries.iter().enumerate().filter(|(_, entry)| entry.reach > PLAIN * 1.5)
    {
        let detail = entries[position + 1..]
            .partition_point(|other| other.index <= entry.index + entry.detail);
        spread(&mut scores, position, entry.reach, detail);
    }
    let mut ranked = vec![0.0; evidence.texts.len()];
    for (entry, score) in entries.iter().zip(scores) {
        let closing = CLOSING / (1.0 + entry.distance / CLOSING_HALF_DISTANCE);
        let is_dull = evidence.alarms[entry.index] == Alarm::Routine
            || is_library_frame(evidence.texts[entry.index]);
        ranked[entry.index] =
            (score.max(closing) + 0.15 * score.min(closing)) * if is_dull { DULL } else { 1.0 };
    }
    fold_identical(&mut ranked, &evidence.texts);
    ranked
}

/// Of identical lines, the one that scored best stands for all.
fn fold_identical(scores: &mut [f32], texts: &[&str]) {
    let mut order: Vec<usize> = (0..scores.len()).filter(|&index| scores[index] > 0.0).collect();
    order.sort_by(|&left, &right| scores[right].total_cmp(&scores[left]));
    let mut copies: HashMap<&str, f32> = HashMap::new();
    for index in order {
        let seen = copies.entry(texts[index].trim()).or_default();
        scores[index] /= 1.0 + 2.0 * *seen;
        *seen += 1.0;
    }
}

fn has_words(text: &str) -> bool {
    text.contains(|character: char| character.is_alphanumeric() || character == '^')
}

fn is_library_frame(text: &str) -> bool {
    const LIBRARIES: &[&str] = &[
        "node_modules",
        "node:",
        "-packages",
        "/lib/python",
        "/gems/",
        "/rustc/",
        "at java.",
        "at jdk.",
        "at sun.",
        "at org.junit",
        "at org.gradle",
        "at org.apache.maven",
    ];
    let text = text.trim_start();
    ["at ", "File \"", "from /"].iter().any(|start| text.starts_with(start))
        && LIBRARIES.iter().any(|part| text.contains(part))
}

fn entries(evidence: &Evidence) -> Vec<Entry> {
    let mut findings = evidence.findings.iter().peekable();
    let mut repeats = Repeats::default();
    let mut entries = Vec::new();
    let mut series: BTreeMap<(u8, &str), Vec<usize>> = BTreeMap::new();
    for (index, text) in evidence.texts.iter().enumerate() {
        let finding = findings.next_if(|(line, _)| *line == index).map(|(_, finding)| finding);
        if !has_words(text) {
            continue;
        }
        let placed = Placed::parse(text.trim_start());
        let mut score = worth(finding.map(|found| found.role), evidence.alarms[index]);
        if score > ROUTINE && finding.is_none() && placed.is_some() {
            score += NAMES_A_PLACE;
        }
        let novelty = repeats.novelty(
            text,
            placed.filter(|_| score > PLAIN + NAMES_A_PLACE).map(|placed| placed.message),
        );
        if score >= WARNING && novelty > 0.99 {
            // A tool names what failed in several lists, and each has its own beginning.
            let list =
                if score == SYMPTOM { text.trim_start().get(..2).unwrap_or_default() } else { "" };
            series.entry((score as u8, list)).or_default().push(entries.len());
        }
        let detail = match finding {
            Some(finding) => finding.detail,
            None if score >= ERROR => indented_after(&evidence.texts, index),
            None => 0,
        };
        score *= novelty;
        entries.push(Entry { index, score, reach: score, detail, distance: 0.0 });
    }
    for ((score, _), positions) in &series {
        favour_ends(&mut entries, positions, if f32::from(*score) == CAUSE { 0.62 } else { 0.3 });
    }
    let mut distance = 0.0;
    for entry in entries.iter_mut().rev() {
        let nearness = 0.7 + 0.3 / (1.0 + distance / FAR);
        *entry = Entry {
            score: entry.score * nearness,
            reach: entry.reach * nearness,
            distance,
            ..*entry
        };
        distance += if evidence.alarms[entry.index] == Alarm::Routine { 0.3 } else { 1.0 };
    }
    entries
}

fn worth(role: Option<Role>, alarm: Alarm) -> f32 {
    match (role, alarm) {
        (Some(Role::Cause), _) => CAUSE,
        (Some(Role::Symptom), _) => SYMPTOM,
        (Some(Role::Summary), _) => SUMMARY,
        (None, Alarm::Error) => ERROR,
        (None, Alarm::Mention) => MENTION,
        (None, Alarm::Warning) => WARNING,
        (None, Alarm::None) => PLAIN,
        (None, Alarm::Routine) => ROUTINE,
    }
}

fn indented_after(texts: &[&str], index: usize) -> usize {
    let depth = indentation(texts[index]);
    texts[index + 1..]
        .iter()
        .take(LINES_AFTER)
        .take_while(|text| text.is_empty() || indentation(text) > depth)
        .count()
}

/// Counts the lines seen so far by their shape.
#[derive(Default)]
struct Repeats(HashMap<u64, f32>);

impl Repeats {
    /// One for a new line, less for a known message at a new place, least for a repeat.
    fn novelty(&mut self, text: &str, message: Option<&str>) -> f32 {
        let of_line = 1.0 / (1.0 + 1.2 * self.count(shape(text.as_bytes())));
        let of_message = message.map_or(0.0, |message| self.count(!shape(message.as_bytes())));
        of_line * (0.4 + 0.6 / (1.0 + of_message / 2.0))
    }

    fn count(&mut self, shape: u64) -> f32 {
        let seen = self.0.entry(shape).or_default();
        *seen += 1.0;
        *seen - 1.0
    }
}

/// Of many errors, the first are the likely cause and the last the likely verdict. Those between
/// keep `floor` of their score, and lose their surroundings first.
fn favour_ends(entries: &mut [Entry], positions: &[usize], floor: f32) {
    for (order, &position) in positions.iter().enumerate() {
        let from_nearest_end = (order as f32).min(1.3 * (positions.len() - 1 - order) as f32);
        let favour = 1.0 / (1.0 + from_nearest_end / 6.0);
        entries[position].score *= floor + (1.0 - floor) * favour;
        entries[position].reach *= 0.2 + 0.8 * favour;
    }
}

/// Lends an error's score to the lines round it.
fn spread(scores: &mut [f32], position: usize, score: f32, detail: usize) {
    for (distance, slot) in
        scores[position + 1..].iter_mut().take(LINES_AFTER.max(detail)).enumerate()
    {
        let (share, half_distance) = if distance < detail { (0.75, 10.0) } else { (0.68, 6.0) };
        *slot = slot.max(score * share / (1.0 + distance as f32 / half_distance));
    }
    for (distance, slot) in scores[..position].iter_mut().rev().take(LINES_BEFORE).enumerate() {
        *slot = slot.max(score * 0.55 / (1.0 + distance as f32 / 3.0));
    }
}
