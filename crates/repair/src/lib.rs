//! The repairers. Each makes a patch on top of what lower rungs have done; none of them can call it verified.

mod agent;
mod context;
mod contract;
mod fixers;
mod model;
mod prompt;
mod secrets;

use ci_heal_types::Patch;

pub use agent::Agent;
pub use context::Situation;
pub use contract::{Answer, Edit, EditError};
pub use fixers::{Fixed, run_fixers};
pub use model::{Api, Model, ModelError, Purse};
pub use prompt::Setback;

/// What a model or an agent came back with.
#[derive(Clone, Debug)]
pub enum Proposal {
    /// A candidate.
    Patch {
        /// The change.
        patch: Patch,
        /// Its author's reasons.
        explanation: String,
    },
    /// An answer that cannot be made into a patch. It uses up a candidate, and the next one is told why.
    Unusable(String),
    /// It sees no fix, for this reason.
    GaveUp(String),
}
