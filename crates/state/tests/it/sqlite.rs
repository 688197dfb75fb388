//! What holds for SQLite alone.

use std::os::unix::fs::PermissionsExt;

use ci_heal_state::{Error, Store};

use crate::finished_task;

#[tokio::test]
async fn a_store_and_its_backup_are_private_and_the_backup_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    let (path, backup) = (folder.path().join("store.sqlite"), folder.path().join("backup"));
    let store = Store::open(&path).await.unwrap();
    let id = finished_task(&store, "one").await;
    Store::back_up(&path, &backup).await.unwrap();
    assert!(Store::back_up(&path, &backup).await.is_err());
    assert_eq!(Store::open(&backup).await.unwrap().events(id).await.unwrap().len(), 1);
    assert!(
        folder.path().read_dir().unwrap().all(|file| file
            .unwrap()
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o077
            == 0)
    );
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
