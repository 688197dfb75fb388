//! Each page's time with 1,000 tasks in a SQLite store, and with 100,000.
//!
//! One task is healed for real, and the rest are copies of it. Both stores have the same number of tasks on each first
//! page, and requests to the two servers alternate, so that the machine's load falls on both alike.

#![allow(
    clippy::unwrap_used,
    clippy::print_stdout,
    reason = "a benchmark prints, and fails as a test does"
)]

use std::time::{Duration, Instant};

use ci_heal_testkit::{API_TOKEN, Api, Project, World, eventually};

const ROUNDS: usize = 51;
const PAGES: [&str; 14] = [
    "/",
    "/tasks",
    "/tasks?before=500",
    "/tasks?show=person",
    "/tasks?repository=acme/app-3",
    "/tasks?stage=repair",
    "/tasks?outcome=no_fix",
    "/tasks?signature=s7",
    "/tasks?repository=acme/app-3&outcome=healed",
    "/tasks?q=nowhere",
    "/tasks?repository=acme/app-3&q=nowhere",
    "/tasks/900",
    "/watches",
    "/metrics",
];

/// A tenth of the tasks end without a fix. Of the newest thousand, those need a person, and another tenth are open.
fn copies(tasks: u32) -> String {
    let is_recent = format!("n > {tasks} - 1000");
    let is_open = format!("{is_recent} AND n % 10 = 1");
    format!(
        "BEGIN;
         WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < {tasks})
         INSERT INTO tasks (key, target, repository, stage, outcome, concern, headline, search_text, checkpoint, created_at, updated_at, due_at, turn, needs)
         SELECT n, n, 'acme/app-' || (n % 7), IIF({is_open}, 'repair', stage), IIF({is_open}, NULL, IIF(n % 10 = 0, 'no_fix', outcome)),
             IIF({is_open}, 'machine', IIF({is_recent} AND n % 10 = 0, 'person', NULL)),
             headline, search_text, checkpoint, created_at, updated_at, 0, n, needs FROM tasks, numbers;
         INSERT INTO events (task, at, kind, data) SELECT tasks.id, at, kind, data FROM tasks CROSS JOIN events WHERE tasks.id > 1 AND task = 1;
         INSERT INTO occurrences SELECT kind, name, id FROM tasks CROSS JOIN occurrences WHERE id > 1 AND task = 1;
         INSERT INTO occurrences SELECT 'signature', 's' || (id % 13), id FROM tasks;
         INSERT INTO recurrences SELECT 'signature', key, key, id % 50, id, updated_at FROM tasks;
         COMMIT;"
    )
}

fn server_with(tasks: u32) -> (Api, World) {
    let world =
        World::new(env!("CARGO_BIN_EXE_api")).with_config("[[repository]]\nname = \"acme/app\"");
    world.github.open(&Project::words(), &Project::words().with("src/new", "wrong\n"));
    let worker = Api::spawn(world.command(&["--listen", "127.0.0.1:0"]).envs(Api::secrets()));
    let store = rusqlite::Connection::open(world.path("data/store.sqlite")).unwrap();
    let is_healed = "SELECT 1 FROM tasks WHERE outcome = 'healed'";
    eventually("a task is healed", || store.query_row(is_healed, [], |_| Ok(())).is_ok());
    drop(worker);
    store.execute_batch(&copies(tasks)).unwrap();
    (Api::start(&world), world)
}

fn main() {
    let servers = [1_000, 100_000].map(server_with);
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let time = |api: &Api, page: &str| {
        runtime.block_on(async {
            let started = Instant::now();
            let response =
                client.get(format!("{}{page}", api.url)).bearer_auth(API_TOKEN).send().await;
            response.unwrap().error_for_status().unwrap().bytes().await.unwrap();
            started.elapsed()
        })
    };
    println!("{:<46} {:>9} {:>9} {:>6}", "median of a request", "1,000", "100,000", "ratio");
    for page in PAGES {
        let rounds: Vec<[Duration; 2]> =
            (0..ROUNDS).map(|_| servers.each_ref().map(|(api, _)| time(api, page))).collect();
        let [few, many] = [0, 1].map(|store| {
            let mut times: Vec<Duration> = rounds.iter().map(|round| round[store]).collect();
            times.sort();
            times[ROUNDS / 2]
        });
        println!("{page:<46} {few:>9.2?} {many:>9.2?} {:>6.2}", many.div_duration_f64(few));
    }
}
