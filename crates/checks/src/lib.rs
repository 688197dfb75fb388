//! Reads the checks of a commit and what its failed jobs say, and judges whether a fix has turned them green.
//!
//! [`gate`] decides which of CI's events wake a coding agent that watches a pull request.

mod commit;
mod failures;
pub mod gate;
mod listing;
mod reported;
mod rollup;
mod shapes;
mod tail;
mod verdict;

pub use ci_heal_github::Error;
pub use commit::CommitChecks;
pub use failures::read_failure;
pub use listing::{CheckEntry, PullRequestChecks, PullRequestStatus};
pub use rollup::rollup;
pub use shapes::DiagnosisShape;
pub use verdict::{Observation, observe};
