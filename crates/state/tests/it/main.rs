//! The store's contract, on both real databases.

#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

mod contract;
#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;

use std::time::Duration;

use ci_heal_state::{Checkpoint, Needs, NewTask, Store};
use ci_heal_testkit::Postgres;
use ci_heal_types::{Outcome, Stage, TaskId};
use serde_json::json;

const LONG: Duration = Duration::from_secs(600);

/// Where a store is, which several handles can open.
enum Place {
    Sqlite(tempfile::TempDir),
    #[cfg_attr(not(feature = "postgres"), expect(dead_code))]
    Postgres(Postgres),
}

impl Place {
    async fn try_open(&self) -> Result<Store, ci_heal_state::Error> {
        match self {
            Self::Sqlite(folder) => Store::open(&folder.path().join("store.sqlite")).await,
            Self::Postgres(server) => Store::connect(&server.url("postgres")).await,
        }
    }

    async fn open(&self) -> Store {
        self.try_open().await.unwrap()
    }

    fn execute(&self, sql: &str) {
        match self {
            Self::Sqlite(folder) => rusqlite::Connection::open(folder.path().join("store.sqlite"))
                .unwrap()
                .execute_batch(sql)
                .unwrap(),
            Self::Postgres(server) => drop(server.sql(sql)),
        }
    }
}

fn sqlite() -> Place {
    Place::Sqlite(tempfile::tempdir().unwrap())
}

async fn task(store: &Store, key: &str) -> TaskId {
    task_in(store, "acme/app", key).await
}

async fn task_in(store: &Store, repository: &str, key: &str) -> TaskId {
    let new = NewTask {
        key: key.to_owned(),
        target: format!("{repository}#1"),
        repository: repository.parse().ok(),
        checkpoint: json!("first"),
        summary: Default::default(),
    };
    store.ensure_task(new).await.unwrap()
}

fn checkpoint(state: &str) -> Checkpoint {
    let event = Some(("saved", json!("$1 '; -- \0")));
    Checkpoint {
        stage: Stage::Repair,
        outcome: None,
        state: json!(state),
        needs: Needs::Nothing,
        wait: Duration::ZERO,
        event,
        finished: None,
        summary: Default::default(),
    }
}

async fn finished_task(store: &Store, key: &str) -> TaskId {
    let lease = store.claim(task(store, key).await, LONG).await.unwrap().unwrap();
    store
        .save(
            &lease,
            Checkpoint {
                stage: Stage::Outcome,
                outcome: Some(Outcome::Healed),
                ..checkpoint("ten bytes")
            },
        )
        .await
        .unwrap();
    store.release(&lease).await.unwrap();
    lease.task()
}
