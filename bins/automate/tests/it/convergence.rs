//! Whatever happens to workers, GitHub ends with one commit, one pull request, one comment and one merge.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use ci_heal_testkit::{Phase, World, eventually};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use crate::{Worker, green, once, red, states, world};

const CHECKPOINTS: [&str; 8] = [
    "opened",
    "stage=collect",
    "stage=triage",
    "stage=reproduce",
    "stage=repair",
    "stage=verify",
    "stage=publish",
    "stage=observe",
];
const PUSH: &str = "git-receive-pack";
const BRANCH_WRITES: [&str; 5] =
    [PUSH, "POST /repos/acme/app/pulls", "POST /repos/acme/app/issues", "PUT", "PATCH"];

#[derive(Clone, Copy, PartialEq)]
enum Red {
    Branch,
    PullRequest,
}

fn red_world(what: Red) -> World {
    // The lease is short, so that a dead worker's soon runs out.
    let world = world("merge = true\n[worker]\nlease = \"2s\"");
    match what {
        Red::Branch => world.github.push("main", &red()),
        Red::PullRequest => world.github.open(&green(), &red()),
    };
    world
}

fn is_resolved(world: &World) -> bool {
    let hub = world.github.hub();
    matches!(hub.comments.as_slice(), [only] if only.body.contains("Resolved"))
        && hub.pull.merged_as.as_ref().is_none_or(|_| hub.tip(&hub.pull.branch).is_none())
}

#[track_caller]
fn assert_converged(world: &World, what: Red) {
    let ours = world.github.git(&["log", "--all", "--format=%H", "--committer=ci-heal"]);
    let hub = world.github.hub();
    let merges = hub.writes.iter().filter(|write| write.ends_with("/merge")).count();
    let counts = (ours.lines().count(), hub.numbers().count(), hub.comments.len(), merges);
    assert_eq!(counts, (1, 1, 1, usize::from(what == Red::Branch)), "{:#?}", hub.writes);
}

/// A write as any try of it looks.
fn kind_of_write(request: &str) -> Option<String> {
    (!request.starts_with("GET") && !request.ends_with("upload-pack"))
        .then(|| request.replace(char::is_numeric, ""))
}

/// Kills a worker at each checkpoint, and for each write either loses its answer or kills the workers before they hear it.
fn survive(what: Red, workers: usize, seed: u64) {
    let world = red_world(what);
    let mut random = fastrand::Rng::with_seed(seed);
    let ahead = Arc::new(Mutex::new(HashSet::from(CHECKPOINTS)));
    let pids: Arc<Mutex<Vec<Pid>>> = Arc::default();
    let (victims, lost) = (Arc::clone(&pids), Mutex::new(HashSet::new()));
    let dice = Mutex::new(random.fork());
    world.github.meddle(move |phase, request| {
        let is_first =
            phase == Phase::After && lost.lock().unwrap().insert(kind_of_write(request)?);
        if is_first && dice.lock().unwrap().bool() {
            victims.lock().unwrap().iter().for_each(|pid| _ = kill_process(*pid, Signal::KILL));
        }
        is_first.then_some(502)
    });
    let start = || {
        let ahead = Arc::clone(&ahead);
        let is_fatal = move |line: &str| {
            CHECKPOINTS.iter().any(|checkpoint| {
                line.contains(checkpoint) && ahead.lock().unwrap().remove(checkpoint)
            })
        };
        Worker::killed_by(world.command(&[]), is_fatal)
    };
    let mut running: Vec<Worker> = Vec::new();
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(300);
    while !is_resolved(&world) {
        assert!(std::time::Instant::now() < deadline, "{:?}", states(&world));
        // No id is signalled once its process has been reaped.
        let mut pids = pids.lock().unwrap();
        running.retain_mut(Worker::is_alive);
        running.resize_with(workers, start);
        *pids = running.iter().map(Worker::pid).collect();
        drop(pids);
        std::thread::sleep(std::time::Duration::from_millis(random.u64(20..120)));
    }
    pids.lock().unwrap().clear();
    drop(running);
    eventually("it is healed", || {
        once(&world).code == Some(0) && states(&world)[0] == "healed checks_pass"
    });
    assert_converged(&world, what);
    // A checkpoint goes unlogged only where the worker died between saving and logging it.
    assert!(ahead.lock().unwrap().len() <= 2, "{ahead:?}");
}

fn seed() -> u64 {
    std::env::var("CI_HEAL_SEED").map_or(1, |seed| seed.parse().unwrap())
}

#[test]
fn one_worker_on_a_branch_survives_kills_and_lost_answers() {
    survive(Red::Branch, 1, seed());
}

