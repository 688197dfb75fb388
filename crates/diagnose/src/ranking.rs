//! Scores each line of a step by how much it would tell a reader about the failure.

use std::collections::HashMap;

use crate::alarm::{Alarm, shape};
use crate::evidence::Evidence;
use crate::finding::Role;
use crate::location;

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
const LINES_AFTER: usize = 14;
const LINES_BEFORE: usize = 5;

/// One score a line. Lines that say nothing score zero.
pub(crate) fn rank(evidence: &Evidence) -> Vec<f32> {
    let shown: Vec<usize> =
        (0..evidence.texts.len()).filter(|&index| has_words(evidence.texts[index])).collect();
    let (own, details) = own_scores(evidence, &shown);
    let mut scores = own.clone();
    for (position, &index) in shown.iter().enumerate() {
        if own[position] > MENTION * 0.9 {
            let detail =
                shown[position + 1..].partition_point(|&other| other <= index + details[position]);
            spread(&mut scores, position, own[position], detail);
        }
    }
    let mut ranked = vec![0.0; evidence.texts.len()];
    let mut copies: HashMap<&str, f32> = HashMap::new();
    let mut distance = 0.0;
    for (position, &index) in shown.iter().enumerate().rev() {
        let is_routine = evidence.alarms[index] == Alarm::Routine;
        let closing = CLOSING / (1.0 + distance / CLOSING_HALF_DISTANCE);
        distance += if is_routine { 0.3 } else { 1.0 };
        let score = scores[position].max(closing) + 0.15 * scores[position].min(closing);
        let is_dull = is_routine || is_library_frame(evidence.texts[index]);
        ranked[index] = if is_dull { score * 0.35 } else { score };
    }
    // Of identical lines, the one that scored best stands for all.
    let mut order = shown;
    order.sort_by(|&left, &right| ranked[right].total_cmp(&ranked[left]));
    for index in order {
        let seen = copies.entry(evidence.texts[index].trim()).or_default();
        ranked[index] /= 1.0 + 2.0 * *seen;
        *seen += 1.0;
    }
    ranked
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

/// What each shown line is worth by itself, and how many lines of detail a tool gave it.
fn own_scores(evidence: &Evidence, shown: &[usize]) -> (Vec<f32>, Vec<usize>) {
    let mut findings = evidence.findings.iter().peekable();
    let mut copies: HashMap<u64, f32> = HashMap::new();
    let mut scores = Vec::with_capacity(shown.len());
    let mut details = Vec::with_capacity(shown.len());
    let mut classes: [Vec<usize>; 4] = Default::default();
    for (position, &index) in shown.iter().enumerate() {
        while findings.next_if(|(line, _)| *line < index).is_some() {}
        let finding = findings.next_if(|(line, _)| *line == index).map(|(_, finding)| finding);
        let text = evidence.texts[index];
        let (mut score, class) = match (finding.map(|found| found.role), evidence.alarms[index]) {
            (Some(Role::Cause), _) => (CAUSE, Some(0)),
            (Some(Role::Symptom), _) => (SYMPTOM, Some(1)),
            (Some(Role::Summary), _) => (SUMMARY, None),
            (None, Alarm::Error) => (ERROR, Some(2)),
            (None, Alarm::Mention) => (MENTION, Some(3)),
            (None, Alarm::Warning) => (WARNING, None),
            (None, Alarm::None) => (PLAIN, None),
            (None, Alarm::Routine) => (ROUTINE, None),
        };
        if score > ROUTINE && score <= ERROR && location::Placed::parse(text.trim_start()).is_some()
        {
            score += NAMES_A_PLACE;
        }
        let seen = copies.entry(shape(text.as_bytes())).or_default();
        if let (0.0, Some(class)) = (*seen, class) {
            classes[class].push(position);
        }
        scores.push(score / (1.0 + 1.2 * *seen));
        *seen += 1.0;
        details.push(finding.map_or(0, |found| found.detail));
    }
    for class in &classes {
        favour_ends(&mut scores, class);
    }
    (scores, details)
}

/// Of many errors, the first are the likely cause and the last the likely verdict.
fn favour_ends(scores: &mut [f32], positions: &[usize]) {
    for (order, &position) in positions.iter().enumerate() {
        let from_nearest_end = order.min(positions.len() - 1 - order) as f32;
        scores[position] *= 0.4 + 0.6 / (1.0 + from_nearest_end / 6.0);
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
