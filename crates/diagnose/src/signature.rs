//! Digests a failure, from the most exact description of it that the output offers.

use std::collections::BTreeSet;

use ci_heal_types::Signature;
use sha2::{Digest, Sha256};

use crate::alarm::{self, Alarm};
use crate::diffs::is_change;
use crate::evidence::Evidence;
use crate::finding::{Role, indentation};
use crate::location::{Placed, is_file};
use crate::normalize::normalize;

const DIGEST_BYTES: usize = 8;
const GENERAL_ERRORS: usize = 200;
const CLOSING_LINES: usize = 3;

/// What runners and wrappers add to a failure. It says nothing of the failure itself.
const BOILERPLATE: &[&str] = &[
    "Process completed with exit code",
    "The operation was canceled",
    "has timed out after",
    "has exceeded the maximum execution time",
    "The command \"",
    "A complete log of this run",
    "Log files were not written",
    "Retrying (",
    "spurious network error",
    "dependency resolver does not currently",
    "looking for funding",
    "npm fund",
    "found 0 vulnerabilities",
    "Lockfile is up to date",
    "Already up to date",
];

pub(crate) fn sign(evidence: &Evidence, exit_code: Option<i32>, timed_out: bool) -> Signature {
    let of_role = |role| -> BTreeSet<String> {
        evidence.with_role(role).map(|(_, finding)| normalize(&finding.key)).collect()
    };
    let mut keys = of_role(Role::Cause);
    if keys.is_empty() {
        keys = of_role(Role::Symptom);
    }
    keys.extend(evidence.failed_tests.iter().map(|name| normalize(name)));
    if timed_out {
        // Where a hung command had got to is chance.
        keys.insert("timeout".to_owned());
    } else if evidence.with_role(Role::Cause).next().is_none() {
        keys.extend(general_keys(evidence, keys.is_empty()));
    }
    if keys.is_empty() {
        keys.insert(format!("exit {}", exit_code.unwrap_or(1)));
    }
    let mut digest = Sha256::new();
    for key in keys {
        digest.update(key);
        digest.update(b"\n");
    }
    Signature(hex::encode(&digest.finalize()[..DIGEST_BYTES]))
}

/// The errors of an unknown tool; or, if they are all that there is to go by, its last words.
fn general_keys(evidence: &Evidence, is_only_source: bool) -> Vec<String> {
    let texts = &evidence.texts;
    // On GitHub a problem matcher may mark `path:line: text` as an error, and nothing does here.
    let alarm_at = |index: usize| match Placed::parse(texts[index].trim_start()) {
        Some(_) => alarm::judge(texts[index]),
        None => evidence.alarms[index],
    };
    let is_telling = |&index: &usize| {
        evidence.finding_at(index).is_none() && !evidence.in_diff[index] && !is_noise(texts[index])
    };
    let last = |alarm| {
        let reaching = evidence.reaching(alarm).rev().filter(is_telling);
        reaching.filter(move |&index| alarm_at(index) >= alarm)
    };
    let mut indices: Vec<usize> = last(Alarm::Error).take(GENERAL_ERRORS).collect();
    // `make: *** Error 1` is the same for every failure; the words before it are not.
    let lacks_errors = indices.iter().all(|&index| texts[index].starts_with("make"));
    // What an error introduces is often all that tells it from another.
    let details: Vec<usize> = (indices.iter().map(|index| index + 1))
        .filter(|&next| next < texts.len() && alarm_at(next) != Alarm::Warning)
        .filter(|&next| {
            indentation(texts[next]) > indentation(texts[next - 1])
                || texts[next - 1].ends_with(':')
        })
        .filter(is_telling)
        .collect();
    indices.extend(details);
    if is_only_source {
        let changes = (0..texts.len()).filter(|&at| evidence.in_diff[at] && is_change(texts[at]));
        let before = indices.len();
        indices.extend(changes);
        let has_diff = indices.len() > before;
        indices.extend(last(Alarm::Mention).take(CLOSING_LINES));
        if lacks_errors && !has_diff {
            indices.extend(last_words(evidence, last(Alarm::Routine)));
        }
    }
    indices.into_iter().map(|index| normalize(without_shell(texts[index]))).collect()
}

/// What follows the last line of progress, which differs between a cold machine and a warm one.
fn last_words(evidence: &Evidence, backwards: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut closing: Vec<usize> =
        backwards.take_while(|&index| evidence.alarms[index] != Alarm::Routine).collect();
    let is_warning = |&index: &usize| evidence.alarms[index] == Alarm::Warning;
    if closing.iter().all(is_warning) {
        closing.truncate(1);
    } else {
        closing.retain(|index| !is_warning(index));
    }
    // A list of files, as `grep -r` prints it, comes in any order, so it counts whole.
    let names_file = |&index: &usize| {
        let opening = evidence.texts[index].trim_start().split(':').next();
        opening.is_some_and(|path| is_file(path) && !path.contains(' '))
    };
    let (files, others): (Vec<usize>, Vec<usize>) = closing.into_iter().partition(names_file);
    files.into_iter().chain(others.into_iter().take(CLOSING_LINES)).collect()
}

/// A shell opens its complaints with the script's file, which has a new name in each run.
fn without_shell(text: &str) -> &str {
    let complaint = text.split_once(": ").and_then(|(script, rest)| {
        let (line, complaint) = rest.trim_start_matches("line ").split_once(": ")?;
        (!script.contains(' ') && line.parse::<u32>().is_ok()).then_some(complaint)
    });
    complaint.unwrap_or(text)
}

fn is_noise(text: &str) -> bool {
    let is_installed_by_uv = text.starts_with(" + ") && text.contains("==");
    text.is_empty() || is_installed_by_uv || BOILERPLATE.iter().any(|part| text.contains(part))
}
