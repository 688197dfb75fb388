//! The policy in force for one task.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::{Budget, Config, LoweredBudget, RepositoryPolicy, Sandbox};

/// The operator's configuration and a repository's, merged.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// The operator's sandbox settings.
    pub sandbox: Sandbox,
    /// The lower of each limit.
    pub budget: Budget,
    /// What the repository says about itself.
    pub repository: RepositoryPolicy,
}

/// A digest of all that decides a verdict. A verdict holds only under the digest that it was reached with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest(String);

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl Policy {
    /// Merges the two files.
    pub fn new(config: &Config, repository: RepositoryPolicy) -> Self {
        Self {
            sandbox: config.sandbox.clone(),
            budget: config.budget.lowered(&repository.budget),
            repository,
        }
    }

    /// Digests this policy together with the `definitions` of the jobs: each workflow and action file, as path and text.
    pub fn digest(&self, definitions: &[(String, String)]) -> Digest {
        let Self { sandbox, repository, .. } = self;
        let deciding = serde_json::json!([
            env!("CARGO_PKG_VERSION"),
            (sandbox.backend, sandbox.network, &sandbox.image, sandbox.timeout),
            (&repository.editable, &repository.protected, &repository.recipe),
            definitions,
        ]);
        Digest(hex::encode(Sha256::digest(deciding.to_string())))
    }
}

impl Budget {
    /// Each limit, or the lower one that `lower` gives.
    pub fn lowered(&self, lower: &LoweredBudget) -> Self {
        fn least<T: PartialOrd + Copy>(ours: T, theirs: Option<T>) -> T {
            theirs.filter(|theirs| *theirs < ours).unwrap_or(ours)
        }
        Self {
            candidates: least(self.candidates, lower.candidates),
            cycles: least(self.cycles, lower.cycles),
            elapsed: least(self.elapsed, lower.elapsed),
            lifetime: least(self.lifetime, lower.lifetime),
            usd_per_task: least(self.usd_per_task, lower.usd_per_task),
            usd_per_day: least(self.usd_per_day, lower.usd_per_day),
        }
    }
}
