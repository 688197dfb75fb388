//! The guard, through its public interface.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a broken fixture should fail its test")]

mod answers;
mod cheats;
mod fixers;
mod paths;
mod projects;
mod properties;
mod source;
mod support;
mod test_data;
mod undoing;
