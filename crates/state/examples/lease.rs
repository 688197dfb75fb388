//! A task has one worker at a time.

use std::time::Duration;

use ci_heal_state::{NewTask, Store};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let store = Store::open(&folder.path().join("store.sqlite")).await?;
    let task = store
        .ensure_task(NewTask {
            key: "first".into(),
            target: "acme/app#1".into(),
            repository: None,
            checkpoint: ().into(),
            summary: Default::default(),
        })
        .await?;
    assert!(store.claim(task, Duration::from_secs(60)).await?.is_some());
    assert!(store.claim(task, Duration::from_secs(60)).await?.is_none());
    Ok(())
}
