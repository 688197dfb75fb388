//! The store: tasks, leases, checkpoints, events, remembered patches and spending.
//!
//! Each operation is written once, in portable SQL. A write on behalf of a task needs that task's [`Lease`], whose
//! fencing token is checked in the same statement, so a worker that has lost its lease changes nothing.

mod backend;
mod deliveries;
mod event_log;
mod gates;
mod leases;
mod memory;
mod queue;
mod repositories;
mod spending;
mod sqlite;
mod tasks;
mod watches;
mod workers;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ci_heal_types::TaskId;

pub use deliveries::Delivery;
pub use event_log::LoggedEvent;
pub use gates::GateEvent;
pub use leases::Lease;
pub use queue::{Needs, Wanted};
pub use repositories::{Poll, RepositoryHealth, Roster};
pub use spending::{Reservation, SpendingCap, Usage};
pub use tasks::{Checkpoint, Event, NewTask, TaskRecord};
pub use watches::{NewWatch, WatchId, WatchRecord};
pub use workers::{WorkerHealth, WorkerStatus};

/// A store that cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The database refused.
    #[error(
        "the store at {path} failed: {message}. Check that the disk has room and that the file is yours and whole"
    )]
    Database {
        /// Where the store is.
        path: PathBuf,
        /// The database's own words.
        message: String,
    },
    /// The store was written by a later version.
    #[error(
        "the store at {path} has format {found}, and this version knows formats up to {known}. Upgrade ci-heal"
    )]
    TooNew {
        /// Where the store is.
        path: PathBuf,
        /// Its format.
        found: usize,
        /// The latest format that we know.
        known: usize,
    },
    /// A row does not hold what it should.
    #[error("the store holds a damaged record: {0}")]
    Damaged(#[from] serde_json::Error),
    /// Another worker has the task now.
    #[error("the lease on task {0} was lost to another worker")]
    LeaseLost(TaskId),
}

/// A handle to a store. Clones share one connection.
#[derive(Clone)]
pub struct Store(Arc<dyn backend::Backend>);

impl Store {
    /// Opens a SQLite store, creating or migrating it if need be.
    pub async fn open(path: &Path) -> Result<Self, Error> {
        Ok(Self(Arc::new(sqlite::Sqlite::open(path).await?)))
    }
}
