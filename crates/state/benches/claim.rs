//! What a claim costs beside 1,000 finished tasks and beside 1,000,000, on both stores. It needs PostgreSQL.

#![allow(
    clippy::unwrap_used,
    clippy::print_stdout,
    reason = "a benchmark prints, and fails on the spot"
)]

use std::time::{Duration, Instant};

use ci_heal_state::{Needs, NewTask, Roster, Store, Wanted};
use ci_heal_testkit::Postgres;

const CLAIMS: usize = 500;

fn history(tasks: usize) -> String {
    format!(
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {tasks})
         INSERT INTO tasks (key, target, repository, stage, outcome, checkpoint, created_at, updated_at, due_at, turn, needs)
         SELECT 'old ' || n, 'acme/app#' || n, 'acme/app', 'outcome', 'healed', '{{}}', n, n, 0, n, 'nothing' FROM numbers"
    )
}

async fn fill_queue(store: &Store) -> Roster {
    let name: ci_heal_types::RepoName = "acme/app".parse().unwrap();
    for number in 0..CLAIMS {
        let key = number.to_string();
        store
            .ensure_task(NewTask {
                target: key.clone(),
                key,
                repository: Some(name.clone()),
                checkpoint: 0.into(),
                summary: Default::default(),
            })
            .await
            .unwrap();
    }
    store.enrol(&[name], false).await.unwrap()
}

/// The two stores take turns, so that the machine's moods fall on both alike.
async fn compare(name: &str, stores: [Store; 2]) {
    let rosters = [fill_queue(&stores[0]).await, fill_queue(&stores[1]).await];
    let mut times = [Vec::new(), Vec::new()];
    for turn in (0..2).cycle().take(2 * CLAIMS) {
        let (wanted, started) = (
            Wanted { roster: &rosters[turn], needs: &[Needs::Nothing], due_by: None },
            Instant::now(),
        );
        stores[turn].claim_next(wanted, Duration::from_secs(3600)).await.unwrap().unwrap();
        times[turn].push(started.elapsed());
    }
    let [few, many] = times.map(|mut times| *times.select_nth_unstable(CLAIMS / 2).1);
    println!("{name:<12}{few:>10.2?}{many:>12.2?}{:>8.2}", many.div_duration_f64(few));
}

#[tokio::main]
async fn main() {
    println!("{:<12}{:>10}{:>12}{:>8}", "median", "1,000", "1,000,000", "ratio");
    let (folder, server) = (tempfile::tempdir().unwrap(), Postgres::start());
    let in_file = async |tasks: usize| {
        let path = folder.path().join(tasks.to_string());
        let store = Store::open(&path).await.unwrap();
        rusqlite::Connection::open(path).unwrap().execute_batch(&history(tasks)).unwrap();
        store
    };
    compare("SQLite", [in_file(1_000).await, in_file(1_000_000).await]).await;
    let on_server = async |tasks: usize| {
        server.sql(&format!("CREATE DATABASE with_{tasks}"));
        let url = server.url(&format!("with_{tasks}"));
        let store = Store::connect(&url).await.unwrap();
        server.client(
            "psql",
            &[
                "--command",
                &history(tasks),
                "--command",
                "ANALYZE",
                "--command",
                "CHECKPOINT",
                &url,
            ],
        );
        store
    };
    compare("PostgreSQL", [on_server(1_000).await, on_server(1_000_000).await]).await;
}
