//! The worker through its real binary, with real git and a real store. Only GitHub and the model are faked.

#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::print_stderr,
    reason = "helpers of tests fail as tests do"
)]

mod branch;
mod collection;
mod convergence;
mod fleet;
mod formats;
mod github;
mod operations;
mod pull_request;
mod queue;
mod worker;

use ci_heal_testkit::{Project, Ran, World, eventually};
use serde_json::Value;

use worker::Worker;

const REPOSITORY: &str = "[[repository]]\nname = \"acme/app\"\n";

/// A world whose worker looks after `acme/app`, with these further keys for it.
fn world(settings: &str) -> World {
    bare_world().with_config(&format!("{REPOSITORY}{settings}"))
}

fn bare_world() -> World {
    World::new(env!("CARGO_BIN_EXE_automate"))
}

fn green() -> Project {
    Project::words()
}

fn red() -> Project {
    green().with("src/new", "wrong\n")
}

fn once(world: &World) -> Ran {
    world.command(&["--once"]).output().unwrap().into()
}

fn cli(world: &World, arguments: &[&str]) -> Ran {
    world.command_of("ci-heal", arguments).arg("--json").output().unwrap().into()
}

/// All tasks, oldest first.
fn tasks(world: &World) -> Vec<Value> {
    cli(world, &["tasks", "list", "--limit", "1000"]).exits(0).json["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .cloned()
        .collect()
}

/// Each task's outcome and reason, or the stage at which it stands.
fn states(world: &World) -> Vec<String> {
    let state = |task: &Value| match task["outcome"].as_str() {
        Some(outcome) => format!("{outcome} {}", task["reason"].as_str().unwrap()),
        None => task["stage"].as_str().unwrap().to_owned(),
    };
    tasks(world).iter().map(state).collect()
}

/// Runs single shifts until the tasks stand like this.
#[track_caller]
fn work_until(world: &World, expected: &[&str]) {
    let mut log = String::new();
    for _ in 0..40 {
        log += &once(world).stderr;
        if states(world) == expected {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(300));
    }
    assert_eq!(states(world), expected, "{:#?}\n{log}", tasks(world));
}

/// Runs single shifts until a task's message says this.
#[track_caller]
fn work_until_told(world: &World, task: usize, words: &str) {
    eventually(words, || {
        once(world);
        tasks(world).get(task - 1).is_some_and(|task| {
            task["message"].as_str().is_some_and(|message| message.contains(words))
        })
    });
}

/// How many writes that took effect hold this text.
fn writes(world: &World, text: &str) -> usize {
    world.github.hub().writes.iter().filter(|write| write.contains(text)).count()
}

/// The text of the one comment that there is.
#[track_caller]
fn only_comment(world: &World) -> String {
    let comments = world.github.hub().comments.clone();
    assert_eq!(comments.len(), 1, "{comments:#?}");
    comments[0].body.clone()
}
