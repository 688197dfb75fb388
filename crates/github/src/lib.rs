//! A GitHub REST client for pull requests, checks, runs and logs.
//!
//! The token goes only to the configured host: redirects and `Link` headers that leave it are refused, and logs are
//! fetched from storage without it.

mod client;
mod error;
mod host;
mod logs;
mod models;
mod operations;

pub use client::Client;
pub use error::Error;
pub use host::Host;
pub use logs::LogRead;
pub use models::*;
