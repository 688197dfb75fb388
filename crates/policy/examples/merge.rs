//! A repository can lower the operator's budget, but not raise it.

use ci_heal_policy::{Config, Error, Policy, REPOSITORY_FILE, RepositoryPolicy};
use ci_heal_types::MemoryFiles;

fn main() -> Result<(), Error> {
    let config = Config::parse("ci-heal.toml", b"[budget]\ncycles = 2")?;
    let files = MemoryFiles::from_iter([(REPOSITORY_FILE, "[budget]\ncycles = 5\ncandidates = 1")]);
    let policy = Policy::new(&config, RepositoryPolicy::read(&files)?);
    assert_eq!((policy.budget.cycles, policy.budget.candidates), (2, 1));
    Ok(())
}
