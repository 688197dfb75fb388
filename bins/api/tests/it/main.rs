//! Scenarios through the real `api` and `ci-heal` binaries. Only GitHub is faked.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests fail as tests do")]

mod access;
mod browser;
mod checks;
mod chromium;
mod contracts;
mod dashboard;
mod gate;
mod http;
mod investigations;
mod mcp;
mod monitoring;
mod polling;
mod scene;
mod seams;
mod watches;
mod webhooks;
mod worker;
