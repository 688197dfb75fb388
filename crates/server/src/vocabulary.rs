//! What the dashboard and the metrics both show, in the order in which they show it.

use ci_heal_ops::FleetHealth;
use ci_heal_types::{Outcome, Stage};

/// Every stage.
pub(crate) const STAGES: [Stage; 8] = {
    use Stage::*;
    [Collect, Triage, Reproduce, Repair, Verify, Publish, Observe, Outcome]
};

/// The outcomes with which a stored task can end.
pub(crate) const OUTCOMES: [Outcome; 18] = {
    use Outcome::*;
    [
        Healed,
        Verified,
        AlreadyGreen,
        ResolvedManually,
        NeedsApproval,
        Partial,
        NoFix,
        NotReproduced,
        Flaky,
        Infrastructure,
        BaseBroken,
        Unsupported,
        NoChecks,
        BudgetExhausted,
        PublishRefused,
        Expired,
        Superseded,
        Cancelled,
    ]
};

/// The fewest requests that a live worker has left, and when its limit starts afresh.
pub(crate) fn rate_limit(fleet: &FleetHealth) -> Option<(u64, Option<i64>)> {
    let alive = fleet.workers.iter().filter(|worker| worker.is_alive);
    alive
        .filter_map(|worker| {
            Some((worker.status.rate_limit_left?, worker.status.rate_limit_resets_at))
        })
        .min()
}
