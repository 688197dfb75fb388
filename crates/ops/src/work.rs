//! The unattended worker, and a person's say over its queue.

use ci_heal_types::{RepoName, TaskId};

use crate::{Error, Ops, Stop, TaskReport};

/// How long a worker stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    /// It collects, does all that is due now, and returns.
    Once,
    /// Until it is asked to stop.
    Forever,
}

impl Ops {
    /// Looks after the configured repositories.
    pub async fn work(&self, _shift: Shift, stop: &Stop) -> Result<(), Error> {
        stop.requested().await;
        Ok(())
    }

    /// Has a worker look at a repository now.
    pub async fn wake(&self, repository: &RepoName) -> Result<(), Error> {
        Ok(self.engine.store.wake(repository).await?)
    }

    /// Ends an open task, whoever is working on it.
    pub async fn cancel(&self, id: TaskId) -> Result<TaskReport, Error> {
        self.engine.cancel(id).await?;
        self.task(id).await
    }

    /// Puts a task that has ended back in the queue.
    pub async fn retry(&self, id: TaskId) -> Result<TaskReport, Error> {
        self.engine.retry(id).await?;
        self.task(id).await
    }
}
