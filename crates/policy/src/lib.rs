//! Configuration: the operator's file, a repository's own file, and the policy that the two come to.

mod duration;
mod merged;
mod operator;
mod parse;
mod repository;

pub use duration::{format_duration, parse_duration};
pub use merged::{Digest, Policy};
pub use operator::{
    AppId, Backend, Budget, Config, Gate, GitHub, Member, Model, Network, Notify, Poll, Provider,
    Publish, Repository, Retention, Sandbox, Server, Store, Worker, is_private,
};
pub use repository::{LoweredBudget, REPOSITORY_FILE, RepositoryPolicy};

/// A configuration that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The file is not TOML, or holds a key or value that is not known.
    #[error("{file}, line {line}: {message}")]
    Syntax {
        /// The file's name.
        file: String,
        /// The line, from 1.
        line: usize,
        /// What is wrong, and what may have been meant.
        message: String,
    },
    /// A value is well formed but not allowed.
    #[error("{key} {problem}")]
    Value {
        /// The key or variable.
        key: String,
        /// What it should be.
        problem: String,
    },
}

fn require(holds: bool, key: &str, problem: &str) -> Result<(), Error> {
    if holds {
        Ok(())
    } else {
        Err(Error::Value { key: key.to_owned(), problem: problem.to_owned() })
    }
}
