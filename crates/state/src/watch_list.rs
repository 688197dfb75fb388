//! All watches, as an operator wants to see them.

use ci_heal_types::{PullRequestRef, RepoName};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::backend::Access;
use crate::gates::parse_ledger;
use crate::{Error, Store, WatchId};

type Row = (
    WatchId,
    RepoName,
    u64,
    Option<String>,
    i64,
    i64,
    Option<String>,
    u64,
    u64,
    u64,
    Option<String>,
);

/// A watch that has not expired, with its pull request's counts.
#[derive(Clone, Debug)]
pub struct ListedWatch<L> {
    /// Its number.
    pub id: WatchId,
    /// Its pull request, in lower case.
    pub pull_request: PullRequestRef,
    /// What its reader calls it.
    pub name: Option<String>,
    /// Whether it has had its last event.
    pub has_ended: bool,
    /// When it expires unless it is read, in milliseconds since 1970.
    pub expires_at: i64,
    /// The gate's counts.
    pub ledger: L,
    /// How many events it was given.
    pub delivered: u64,
    /// How many of those its reader has not dealt with.
    pub unread: u64,
    /// How many events that were meant for it were dropped, as far as the log goes back.
    pub dropped: u64,
    /// The details of the last of those.
    pub last_drop: Option<Value>,
}

impl Store {
    /// Up to `limit` watches that are older than `before`, newest first. `drop_kind` is the event that logs a drop.
    pub async fn list_watches<L: DeserializeOwned + Default>(
        &self,
        drop_kind: &str,
        before: Option<WatchId>,
        limit: u32,
    ) -> Result<Vec<ListedWatch<L>>, Error> {
        let mut transaction = self.0.begin(Access::Read).await?;
        let sql = "SELECT id, repository, number, name, has_ended, expires_at, ledger,
                       (SELECT COUNT(*) FROM watch_events WHERE watch = watches.id),
                       (SELECT COUNT(*) FROM watch_events WHERE watch = watches.id AND event > acknowledged),
                       (SELECT COUNT(*) FROM events WHERE about_watch = watches.id AND kind = $1),
                       (SELECT data FROM events WHERE about_watch = watches.id AND kind = $1 ORDER BY events.id DESC LIMIT 1)
                   FROM watches LEFT JOIN gates USING (repository, number)
                   WHERE id < $2 AND expires_at > $3 ORDER BY id DESC LIMIT $4";
        let parameters =
            json!([drop_kind, before.unwrap_or(WatchId::MAX), transaction.now(), limit]);
        let listed = |row: Row| {
            let (
                id,
                repository,
                number,
                name,
                has_ended,
                expires_at,
                ledger,
                delivered,
                unread,
                dropped,
                last_drop,
            ) = row;
            Ok(ListedWatch {
                id,
                pull_request: PullRequestRef { repository, number },
                name,
                has_ended: has_ended != 0,
                expires_at,
                ledger: parse_ledger(ledger)?,
                delivered,
                unread,
                dropped,
                last_drop: last_drop.as_deref().map(serde_json::from_str).transpose()?,
            })
        };
        transaction.all(sql, parameters).await?.into_iter().map(listed).collect()
    }
}
