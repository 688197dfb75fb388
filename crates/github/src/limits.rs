//! GitHub's two kinds of rate limit: keeping below them, and keeping quiet once one is met.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use reqwest::{Method, Response};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::client::{header, locked};
use crate::{Client, Error};

const MINUTE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
/// GitHub allows 100.
const IN_FLIGHT: usize = 50;
/// GitHub allows 900. The rest is left for work that cannot wait.
const LEISURELY_POINTS: usize = 700;
const POINTS_OF_A_WRITE: usize = 5;
const BETWEEN_WRITES: Duration = Duration::from_secs(1);

/// What is left of the primary limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateLimit {
    /// The requests that are left.
    pub remaining: u64,
    /// When it starts afresh.
    pub resets_at: Timestamp,
}

pub(crate) struct Limits {
    in_flight: Semaphore,
    last_write: tokio::sync::Mutex<Option<Instant>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    primary: Option<RateLimit>,
    paused_until: Option<Instant>,
    /// Limits in a row that did not say how long to wait.
    blind_pauses: u32,
    /// When each of the latest points was spent.
    points: VecDeque<Instant>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            in_flight: Semaphore::new(IN_FLIGHT),
            last_write: Default::default(),
            state: Mutex::default(),
        }
    }
}

fn number(response: &Response, name: &str) -> Option<u64> {
    header(response, name)?.parse().ok()
}

impl Limits {
    /// Lets a request go out, unless GitHub has told us to wait.
    pub(crate) async fn admit(
        &self,
        method: &Method,
    ) -> Result<Option<SemaphorePermit<'_>>, Error> {
        let permit = self.in_flight.acquire().await.ok();
        let (mut state, now) = (locked(&self.state), Instant::now());
        if let Some(until) = state.paused_until.filter(|until| *until > now) {
            return Err(Error::RateLimited { wait: until - now });
        }
        state.points.extend(std::iter::repeat_n(
            now,
            if method == Method::GET { 1 } else { POINTS_OF_A_WRITE },
        ));
        let excess = state.points.len().saturating_sub(LEISURELY_POINTS);
        state.points.drain(..excess);
        Ok(permit)
    }

    /// Writes go out a second apart.
    pub(crate) async fn turn_to_write(&self) {
        let mut last = self.last_write.lock().await;
        if let Some(last) = *last {
            tokio::time::sleep(BETWEEN_WRITES.saturating_sub(last.elapsed())).await;
        }
        *last = Some(Instant::now());
    }

    pub(crate) fn note(&self, response: &Response) {
        let mut state = locked(&self.state);
        if response.status().as_u16() < 400 {
            state.blind_pauses = 0;
        }
        let resets_at = number(response, "x-ratelimit-reset")
            .and_then(|reset| Timestamp::from_second(reset.try_into().ok()?).ok());
        if let (Some(remaining), Some(resets_at), None | Some("core")) = (
            number(response, "x-ratelimit-remaining"),
            resets_at,
            header(response, "x-ratelimit-resource"),
        ) {
            state.primary = Some(RateLimit { remaining, resets_at });
        }
    }

    /// How long a refusal says to wait.
    pub(crate) fn wait_in(response: &Response) -> Option<Duration> {
        let reset = number(response, "x-ratelimit-reset")
            .filter(|_| number(response, "x-ratelimit-remaining") == Some(0));
        let until_reset =
            reset.map(|reset| reset.saturating_sub(Timestamp::now().as_second().unsigned_abs()));
        number(response, "retry-after").or(until_reset).map(Duration::from_secs)
    }

    /// Stops all requests for as long as GitHub said, or else for a minute that doubles each time.
    pub(crate) fn pause(&self, wait: Option<Duration>) -> Duration {
        let (mut state, now) = (locked(&self.state), Instant::now());
        let is_news = state.paused_until.is_none_or(|until| until <= now);
        state.blind_pauses += u32::from(is_news && wait.is_none());
        let wait = wait.unwrap_or(MINUTE * (1 << state.blind_pauses.saturating_sub(1).min(6)));
        let wait = wait.clamp(Duration::from_secs(1), LONGEST_PAUSE);
        state.paused_until = state.paused_until.max(Some(now + wait));
        wait
    }

    fn time_until_leisure(&self) -> Duration {
        let state = locked(&self.state);
        let oldest = state.points.front().filter(|_| state.points.len() == LEISURELY_POINTS);
        oldest.map_or(Duration::ZERO, |oldest| MINUTE.saturating_sub(oldest.elapsed()))
    }
}

impl Client {
    /// The primary limit as the latest answer gave it. Enterprise Server may have none.
    pub fn rate_limit(&self) -> Option<RateLimit> {
        locked(&self.shared.limits.state).primary
    }

    /// Waits until the last minute's requests are well below the secondary limit. Background work calls this first.
    pub async fn leisure(&self) {
        while let wait = self.shared.limits.time_until_leisure()
            && !wait.is_zero()
        {
            tokio::time::sleep(wait).await;
        }
    }
}