#[test]
fn two_workers_on_a_branch_survive_kills_and_lost_answers() {
    survive(Red::Branch, 2, seed() + 1);
}

#[test]
fn one_worker_on_a_pull_request_survives_kills_and_lost_answers() {
    survive(Red::PullRequest, 1, seed() + 2);
}

#[test]
fn two_workers_on_a_pull_request_survive_kills_and_lost_answers() {
    survive(Red::PullRequest, 2, seed() + 3);
}

#[test]
fn the_answer_to_every_write_can_be_lost_within_one_shift() {
    for what in [Red::Branch, Red::PullRequest] {
        let world = red_world(what);
        world.github.meddle(|phase, request| {
            kind_of_write(request).filter(|_| phase == Phase::After).map(|_| 502)
        });
        eventually("it is resolved", || once(&world).code == Some(0) && is_resolved(&world));
        assert_converged(&world, what);
    }
}

/// Freezes a worker with one write on the wire, lets another finish the task, and only then lets the write land.
fn pause_at(what: Red, write: &'static str, shares_the_store: bool) {
    let world = red_world(what);
    let (send_pid, pid) = std::sync::mpsc::channel();
    let (frozen, is_frozen) = std::sync::mpsc::channel();
    let (thaw, is_thawed) = std::sync::mpsc::channel();
    let store = world.path("data/store.sqlite");
    let trap = Mutex::new(Some((pid, frozen, is_thawed)));
    world.github.meddle(move |phase, request| {
        let is_it =
            phase == Phase::Before && kind_of_write(request).is_some() && request.contains(write);
        let (pid, frozen, is_thawed) = trap.lock().unwrap().take_if(|_| is_it)?;
        // Frozen inside a write to SQLite, it would keep every other worker out of the store.
        let writer = rusqlite::Connection::open(&store).unwrap();
        writer
            .busy_timeout(std::time::Duration::from_secs(60))
            .and_then(|()| writer.execute_batch("BEGIN IMMEDIATE"))
            .unwrap();
        let pid = pid.recv().ok()?;
        kill_process(pid, Signal::STOP).unwrap();
        waitpid(Some(pid), WaitOptions::UNTRACED).unwrap();
        drop(writer);
        frozen.send(()).ok()?;
        is_thawed.recv().ok()?
    });
    let mut paused = Worker::start(world.command(&[]));
    send_pid.send(paused.pid()).unwrap();
    is_frozen.recv_timeout(std::time::Duration::from_secs(120)).unwrap();
    let mut command = world.command(&[]);
    command.env("CI_HEAL_HOME", world.path(if shares_the_store { "data" } else { "other" }));
    let _other = Worker::start(command);
    eventually("the other worker has finished", || is_resolved(&world));
    let before = paused.log().len();
    thaw.send(None).unwrap();
    kill_process(paused.pid(), Signal::CONT).unwrap();
    eventually("the paused worker has given up", || {
        ["another worker's", "ended"].iter().any(|words| paused.log()[before..].contains(words))
    });
    assert_eq!(paused.terminate(), Some(0));
    assert!(is_resolved(&world), "{:#?}", world.github.hub().comments);
    assert_converged(&world, what);
}

#[test]
fn a_worker_that_is_paused_before_a_write_adds_nothing_on_a_branch() {
    BRANCH_WRITES.into_iter().for_each(|write| pause_at(Red::Branch, write, true));
}

#[test]
fn a_worker_that_is_paused_before_a_write_adds_nothing_on_a_pull_request() {
    [PUSH, "POST /repos"].into_iter().for_each(|write| pause_at(Red::PullRequest, write, true));
}

#[test]
fn a_paused_worker_with_a_store_of_its_own_adds_nothing() {
    BRANCH_WRITES[..4].iter().for_each(|write| pause_at(Red::Branch, write, false));
}

#[test]
fn two_stores_that_race_converge() {
    for what in [Red::Branch, Red::PullRequest] {
        let world = red_world(what);
        let mut workers = ["data", "other"].map(|home| {
            let mut command = world.command(&[]);
            command.env("CI_HEAL_HOME", world.path(home));
            Worker::start(command)
        });
        let is_idle = |home: &str| {
            let store = rusqlite::Connection::open(world.path(home).join("store.sqlite")).unwrap();
            store
                .query_row("SELECT count(*) = 0 FROM tasks WHERE outcome IS NULL", [], |row| {
                    row.get(0)
                })
                .unwrap_or(false)
        };
        eventually("both have started", || {
            workers.iter().all(|worker| worker.log().contains("started"))
        });
        eventually("it is resolved", || is_resolved(&world) && is_idle("data") && is_idle("other"));
        assert!(workers.iter_mut().all(|worker| worker.terminate() == Some(0)));
        assert_converged(&world, what);
    }
}
