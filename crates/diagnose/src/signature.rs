//! Digests a failure, from the most exact description of it that the output offers.

use std::collections::BTreeSet;

use ci_heal_types::Signature;
use sha2::{Digest, Sha256};

use crate::alarm::Alarm;
use crate::evidence::Evidence;
use crate::finding::Role;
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
    } else if keys.is_empty() || evidence.with_role(Role::Cause).next().is_none() {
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

/// uv's ` + name==1.0`.
fn is_installed_package(text: &str) -> bool {
    text.starts_with(" + ") && text.contains("==")
}

/// The errors of an unknown tool; or, if they are all that there is to go by, its last words.
fn general_keys(evidence: &Evidence, is_only_source: bool) -> Vec<String> {
    let last = |alarm, count| -> Vec<String> {
        evidence
            .reaching(alarm)
            .rev()
            .filter(|&index| {
                evidence.finding_at(index).is_none() && evidence.alarms[index] != Alarm::Warning
            })
            .map(|index| evidence.texts[index])
            .filter(|text| !text.is_empty() && !BOILERPLATE.iter().any(|part| text.contains(part)))
            .filter(|text| !is_installed_package(text))
            .take(count)
            .map(normalize)
            .collect()
    };
    let mut keys = last(Alarm::Error, GENERAL_ERRORS);
    if is_only_source {
        // `make: *** Error 1` is the same for every failure; the words before it are not.
        keys.extend(last(Alarm::Mention, CLOSING_LINES));
        if keys.iter().all(|key| key.starts_with("make")) {
            keys.extend(last(Alarm::None, CLOSING_LINES));
        }
    }
    keys
}
