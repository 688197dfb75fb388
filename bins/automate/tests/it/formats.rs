//! A store of each format opens whole.

use std::collections::BTreeMap;

use rusqlite::Connection;

use crate::{bare_world, cli, states};

/// How many rows each table has.
fn sizes(store: &Connection) -> BTreeMap<String, i64> {
    let mut tables = store.prepare("SELECT name FROM sqlite_master WHERE type = 'table'").unwrap();
    let names = tables.query_map([], |row| row.get::<_, String>(0)).unwrap().map(Result::unwrap);
    names
        .map(|name| {
            (
                name.clone(),
                store
                    .query_row(&format!("SELECT count(*) FROM {name}"), [], |row| row.get(0))
                    .unwrap(),
            )
        })
        .collect()
}

#[test]
fn format_1() {
    let world = bare_world();
    std::fs::create_dir(world.path("data")).unwrap();
    let store = Connection::open(world.path("data/store.sqlite")).unwrap();
    store.execute_batch(include_str!("../../../../fixtures/stores/1.sql")).unwrap();
    let before = sizes(&store);

    let healed = "healed checks_pass";
    assert_eq!(
        states(&world),
        [
            healed,
            healed,
            "flaky passed_on_rerun",
            "no_fix model_gave_up",
            "needs_approval draft",
            "collect"
        ]
    );
    cli(&world, &["tasks", "show", "2"])
        .has("/attempts/0/violations/0/rule", "protected-test")
        .has("/checked/0/testsAfter/passed", 2)
        .mentions("/patch", "sum()")
        .mentions("/events", "stage.finished");
    let after = sizes(&store);
    assert!(before.iter().all(|(table, rows)| after[table] == *rows), "{before:?} {after:?}");
    cli(&world, &["tasks", "resolve", "6", "--evidence", "reverted"])
        .has("/outcome", "resolved_manually");
    cli(&world, &["tasks", "retry", "4"]).has("/stage", "collect");
    cli(&world, &["store", "prune"]).exits(0);
}
