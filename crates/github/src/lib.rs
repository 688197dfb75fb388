//! A GitHub REST client for pull requests, checks, runs and logs.
//!
//! The token goes only to the configured host: redirects and `Link` headers that leave it are refused, and logs are
//! fetched from storage without it.

mod app;
mod client;
mod comments;
mod error;
mod host;
mod limits;
mod logs;
mod merge;
mod models;
mod operations;
mod pages;
mod permissions;
mod pulls;
mod rules;

pub use client::Client;
pub use comments::IfAbsent;
pub use error::Error;
pub use host::Host;
pub use limits::RateLimit;
pub use logs::JobLog;
pub use merge::Merge;
pub use models::*;
pub use pages::Changed;
pub use permissions::Permission;
pub use pulls::NewPullRequest;
pub use rules::Rules;
