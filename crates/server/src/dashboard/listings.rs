//! Log excerpts and diffs, as numbered lines with the telling ones marked.

use askama::Template;
use ci_heal_types::{Diagnosis, Location};

const MOST_DIFF_LINES: usize = 1500;

#[derive(Template)]
#[template(path = "listing.html")]
pub(super) struct Listing {
    label: &'static str,
    lines: Vec<Line>,
}

impl askama::filters::HtmlSafe for Listing {}

struct Line {
    class: &'static str,
    number: String,
    text: String,
}

impl Line {
    fn new(class: &'static str, number: Option<u64>, text: &str) -> Self {
        Self {
            class,
            number: number.map(|number| number.to_string()).unwrap_or_default(),
            text: visible(text),
        }
    }
}

/// Spells out the characters that could make a patch read differently from how it runs.
fn visible(text: &str) -> String {
    let is_hidden = |character: char| {
        character.is_control() && character != '\t'
            || matches!(character, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match is_hidden(character) {
            true => shown.extend(character.escape_unicode()),
            false => shown.push(character),
        }
    }
    shown
}

fn is_boilerplate(text: &str) -> bool {
    text.trim().is_empty() || text.contains("Process completed with exit code")
}

fn names_the_cause(text: &str, diagnosis: &Diagnosis) -> bool {
    const OPENINGS: [&str; 6] = ["error", "##[error]", "fatal", "e  ", "assertion", "failed"];
    let lower = text.trim_start().to_lowercase();
    let is_at = |location: &Location| {
        let Some((_, after)) = text.split_once(&location.path) else { return false };
        // Tools write `:5`, `(5,1)` or `", line 5`.
        let after = after.trim_start_matches([':', '(', '"', ',', ' ']).trim_start_matches("line ");
        location.line.is_none_or(|line| after.starts_with(&line.to_string()))
    };
    let names_a_test = || diagnosis.failed_tests.iter().take(50).any(|test| text.contains(test));
    !is_boilerplate(text)
        && (OPENINGS.iter().any(|opening| lower.starts_with(opening))
            || diagnosis.locations.iter().take(50).any(is_at)
            || lower.contains("fail") && names_a_test())
}

impl Listing {
    /// Where no line names the cause, the last words before the exit status stand for it.
    pub(super) fn excerpt(diagnosis: &Diagnosis) -> Self {
        let (mut lines, mut previous) = (Vec::new(), None);
        for line in &diagnosis.excerpt {
            // A gap of one line is most often a blank one.
            if previous
                .replace(line.line)
                .is_some_and(|previous: u64| line.line > previous.saturating_add(2))
            {
                lines.push(Line::new("gap", None, "⋯"));
            }
            let class = if names_the_cause(&line.text, diagnosis) { "cause" } else { "" };
            lines.push(Line::new(class, Some(line.line), &line.text));
        }
        if !lines.iter().any(|line| line.class == "cause")
            && let Some(last) =
                lines.iter_mut().rfind(|line| line.class.is_empty() && !is_boilerplate(&line.text))
        {
            last.class = "cause";
        }
        Self { label: "Log excerpt", lines }
    }

    /// Lines are numbered as in the patched file.
    pub(super) fn diff(diff: &str) -> Self {
        let (mut lines, mut next_number) = (Vec::new(), None::<u64>);
        for text in diff.lines().take(MOST_DIFF_LINES) {
            if text.starts_with("diff --git ") {
                next_number = None;
                lines.push(Line::new("file", None, file_in(text)));
            } else if text.starts_with("@@") {
                let start =
                    text.split_once(" +").and_then(|(_, after)| after.split([',', ' ']).next());
                next_number = Some(start.and_then(|start| start.parse().ok()).unwrap_or(1));
                lines.push(Line::new("gap", None, text));
            } else if let Some(number) = &mut next_number {
                let (class, is_kept) = match text.bytes().next() {
                    Some(b'+') => ("added", true),
                    Some(b'-') => ("removed", false),
                    Some(b'\\') => ("gap", false),
                    _ => ("", true),
                };
                lines.push(Line::new(class, is_kept.then_some(*number), text));
                *number = number.saturating_add(is_kept.into());
            } else if !["index ", "--- ", "+++ "].iter().any(|header| text.starts_with(header)) {
                lines.push(Line::new("gap", None, text));
            }
        }
        if let left @ 1.. = diff.lines().skip(MOST_DIFF_LINES).count() {
            lines.push(Line::new(
                "cause",
                None,
                &format!("{left} more lines are not shown. Download the patch to read them."),
            ));
        }
        Self { label: "Diff", lines }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }
}

/// The path in `diff --git a/PATH b/PATH`, or the whole line where the two differ.
fn file_in(header: &str) -> &str {
    let paths = header.strip_prefix("diff --git a/").and_then(|paths| paths.split_once(" b/"));
    paths.filter(|(before, after)| before == after).map_or(header, |(path, _)| path)
}
