//! Scenarios through the real binary, with real git and real tools. Only GitHub and the model are faked.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests fail as tests do")]

mod agent;
mod command_line;
mod diagnose;
mod docker;
mod fixers;
mod folder;
mod model;
mod node;
mod pull_request;
mod python;
mod reproduce;
mod sandbox_contract;
mod toolchains;
mod triage;
mod verify;

use std::time::{Duration, Instant};

use ci_heal_testkit::{Reply, World};

const BINARY: &str = env!("CARGO_BIN_EXE_ci-heal");

fn world() -> World {
    World::new(BINARY)
}

/// The edit that mends `Project::buggy`.
fn right_fix() -> Reply {
    Reply::edit("src/lib.rs", "product()", "sum()")
}

/// An edit to `Project::buggy` that compiles, and still fails a test.
fn wrong_fix() -> Reply {
    Reply::edit("src/lib.rs", "product()", "max().unwrap_or_default()")
}

/// Waits for something that another process brings about.
#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Whether any process on this machine has this word among its arguments.
fn is_running(word: &str) -> bool {
    let listing = std::process::Command::new("ps").args(["-A", "-o", "args="]).output();
    let from_proc = std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| std::fs::read(entry.path().join("cmdline")).ok());
    from_proc
        .chain(listing.map(|output| output.stdout))
        .any(|text| String::from_utf8_lossy(&text).contains(word))
}
