//! The overview's charts: one bar for each day.

use ci_heal_state::{Measure, Sums};
use ci_heal_types::{Method, Outcome};

use super::words::{count, date, dollars, duration, title, tone_of};
use crate::vocabulary::OUTCOMES;

/// In the units of the SVG's view box.
const HEIGHT: f64 = 100.0;
const OUTCOME_TONES: [(&str, &str); 4] =
    [("good", "Green"), ("warn", "Attention"), ("bad", "Not healed"), ("calm", "Other")];

pub(super) struct Chart {
    pub(super) title: &'static str,
    /// The figure for all the days together.
    pub(super) figure: String,
    pub(super) caption: String,
    /// What the tallest bar stands for.
    pub(super) top: String,
    pub(super) legend: &'static [(&'static str, &'static str)],
    pub(super) bars: Vec<Bar>,
}

pub(super) struct Bar {
    pub(super) day: String,
    pub(super) reading: String,
    pub(super) parts: Vec<Part>,
}

pub(super) struct Part {
    pub(super) tone: &'static str,
    pub(super) y: f64,
    pub(super) height: f64,
}

/// A day's amounts from the bottom up, and the same in words.
type Reading = (Vec<(&'static str, f64)>, String);

impl Chart {
    fn new(
        title: &'static str,
        days: &[(i64, Sums)],
        read: impl Fn(&Sums) -> Option<Reading>,
        scale: impl Fn(f64) -> String,
    ) -> Self {
        let readings: Vec<Reading> = days
            .iter()
            .map(|(_, sums)| read(sums).unwrap_or((Vec::new(), "nothing".to_owned())))
            .collect();
        let top = readings
            .iter()
            .map(|(amounts, _)| amounts.iter().map(|amount| amount.1).sum())
            .fold(0.0, f64::max);
        let bar = |((amounts, reading), (day, _)): (Reading, &(i64, Sums))| {
            let mut y = HEIGHT;
            let parts =
                amounts.into_iter().filter(|(_, amount)| *amount > 0.0).map(|(tone, amount)| {
                    let height = (amount / top * HEIGHT * 10.0).ceil() / 10.0;
                    y -= height;
                    Part { tone, y, height }
                });
            Bar { day: date(*day, "%b %-d"), reading, parts: parts.collect() }
        };
        Self {
            title,
            figure: "–".to_owned(),
            caption: "nothing healed yet".to_owned(),
            top: if top > 0.0 { scale(top) } else { String::new() },
            legend: &[],
            bars: readings.into_iter().zip(days).map(bar).collect(),
        }
    }

    fn headed(self, heading: Option<(String, String)>) -> Self {
        let Some((figure, caption)) = heading else { return self };
        Self { figure, caption, ..self }
    }
}

fn heals(sums: &Sums) -> i64 {
    sums.of(Measure::Endings, Outcome::Healed)
}

fn heals_without_model(sums: &Sums) -> i64 {
    sums.of(Measure::Heals, Method::Fixer) + sums.of(Measure::Heals, Method::Remembered)
}

fn outcomes(sums: &Sums) -> Option<Reading> {
    let ended = OUTCOMES.map(|outcome| (outcome, sums.of(Measure::Endings, outcome)));
    let ended: Vec<_> = ended.into_iter().filter(|(_, tasks)| *tasks > 0).collect();
    let in_tone = |tone| {
        ended
            .iter()
            .filter(|(outcome, _)| tone_of(*outcome) == tone)
            .map(|(_, tasks)| *tasks as f64)
            .sum()
    };
    let words: Vec<String> = ended
        .iter()
        .map(|(outcome, tasks)| format!("{tasks} {}", title(outcome).to_lowercase()))
        .collect();
    (!ended.is_empty())
        .then(|| (OUTCOME_TONES.map(|(tone, _)| (tone, in_tone(tone))).into(), words.join(", ")))
}

fn red_time(sums: &Sums) -> Option<Reading> {
    let mean = sums.total(Measure::RedTime).checked_div(heals(sums))?;
    Some((vec![("busy", mean as f64)], duration(mean)))
}

fn share_without_model(sums: &Sums) -> Option<Reading> {
    let percent = (heals_without_model(sums) * 100).checked_div(heals(sums))?;
    let words = format!("{} of {}", heals_without_model(sums), heals(sums));
    Some((vec![("good", percent as f64), ("faint", (100 - percent) as f64)], words))
}

fn money(sums: &Sums) -> Option<Reading> {
    let usd = sums.total(Measure::Cost) as f64 / 1e6;
    Some((vec![("busy", usd)], dollars(usd)))
}

pub(super) fn charts(days: &[(i64, Sums)]) -> [Chart; 4] {
    let sum = |of: fn(&Sums) -> i64| days.iter().map(|(_, sums)| of(sums)).sum::<i64>();
    let (healed, ended) = (sum(heals), sum(|sums| sums.total(Measure::Endings)));
    let mean = sum(|sums| sums.total(Measure::RedTime)).checked_div(healed);
    let share = (sum(heals_without_model) * 100).checked_div(healed);
    let tokens = sum(|sums| sums.of(Measure::Tokens, "input") + sums.of(Measure::Tokens, "output"));
    let spent = dollars(sum(|sums| sums.total(Measure::Cost)) as f64 / 1e6);
    [
        Chart {
            legend: &OUTCOME_TONES,
            ..Chart::new("Outcomes", days, outcomes, |top| format!("{top}"))
        }
        .headed(Some((
            healed.to_string(),
            format!("healed, of {} ended", count(ended as u64, "task")),
        ))),
        Chart::new("Red to green", days, red_time, |top| duration(top as i64))
            .headed(mean.map(|mean| (duration(mean), "on average".to_owned()))),
        Chart::new("Healed without a model", days, share_without_model, |top| format!("{top}%"))
            .headed(
                share.map(|share| (format!("{share}%"), "by a fixer or from memory".to_owned())),
            ),
        Chart::new("Money spent", days, money, dollars)
            .headed(Some((spent, format!("for {}", count(tokens as u64, "token"))))),
    ]
}
