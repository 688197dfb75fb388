//! Scenarios through the real `api` and `ci-heal` binaries. Only GitHub is faked.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests fail as tests do")]

mod access;
mod checks;
mod contracts;
mod gate;
mod mcp;
mod polling;
mod scene;
mod seams;
mod watches;
mod webhooks;
mod worker;
