//! Reads the checks of a commit and what its failed jobs say, and judges whether a fix has turned them green.

mod commit;
mod failures;
mod rollup;
mod verdict;

pub use ci_heal_github::Error;
pub use commit::CommitChecks;
pub use failures::read_failure;
pub use rollup::rollup;
pub use verdict::{Observation, observe};
