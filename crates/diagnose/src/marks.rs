//! The marks by which unknown tools show what kind of line they print.

use crate::alarm::{Alarm, is_numbered_report};
use crate::location::Placed;

/// Test runners shout or mark a failure, where a program under test prints `error`.
pub(crate) fn gives_verdict(text: &str, alarm: Alarm) -> bool {
    const MARKS: &[&str] = &[
        "FAIL",
        "Failure",
        "Failed test",
        "not ok",
        "✗",
        "✘",
        "✖",
        "✕",
        "❌",
        "[-] ",
        "' failed (",
    ];
    is_numbered_report(text)
        || is_crossed_out(text)
        || (alarm == Alarm::Error && MARKS.iter().any(|mark| text.contains(mark)))
}

/// As in `  X Adds [12ms]` or `[error]   x adds`, for terminals that lack a cross.
fn is_crossed_out(text: &str) -> bool {
    (text.starts_with("  X ") && text.ends_with("s]"))
        || text.strip_prefix("[error] ").is_some_and(|rest| rest.trim_start().starts_with("x "))
}

/// As in `Could not find gem` or `cabal: cannot parse`, which unlike a test's title opens so.
pub(crate) fn complains(text: &str) -> bool {
    const OPENINGS: &[&str] = &[
        "could not ",
        "couldn't ",
        "cannot ",
        "can't ",
        "unable to ",
        "an error ",
        "invalid ",
        "missing ",
        "unknown ",
        "undefined ",
        "unexpected ",
        "expected",
        "parse error",
        "syntax error",
    ];
    let text = text.trim_start();
    let after_speaker = text.split_once(' ').filter(|(speaker, _)| speaker.ends_with(':'));
    let sentence = text.starts_with(char::is_uppercase).then_some(text);
    sentence.into_iter().chain(after_speaker.map(|(_, said)| said)).any(|said| {
        OPENINGS.iter().any(|opening| {
            said.get(..opening.len()).is_some_and(|start| start.eq_ignore_ascii_case(opening))
        })
    })
}

/// As in `12 examples, 2 failures`.
pub(crate) fn counts_failures(text: &str) -> bool {
    let words = || text.split_ascii_whitespace();
    words().zip(words().skip(1)).any(|(figure, noun)| {
        figure.parse::<u16>().is_ok_and(|count| count > 0)
            && ["fail", "errors", "offense", "problem"].iter().any(|stem| noun.starts_with(stem))
    })
}

/// Whether a time of day stands near the start of the line.
pub(crate) fn is_timestamped(text: &str) -> bool {
    let opening = &text.as_bytes()[..text.len().min(24)];
    opening
        .windows(5)
        .any(|part| matches!(part, [b':', b'0'..=b'5', b'0'..=b'9', b':', b'0'..=b'5']))
        && Placed::parse(text.trim_start()).is_none()
}

pub(crate) fn is_pass(text: &str) -> bool {
    let text = text.trim_start();
    ["✓", "✔", "√", "ok ", "PASS", "--- PASS", "[       OK ]", "[+] "]
        .iter()
        .any(|start| text.starts_with(start))
}

/// Whether a tool says that it fails because of its warnings.
pub(crate) fn denies_warnings(text: &str) -> bool {
    ["treated as error", "due to -Werror", "too many warnings", "--warnings-as-errors"]
        .iter()
        .any(|phrase| text.contains(phrase))
}
