//! The cycles and time that a target has used. They are recorded on GitHub too, so that an empty store grants no more.

use ci_heal_types::CommitId;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Starts the first line of all that we write on GitHub. The rest of that line is JSON.
pub(crate) const MARKER: &str = "<!-- ci-heal ";

/// What has been used on one piece of a person's work. Times are milliseconds since 1970.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Ledger {
    /// Names the author's change, whatever commit holds it. Empty for a branch.
    pub content: String,
    /// The commits that we have pushed for it, those that were forced away included.
    pub cycles: u32,
    /// When the clock started. Green checks clear it.
    pub started_at: Option<i64>,
    /// Since when the clock has stood still.
    pub stopped_at: Option<i64>,
    /// The commit that was worked on last, and how many candidates a model was asked for.
    pub candidates: Option<(CommitId, u32)>,
}

impl Ledger {
    /// Adds what another record knows of the same content, and sets the clock going again.
    pub(crate) fn including(self, other: &Self, now: i64) -> Self {
        if other.content != self.content {
            return self;
        }
        let start = |ledger: &Self| {
            let stood_still = now.saturating_sub(ledger.stopped_at.unwrap_or(now)).max(0);
            ledger.started_at.map(|start| start.saturating_add(stood_still))
        };
        let started_at = [start(&self), start(other)].into_iter().flatten().min();
        Self { cycles: self.cycles.max(other.cycles), started_at, stopped_at: None, ..self }
    }
}

/// The hidden line that carries `data`. None of our data can close an HTML comment.
pub(crate) fn marker(data: &impl Serialize) -> String {
    format!(
        "{MARKER}{} -->",
        serde_json::to_string(data).unwrap_or_default().replace('>', "\\u003e")
    )
}

/// The data in the first line of a comment or a description.
pub(crate) fn marked<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_str(text.lines().next()?.strip_prefix(MARKER)?.trim_end().strip_suffix("-->")?)
        .ok()
}
