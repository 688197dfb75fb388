//! What a worker asks of GitHub: idle, with 100 repositories of five open pull requests each, and for one heal.

#![allow(
    clippy::unwrap_used,
    clippy::print_stdout,
    reason = "a benchmark prints, and fails on the spot"
)]

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ci_heal_testkit::{Phase, Project, World};

const WATCHED: Duration = Duration::from_secs(165);
const MINUTE: Duration = Duration::from_secs(60);

fn once(world: &World) {
    assert!(world.command(&["--once"]).output().unwrap().status.success());
}

/// Prints the requests since the last call: all of the API's, and those that count against the rate limit.
fn report(world: &World, what: &str) {
    let mut requests = std::mem::take(&mut world.github.hub().requests);
    requests.retain(|request| !request.contains(".git/") && !request.ends_with("storage"));
    let charged = requests.iter().filter(|request| !request.starts_with("304")).count();
    println!("{what}: {} requests, {charged} charged", requests.len());
}

fn main() {
    let world = || World::new(env!("CARGO_BIN_EXE_automate"));
    for (what, is_branch) in
        [("a pull request healed", false), ("a branch healed and merged", true)]
    {
        let world = world().with_config("[[repository]]\nname = \"acme/app\"\nmerge = true");
        world.github.push("main", &Project::words());
        if !is_branch {
            world.github.hub().pull.branch = "feature".to_owned();
        }
        world.github.push(
            if is_branch { "main" } else { "feature" },
            &Project::words().with("src/new", "wrong\n"),
        );
        once(&world);
        assert!(world.github.hub().comments[0].body.contains("Resolved"));
        report(&world, what);
    }

    let world = world().with_idle_fleet();
    world.github.bury_runs();
    once(&world);
    report(&world, "the first round");
    let times = Arc::new(Mutex::new(Vec::new()));
    let record = Arc::clone(&times);
    world.github.meddle(move |phase, _| {
        record.lock().unwrap().extend((phase == Phase::Before).then(Instant::now));
        None
    });
    let mut worker = world.command(&[]).stderr(std::process::Stdio::null()).spawn().unwrap();
    std::thread::sleep(WATCHED);
    worker.kill().and_then(|()| worker.wait()).unwrap();
    report(&world, &format!("idle for {WATCHED:?}"));
    let times = times.lock().unwrap();
    let minute_from = |start: &Instant| {
        times.iter().filter(|time| (*start..*start + MINUTE).contains(time)).count()
    };
    println!("the busiest minute: {} requests", times.iter().map(minute_from).max().unwrap());
}
