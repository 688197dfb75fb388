//! The work behind watches: reading GitHub, passing the gate, polling and tidying up.

use std::time::Duration;

use ci_heal_checks::gate::{self, CiEvent, Decision, Dispatch, Notice, Reading, Rules};
use ci_heal_state::{GateEvent, WatchId};
use ci_heal_types::PullRequestRef;
use futures_util::{TryStreamExt, stream};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::Instance;
use crate::Error;

/// How often the store is asked whether something is due.
pub(super) const TICK: Duration = Duration::from_millis(500);
const POLLS_AT_ONCE: usize = 8;
/// Deliveries queue up behind a reading of the head, and can be tried again.
const HEAD_PATIENCE: Duration = Duration::from_secs(15);
const CHECKS_PATIENCE: Duration = Duration::from_secs(90);
const TIDY_EVERY: Duration = Duration::from_secs(600);
const DAY: Duration = Duration::from_secs(24 * 3600);

/// How much of a pull request is read.
#[derive(Clone, Copy)]
pub(super) enum Depth {
    Head,
    Checks,
}

impl Instance {
    /// Deals with deliveries, polls watched pull requests and forgets what is old, until a stop is asked for.
    pub async fn attend(&self) {
        let polls = async {
            while self.ops().settings.config.poll.enabled {
                warn_of(self.poll_all().await);
                sleep(TICK).await;
            }
        };
        let tidying = async {
            loop {
                warn_of(self.tidy().await);
                sleep(TIDY_EVERY).await;
            }
        };
        tokio::select! {
            _ = async { tokio::join!(self.dispatch_deliveries(), polls, tidying) } => {}
            () = self.stop.requested() => {}
        }
    }

    async fn poll_all(&self) -> Result<(), Error> {
        let due = stream::iter(self.store().due_watch_polls().await?.into_iter().map(Ok));
        due.try_for_each_concurrent(POLLS_AT_ONCE, |reference| async move {
            self.poll(&reference).await
        })
        .await
    }

    /// Reads a pull request's checks if that is due, and hands each result to the gate.
    pub(super) async fn poll(&self, reference: &PullRequestRef) -> Result<(), Error> {
        if !self
            .store()
            .claim_watch_poll(reference, self.ops().settings.config.poll.interval)
            .await?
        {
            return Ok(());
        }
        match self.try_read(reference, Depth::Checks).await? {
            Some(reading) => {
                self.pass_gate(reference, Some(&reading), &reading.events(reference), None).await
            }
            None => Ok(()),
        }
    }

    pub(super) async fn read(
        &self,
        reference: &PullRequestRef,
        depth: Depth,
    ) -> Result<Reading, Error> {
        let client = self.ops().connect().await?;
        let reading = match depth {
            Depth::Head => timeout(HEAD_PATIENCE, Reading::of_head(&client, reference)).await,
            Depth::Checks => timeout(CHECKS_PATIENCE, Reading::of_checks(&client, reference)).await,
        };
        let late = ci_heal_github::Error::Unreachable("it took too long to answer".to_owned());
        Ok(reading.unwrap_or(Err(late))?)
    }

    /// Like [`read`](Self::read), but a failure goes to the event log.
    pub(super) async fn try_read(
        &self,
        reference: &PullRequestRef,
        depth: Depth,
    ) -> Result<Option<Reading>, Error> {
        let error = match self.read(reference, depth).await {
            Ok(reading) => return Ok(Some(reading)),
            Err(error) => error,
        };
        tracing::warn!("the state of {reference} is unknown: {error}");
        if let Error::Engine(ci_heal_engine::Error::GitHub(ci_heal_github::Error::RateLimited {
            wait,
        })) = error
        {
            self.store().delay_watch_poll(reference, wait).await?;
        }
        let (pull_request, reason) = (Some(reference.to_string()), Some(error.to_string()));
        self.log("poll.item_error", Notice { pull_request, reason, ..Notice::default() }).await?;
        Ok(None)
    }

    /// The one way to a watch, for webhooks and polls alike.
    pub(super) async fn pass_gate(
        &self,
        reference: &PullRequestRef,
        reading: Option<&Reading>,
        events: &[CiEvent],
        settles: Option<i64>,
    ) -> Result<(), Error> {
        let config = &self.ops().settings.config.gate;
        let rules = Rules { autofix: config.autofix, max_attempts: config.max_attempts as usize };
        let mut has_news = false;
        let passing = self.store().pass_gate(reference, settles, |ledger, ids, watchers| {
            let dispatches = gate::judge(rules, ledger, watchers, reading, events).into_iter();
            let events: Vec<_> =
                dispatches.map(|dispatch| stored(ids[dispatch.watcher], dispatch)).collect();
            has_news = events.iter().any(|event| event.recipient.is_some());
            events
        });
        passing.await?;
        if has_news {
            self.news.send_replace(());
        }
        Ok(())
    }

    async fn tidy(&self) -> Result<(), Error> {
        let store = self.store();
        for watch in store.expire_watches().await?.into_iter().filter(|watch| !watch.has_ended) {
            let (watch, pull_request) = (Some(watch.id), Some(watch.pull_request.to_string()));
            self.log("watch.expired", Notice { watch, pull_request, ..Notice::default() }).await?;
        }
        // GitHub redelivers for seven days at most.
        store.forget_deliveries(8 * DAY).await?;
        store.forget_loose_events(30 * DAY).await?;
        Ok(store.forget_ledgers(90 * DAY).await?)
    }
}

fn stored(watch: WatchId, Dispatch { decision, notice, .. }: Dispatch) -> GateEvent {
    let is_about_head =
        matches!(decision, Decision::Failed { .. } | Decision::Passed | Decision::Stalled(_));
    GateEvent {
        kind: decision.event(),
        recipient: (!matches!(decision, Decision::Dropped(_))).then_some(watch),
        head: notice.head_sha.clone().filter(|_| is_about_head),
        is_last: matches!(decision, Decision::Closed(_)),
        data: json!(Notice { watch: Some(watch), ..notice }),
    }
}

/// A store that fails now may work at the next tick.
pub(super) fn warn_of(result: Result<(), Error>) {
    if let Err(error) = result {
        tracing::warn!("{error}");
    }
}
