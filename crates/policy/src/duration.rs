//! Durations as people write them: `"30s"`, `"90m"`, `"24h"`, `"90d"`.

use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::{Deserialize, Deserializer};

const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

/// Reads a duration such as `90m`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let signed =
        text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let duration = signed.ok().and_then(|signed| Duration::try_from(signed).ok());
    duration.filter(|duration| *duration <= LONGEST).ok_or_else(|| {
        format!(
            "{text:?} is not a duration of up to a year; write it like \"30s\", \"90m\" or \"24h\""
        )
    })
}

/// Writes a duration in whole seconds, like `1h 30m`.
pub fn format_duration(duration: Duration) -> String {
    format!(
        "{:#}",
        SignedDuration::from_secs(i64::try_from(duration.as_secs()).unwrap_or(i64::MAX))
    )
}

pub(crate) fn required<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    parse_duration(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

pub(crate) fn optional<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Duration>, D::Error> {
    required(deserializer).map(Some)
}
