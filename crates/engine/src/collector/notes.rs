//! What one poll of a repository leaves for the next. It is stored, so a restart costs no more than any other poll.

use std::collections::BTreeSet;

use ci_heal_types::{CommitId, Target};
use serde::{Deserialize, Serialize};

use crate::FailureId;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Notes {
    /// Runs that last changed before this are left alone. In milliseconds since 1970.
    pub(super) since: i64,
    /// The settings that these notes were taken under.
    pub(super) settings: String,
    pub(super) runs_tag: Option<String>,
    pub(super) pulls_tag: Option<String>,
    /// Whether there are runs beyond the first page, whose re-runs that page does not show.
    pub(super) has_older_runs: bool,
    /// The open repair pull requests, with the branch that each is for.
    pub(super) repairs: BTreeSet<(String, u64)>,
    /// A configured branch that was not there.
    pub(super) missing_branch: Option<String>,
    pub(super) heads: Vec<Head>,
    pub(super) sweep_credit: f64,
    pub(super) sweep_cursor: usize,
}

/// The newest commit of a branch or pull request.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Head {
    pub(super) target: Target,
    pub(super) commit: CommitId,
    pub(super) is_draft: bool,
    /// For a repair pull request, the branch that it is for.
    pub(super) repair_of: Option<Target>,
    /// A digest of its runs, as far as the first page showed them.
    pub(super) listed: String,
    /// The tag of its own list of runs.
    pub(super) tag: Option<String>,
    /// Its runs have changed, or have not been read yet.
    pub(super) is_due: bool,
    /// A job of a run that is still going can fail without changing any list.
    pub(super) is_running: bool,
    pub(super) sighting: Sighting,
    /// The queue has taken that sighting into account.
    pub(super) is_settled: bool,
}

/// What the runs on a commit say.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Sighting {
    /// Those of an attempt before one that passed are included.
    pub(super) failures: BTreeSet<FailureId>,
    pub(super) is_green: bool,
}

impl Head {
    pub(super) fn new(target: Target, commit: CommitId, is_draft: bool) -> Self {
        let (listed, tag, sighting) = Default::default();
        Self {
            target,
            commit,
            is_draft,
            repair_of: None,
            listed,
            tag,
            is_due: true,
            is_running: false,
            sighting,
            is_settled: true,
        }
    }
}
