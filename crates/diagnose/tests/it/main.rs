//! The crate's behaviour through its public API.

#![allow(clippy::unwrap_used, reason = "helpers of tests may panic, as the tests do")]

mod categories;
mod containers;
mod excerpts;
mod facts;
mod inventories;
mod properties;
mod redaction;
mod reports;
mod scores;
mod signatures;
mod structure;
mod support;
mod tools;
