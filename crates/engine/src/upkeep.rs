//! Retention: what is old or too much goes from the store and the data folder. Nothing of an open task does.

use ci_heal_git::Mirror;
use serde::Serialize;

use crate::{Engine, Error};

const MIB: u64 = 1 << 20;

/// What retention has deleted.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Pruned {
    /// Tasks, each with its evidence and events.
    pub tasks: usize,
    /// Mirrors.
    pub mirrors: usize,
    /// Sets of caches.
    pub caches: usize,
}

impl Engine {
    /// Applies the `[retention]` limits.
    pub async fn prune(&self) -> Result<Pruned, Error> {
        let limits = self.config.retention.clone();
        let tasks = self.store.forget(limits.tasks, limits.tasks_mb.saturating_mul(MIB)).await?;
        // A target's name starts with its project's, and a folder's is the same.
        let targets = self.store.open_targets().await?;
        let starts = targets.iter().flat_map(|target| {
            target.match_indices(['#', ':']).map(|(end, _)| &target[..end]).chain([&**target])
        });
        let in_use: Vec<String> = starts.map(str::to_owned).collect();
        let (mirrors, sandbox) = (self.mirrors.clone(), self.sandbox.clone());
        let on_disk = tokio::task::spawn_blocking(move || {
            let mirrors = Mirror::prune(
                &mirrors,
                &in_use,
                limits.files,
                limits.mirrors_mb.saturating_mul(MIB),
            )?;
            let caches = sandbox.prune_caches(limits.files).map_err(ci_heal_proof::Error::from)?;
            Ok(Pruned { tasks, mirrors, caches })
        });
        on_disk.await.map_err(|error| Error::WrongState(error.to_string()))?
    }
}
