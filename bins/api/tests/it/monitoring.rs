//! `/metrics` and `/readyz`.

use ci_heal_testkit::{Api, Project, Reply};

use crate::dashboard::{ends, looked_after, with_worker};
use crate::http::page;
use crate::scene::Scene;

#[track_caller]
fn sample(metrics: &str, name: &str) -> f64 {
    let value = metrics.lines().find_map(|line| line.strip_prefix(&format!("ci_heal_{name} ")));
    value.unwrap_or_else(|| panic!("no {name} in {metrics}")).parse().unwrap()
}

#[test]
fn metrics_need_the_token_and_cover_what_another_process_did() {
    let world = looked_after("").with_model();
    world.github.open(&Project::words(), &Project::words().with("src/new", "broken\n"));
    world.model.will([Reply::edit("src/new", "broken", "whole")]);
    let api = Api::start(&world);
    api.send("GET", "/metrics", &[], b"").is(401);
    assert_eq!(sample(&page(&api, "/metrics").text, "outcomes_total{outcome=\"healed\"}"), 0.0);

    let _worker = with_worker(&world);
    ends(&api, "healed");
    let (metrics, task) =
        (page(&api, "/metrics").is(200, &["# EOF"]).text, api.get("/api/v1/tasks/1").is(200));
    for (name, expected) in [
        ("outcomes_total{outcome=\"healed\"}", 1.0),
        ("heals_total{method=\"model\"}", 1.0),
        ("queue_depth{stage=\"observe\"}", 0.0),
        ("stage_duration_seconds_bucket{le=\"+Inf\",stage=\"publish\"}", 1.0),
        ("model_tokens_total{kind=\"input\"}", task["usage"]["inputTokens"].as_f64().unwrap()),
        ("model_cost_usd_total", task["usage"]["usd"].as_f64().unwrap()),
    ] {
        assert_eq!(sample(&metrics, name), expected, "{name}");
    }
    assert!(sample(&metrics, "model_cost_usd_total") > 0.0);
}

#[test]
fn a_server_is_ready_only_while_its_store_answers() {
    let scene = Scene::new();
    let api = Api::start(&scene.world);
    let is_ready = || api.send("GET", "/readyz", &[], b"").status == 200;
    ci_heal_testkit::eventually("it is ready", is_ready);
    let store = rusqlite::Connection::open(scene.world.path("data/store.sqlite")).unwrap();
    store.busy_timeout(std::time::Duration::from_secs(120)).unwrap();
    store.execute_batch("ALTER TABLE tasks RENAME TO mislaid").unwrap();
    assert_eq!(api.send("GET", "/readyz", &[], b"").is(503)["error"], "unavailable");
    api.send("GET", "/healthz", &[], b"").is(200);
    store.execute_batch("ALTER TABLE mislaid RENAME TO tasks").unwrap();
    ci_heal_testkit::eventually("it is ready again", is_ready);
}
