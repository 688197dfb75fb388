//! Times, amounts and states, in words for a person.

use ci_heal_types::{Outcome, Stage};
use jiff::Timestamp;

/// A state's name, and the class that colours it.
pub(super) struct Badge {
    pub(super) text: String,
    pub(super) tone: &'static str,
}

impl Badge {
    pub(super) fn new(tone: &'static str, text: impl Into<String>) -> Self {
        Self { text: text.into(), tone }
    }

    pub(super) fn of_task(
        outcome: Option<Outcome>,
        stage: Stage,
        waits_for_a_person: bool,
    ) -> Self {
        let Some(outcome) = outcome else {
            return match (stage, waits_for_a_person) {
                (Stage::Observe, true) => Self::new("warn", "Awaits merge"),
                (_, true) => Self::new("warn", "Investigating"),
                (Stage::Collect, _) => Self::new("busy", "Collecting"),
                (Stage::Triage, _) => Self::new("busy", "Triaging"),
                (Stage::Reproduce, _) => Self::new("busy", "Reproducing"),
                (Stage::Repair, _) => Self::new("busy", "Repairing"),
                (Stage::Verify, _) => Self::new("busy", "Verifying"),
                (Stage::Publish, _) => Self::new("busy", "Publishing"),
                (Stage::Observe, _) => Self::new("busy", "Waiting for CI"),
                (Stage::Outcome, _) => Self::new("busy", "Reporting"),
            };
        };
        Self::new(tone_of(outcome), title(outcome))
    }
}

/// Green is kept for what GitHub has confirmed.
pub(super) fn tone_of(outcome: Outcome) -> &'static str {
    use Outcome::*;
    match outcome {
        Healed | AlreadyGreen => "good",
        NeedsApproval | Partial | Flaky | Pending => "warn",
        Verified | ResolvedManually | Superseded | Cancelled => "calm",
        _ => "bad",
    }
}

/// `needs_approval` as `Needs approval`.
pub(super) fn title(name: impl ToString) -> String {
    let name = name.to_string().replace('_', " ");
    let mut letters = name.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// `1 task`, `2 tasks`.
pub(super) fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// `12,345`.
pub(super) fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

pub(super) fn dollars(usd: f64) -> String {
    if usd > 0.0 && usd < 0.01 { format!("${usd:.4}") } else { format!("${usd:.2}") }
}

pub(super) fn duration(milliseconds: i64) -> String {
    match milliseconds / 1000 {
        ..1 => format!("{} ms", milliseconds.max(0)),
        1..10 => format!("{:.1} s", milliseconds as f64 / 1000.0),
        seconds @ 10..60 => format!("{seconds} s"),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

pub(super) fn date(at: i64, format: &str) -> String {
    Timestamp::from_millisecond(at).unwrap_or_default().strftime(format).to_string()
}

/// A time as it relates to now, with the exact one on hover.
#[derive(askama::Template)]
#[template(
    ext = "html",
    source = r#"<time datetime="{{ exact }}" title="{{ exact }}">{{ relative }}</time>"#
)]
pub(super) struct Moment {
    exact: String,
    relative: String,
}

impl askama::filters::HtmlSafe for Moment {}

impl Moment {
    pub(super) fn new(at: i64, now: i64) -> Self {
        let distance = match at.abs_diff(now) / 60_000 {
            0 => None,
            minutes @ 1..60 => Some(format!("{minutes} min")),
            minutes @ 60..2880 => Some(format!("{} h", minutes / 60)),
            minutes => Some(format!("{} days", minutes / 1440)),
        };
        let relative = match distance {
            None if at > now + 5000 => "in a moment".to_owned(),
            None => "just now".to_owned(),
            Some(distance) if at > now => format!("in {distance}"),
            Some(distance) => format!("{distance} ago"),
        };
        Self { exact: date(at, "%Y-%m-%dT%H:%M:%SZ"), relative }
    }
}

/// A sentence in which what stands between backticks is set as code. Both parts are escaped.
#[derive(askama::Template)]
#[template(
    ext = "html",
    source = "{% for part in parts %}{% if loop.index % 2 == 0 %}<code>{{ part }}</code>{% else %}{{ part }}{% endif %}{% endfor %}"
)]
pub(super) struct Prose<'a> {
    parts: Vec<&'a str>,
}

impl askama::filters::HtmlSafe for Prose<'_> {}

pub(super) fn prose(text: &str) -> Prose<'_> {
    let parts: Vec<&str> = text.split('`').collect();
    Prose { parts: if parts.len() % 2 == 1 { parts } else { vec![text] } }
}
