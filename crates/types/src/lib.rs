//! The words of ci-heal as types, shared by every other crate.

mod diagnosis;
mod inventory;

pub use diagnosis::{Category, Diagnosis, ExcerptLine, Location, Signature};
pub use inventory::{Inventory, TestCounts, TestResult};
