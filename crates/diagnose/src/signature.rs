//! Digests a failure, from the most exact description of it that the output offers.

use std::collections::BTreeSet;

use ci_heal_types::Signature;
use sha2::{Digest, Sha256};

use crate::alarm::Alarm;
use crate::evidence::Evidence;
use crate::finding::{Role, indentation};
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
    let is_telling = |&index: &usize| {
        evidence.finding_at(index).is_none()
            && evidence.alarms[index] != Alarm::Warning
            && !is_noise(texts[index])
    };
    let last = |alarm, count| evidence.reaching(alarm).rev().filter(is_telling).take(count);
    let mut indices: Vec<usize> = last(Alarm::Error, GENERAL_ERRORS).collect();
    // What is indented under an error is often all that tells it from another.
    let details: Vec<usize> = (indices.iter().map(|index| index + 1))
        .filter(|&next| {
            next < texts.len() && indentation(texts[next]) > indentation(texts[next - 1])
        })
        .filter(is_telling)
        .collect();
    indices.extend(details);
    if is_only_source {
        indices.extend(last(Alarm::Mention, CLOSING_LINES));
        // `make: *** Error 1` is the same for every failure; the words before it are not.
        if indices.iter().all(|&index| texts[index].starts_with("make")) {
            indices.extend(last(Alarm::None, CLOSING_LINES));
        }
    }
    indices.into_iter().map(|index| normalize(texts[index])).collect()
}

fn is_noise(text: &str) -> bool {
    let is_installed_by_uv = text.starts_with(" + ") && text.contains("==");
    text.is_empty() || is_installed_by_uv || BOILERPLATE.iter().any(|part| text.contains(part))
}
