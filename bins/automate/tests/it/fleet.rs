//! Many workers on one PostgreSQL, and the store's way there.

use ci_heal_testkit::{PULL_REQUEST, Postgres, World, eventually};

use crate::{Worker, cli, green, once, red, states, work_until, world};

const HEALED: &str = "healed checks_pass";

fn on(server: &Postgres, world: World) -> World {
    world.with_env("CI_HEAL_STORE", &server.url("postgres"))
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_store_is_copied_in_the_middle_of_a_task_and_survives_a_dump_and_restore() {
    let (world, server) = (world("publish = \"suggest\""), Postgres::start());
    world.github.open(&green(), &red());
    work_until(&world, &["needs_approval suggest"]);
    let before = cli(&world, &["tasks", "show", "1"]).json;
    let world = on(&server, world);
    cli(&world, &["store", "copy"]).exits(0).has("/rows/tasks", 1);
    cli(&world, &["store", "copy"]).exits(1).complains("empty database");
    assert_eq!(cli(&world, &["tasks", "show", "1"]).json, before);

    server.client("pg_dump", &["--format=custom", "--file=dump", &server.url("postgres")]);
    server.sql("CREATE DATABASE restored");
    server.client("pg_restore", &["--dbname", &server.url("restored"), "dump"]);
    let world = world.with_env("CI_HEAL_STORE", &server.url("restored"));
    cli(&world, &["tasks", "approve", "1"]).exits(0);
    work_until(&world, &[HEALED]);
}

/// Each task is for a pull request that has closed, so it takes one request and two checkpoints.
/// `CI_HEAL_FLEET_TASKS` sets their number.
#[test]
#[ignore = "needs PostgreSQL"]
fn eight_workers_drain_the_queue_while_they_are_killed_and_the_database_crashes() {
    let tasks: usize =
        std::env::var("CI_HEAL_FLEET_TASKS").map_or(1000, |tasks| tasks.parse().unwrap());
    let server = Postgres::start();
    let world = on(&server, world("[worker]\nlease = \"5s\""));
    world.github.open(&green(), &red());
    world.github.hub().ci = ci_heal_testkit::Ci::Queues;
    cli(&world, &["run", PULL_REQUEST, "--no-wait"]).ends("pending");
    world.github.hub().close(1);
    server.sql(&format!(
        "INSERT INTO tasks (key, target, repository, stage, checkpoint, created_at, updated_at, due_at, turn, needs)
         SELECT n, n, repository, stage, checkpoint, created_at, updated_at, 0, n, needs FROM tasks, generate_series(2, {tasks}) AS n"
    ));
    let open =
        || server.sql("SELECT count(*) FROM tasks WHERE outcome IS NULL").parse::<usize>().unwrap();
    let (mut random, started) = (fastrand::Rng::with_seed(1), std::time::Instant::now());
    let mut workers: Vec<Worker> = (0..8).map(|_| Worker::start(world.command(&[]))).collect();
    for tenth in (0..10).rev() {
        eventually("another tenth is done", || open() <= tasks * tenth / 10);
        workers[random.usize(..8)] = Worker::start(world.command(&[]));
        if tenth % 4 == 3 {
            server.crash();
        }
    }
    eprintln!("{tasks} tasks in {:.1?}", started.elapsed());
    drop(workers);
    once(&world).exits(0);
    let finishes =
        "SELECT count(*), count(DISTINCT task) FROM events WHERE kind = 'stage.finished'";
    assert_eq!(server.sql(finishes), format!("{tasks}|{tasks}"));
    assert_eq!(
        server.sql("SELECT outcome, count(*) FROM tasks GROUP BY outcome"),
        format!("cancelled|{tasks}")
    );
    assert_eq!(states(&world)[0], "cancelled pull_request_closed");
}
