//! How often to look, so that an idle worker stays below half of GitHub's secondary limit. Pure.

use std::time::Duration;

/// A poll that finds nothing new asks for the runs and for the pull requests.
const REQUESTS_OF_A_POLL: f64 = 2.0;
const POLLING_A_MINUTE: f64 = 400.0;
const ALL_A_MINUTE: f64 = 440.0;

/// The pace for one of many repositories.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    /// The time between two polls.
    pub(super) interval: Duration,
    /// How many older commits one poll may check for re-runs. Fractions add up from poll to poll.
    pub(super) sweeps: f64,
}

impl Pace {
    pub(super) fn new(wanted: Duration, repositories: usize) -> Self {
        let repositories = repositories.max(1) as f64;
        let interval = wanted.max(Duration::from_secs_f64(
            60.0 * repositories * REQUESTS_OF_A_POLL / POLLING_A_MINUTE,
        ));
        Self {
            interval,
            sweeps: ALL_A_MINUTE * interval.as_secs_f64() / 60.0 / repositories
                - REQUESTS_OF_A_POLL,
        }
    }

    /// The fraction that a repository starts with, so that their sweeps do not all fall into one round.
    pub(super) fn head_start(self, index: usize) -> f64 {
        (index as f64 * self.sweeps + self.sweeps / 2.0).fract()
    }
}
