//! A server that no webhook reaches.

use ci_heal_testkit::{Api, Relay};
use serde_json::{Value, json};

use crate::scene::{Scene, drops, events, logged, text, told, watch};

#[test]
fn each_result_passes_the_gate_once_across_cycles_webhooks_and_restarts() {
    let scene = Scene::with_config("[gate]\nmax_attempts = 1");
    let api = Api::start(&scene.world);
    let id = watch(&api);
    let payloads = scene.report("test:failure lint:success docs");
    events(&api, id, 1);
    api.deliver("check_run", &payloads[0]);
    assert_eq!(drops(&api, 2), ["ci-not-actionable", "ci-duplicate"]);

    drop(api);
    let api = Api::start(&scene.world);
    scene.wait_for_a_poll();
    assert_eq!(drops(&api, 2).len(), 2);
    scene.push();
    scene.report("test:failure");
    events(&api, id, 2);
    scene.push();
    scene.report("test:success");
    events(&api, id, 3);
    scene.world.github.hub().statuses = vec![("deploy".into(), "error".into())];
    events(&api, id, 4);
    scene.wait_for_a_poll();
    let expected = [
        "ci.check_failed test 1",
        "ci.autofix_exhausted test 2",
        "ci.passed",
        "ci.check_failed deploy 1",
    ];
    assert_eq!(told(&events(&api, id, 4)), expected);
    assert!(scene.requests("304 ") > 0, "an unchanged answer should cost no quota");
}

#[test]
fn polled_events_are_shaped_like_webhooks() {
    let scene = Scene::with_config("[gate]\nautofix = false");
    scene.report("test:success docs");
    scene.world.github.hub().statuses =
        vec![("deploy".into(), "failure".into()), ("review".into(), "pending".into())];
    let api = Api::start(&scene.world);
    let id = watch(&api);
    scene.wait_for_a_poll();
    let (events, head) = (Value::from(events(&api, id, 2)), scene.world.github.head());
    let fields = [
        "/0/payload/action",
        "/0/payload/check_run/conclusion",
        "/0/payload/check_run/head_sha",
        "/1/source",
        "/1/payload/state",
        "/1/payload/sha",
    ];
    assert_eq!(
        fields.map(|at| text(events.pointer(at).unwrap())),
        ["completed", "success", &head, "status", "failure", &head]
    );
    assert!(events.get(2).is_none());
}

#[test]
fn a_failed_read_is_logged_and_the_next_pull_request_is_still_read() {
    let scene = Scene::new();
    // A second pull request, which is there only while the relay is.
    let relay = Relay { alias: Some(("/pulls/2", "/pulls/1")), ..Relay::default() }
        .before(&scene.world.github);
    let api = Api::spawn(Api::command(&scene.world).env("GITHUB_API_URL", &relay.url));
    api.call("POST", "/api/v1/watches", &json!({"ref": "acme/app#2"})).is(200);
    let id = watch(&api);
    drop(api);

    let api = Api::start(&scene.world);
    let error = logged(&api, "poll.item_error", 2).remove(0);
    assert_eq!(error["pullRequest"], "acme/app#2");
    assert!(text(&error["reason"]).contains("404"));
    scene.report("test:failure");
    assert_eq!(told(&events(&api, id, 1)), ["ci.check_failed test 1"]);
}

#[test]
fn a_spent_quota_is_reported_and_waited_out() {
    let scene = Scene::new();
    let api = Api::start(&scene.world);
    watch(&api);
    scene.world.github.hub().faults.push(("pulls".into(), 429));
    let errors = logged(&api, "poll.item_error", 1);
    assert!(text(&errors[0]["reason"]).contains("rate limit"), "{errors:?}");

    let control = Scene::new();
    let clock = Api::start(&control.world);
    watch(&clock);
    control.wait_for_a_poll();
    control.wait_for_a_poll();
    let times: Vec<i64> = logged(&api, "poll.item_error", 1)
        .iter()
        .map(|error| error["at"].as_i64().unwrap())
        .collect();
    assert!(times.windows(2).all(|pair| pair[1] - pair[0] > 30_000), "{times:?}");
}

#[test]
fn nothing_is_read_while_polling_is_off_or_nobody_watches() {
    let [off, unwatched, control] = [Scene::unpolled(""), Scene::new(), Scene::new()];
    let apis = [&off, &unwatched, &control].map(|scene| Api::start(&scene.world));
    let ids = apis.each_ref().map(watch);
    apis[1].call("DELETE", &format!("/api/v1/watches/{}", ids[1]), &Value::Null).is(200);
    // The control's polls are the clock: a read that was under way ends, and then more come due.
    control.wait_for_a_poll();
    let before = [&off, &unwatched].map(|scene| scene.requests("/pulls/"));
    control.wait_for_a_poll();
    control.wait_for_a_poll();
    assert_eq!([&off, &unwatched].map(|scene| scene.requests("/pulls/")), before);
}
