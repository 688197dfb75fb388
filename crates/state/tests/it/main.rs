//! The store's contract, on a real database.

#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use ci_heal_state::{Checkpoint, Error, Needs, NewTask, SpendingCap, Store, Usage};
use ci_heal_types::{Signature, Stage, TaskId};
use serde_json::json;

const LONG: Duration = Duration::from_secs(600);

async fn open(folder: &tempfile::TempDir) -> Store {
    Store::open(&folder.path().join("store.sqlite")).await.unwrap()
}

async fn task(store: &Store, key: &str) -> TaskId {
    store
        .ensure_task(NewTask {
            key: key.to_owned(),
            target: "acme/app#1".to_owned(),
            repository: None,
            checkpoint: json!("first"),
        })
        .await
        .unwrap()
}

fn checkpoint(state: &str) -> Checkpoint {
    Checkpoint {
        stage: Stage::Repair,
        outcome: None,
        state: json!(state),
        needs: Needs::Nothing,
        wait: Duration::ZERO,
        event: Some(("saved", json!("$1 '; --"))),
    }
}

#[tokio::test]
async fn openers_that_race_make_one_private_store_and_one_task_with_one_holder() {
    let folder = tempfile::tempdir().unwrap();
    let race = async || {
        let store = open(&folder).await;
        let id = task(&store, "same").await;
        (id, store.claim(id, LONG).await.unwrap().is_some())
    };
    let claims: [_; 4] = tokio::join!(race(), race(), race(), race()).into();
    assert!(
        claims.iter().all(|(id, _)| *id == TaskId(1))
            && claims.iter().filter(|(_, holds)| *holds).count() == 1
    );
    assert_eq!(
        folder.path().join("store.sqlite").metadata().unwrap().permissions().mode() & 0o077,
        0
    );
}

#[tokio::test]
async fn a_worker_whose_lease_was_taken_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (store, signature) = (open(&folder).await, Signature("s".to_owned()));
    let id = task(&store, "one").await;
    let stale = store.claim(id, Duration::ZERO).await.unwrap().unwrap();
    let current = store.claim(id, LONG).await.unwrap().unwrap();
    store.save(&current, checkpoint("current")).await.unwrap();
    let writes = [
        store.save(&stale, checkpoint("stale")).await,
        store.renew(&stale).await,
        store.release(&stale).await,
        store.remember(&stale, "project", &signature, &json!(1)).await,
        store.reserve(&stale, 1.0, 9.0, 9.0).await.map(drop),
    ];
    assert!(writes.iter().all(|write| matches!(write, Err(Error::LeaseLost(_)))));
    let reopened = open(&folder).await;
    assert_eq!(reopened.task(id).await.unwrap().unwrap().checkpoint, "current");
    assert!(
        reopened.events(id).await.unwrap().iter().map(|event| &event.data).eq([&json!("$1 '; --")])
    );
    assert!(
        reopened.recall("project", &signature).await.unwrap().is_none()
            && reopened.claim(id, LONG).await.unwrap().is_none()
    );
    store.release(&current).await.unwrap();
    assert!(reopened.claim(id, LONG).await.unwrap().is_some());
}

#[tokio::test]
async fn reservations_count_against_both_caps_until_they_are_settled() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(&folder).await;
    let first = store.claim(task(&store, "one").await, LONG).await.unwrap().unwrap();
    let second = store.claim(task(&store, "two").await, LONG).await.unwrap().unwrap();
    let reservation = store.reserve(&first, 1.5, 2.0, 2.5).await.unwrap().unwrap();
    assert_eq!(store.reserve(&first, 1.0, 2.0, 2.5).await.unwrap().unwrap_err(), SpendingCap::Task);
    assert_eq!(store.reserve(&second, 1.5, 2.0, 2.5).await.unwrap().unwrap_err(), SpendingCap::Day);
    let usage = Usage { input_tokens: 10, cached_tokens: 4, output_tokens: 2, usd: 0.25 };
    store.settle(&first, reservation, usage).await.unwrap();
    assert!(store.reserve(&second, 1.5, 2.0, 2.5).await.unwrap().is_ok());
    assert_eq!(store.usage(first.task()).await.unwrap(), usage);
}

#[tokio::test]
async fn a_store_of_a_later_format_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.sqlite");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 999).unwrap();
    let before = std::fs::read(&path).unwrap();
    assert!(matches!(Store::open(&path).await, Err(Error::TooNew { found: 999, .. })));
    assert_eq!(std::fs::read(&path).unwrap(), before);
}
