//! One operation through the CLI, REST and a manager.

use std::process::Command;

use ci_heal_testkit::{API_TOKEN, Api, PULL_REQUEST, Project, Ran};
use serde_json::{Value, json};

use crate::scene::{CHECKS, Scene, events, list, text, told};

fn without_github(mut command: Command) -> Ran {
    command.env_remove("GITHUB_TOKEN").env("PATH", "").output().unwrap().into()
}

/// Leaves a task that has ended in the scene's store.
pub(crate) fn run_a_task(scene: &Scene) {
    scene.world.folder(&Project::default().running(&["echo 'error: it broke'; exit 1"]));
    scene.cli(&["run", "--local", "--json"]).ends("no_fix");
}

#[test]
fn the_cli_goes_through_a_running_server_and_needs_no_github_token() {
    let scene = Scene::new();
    scene.report("test:failure");
    let [checks, status] = ["checks", "status"].map(|verb| ["pr", verb, PULL_REQUEST]);
    let alone = [checks, status].map(|call| scene.cli(&call).exits(0).json);
    assert!(!scene.world.path("data/server").exists(), "the CLI started a server");

    let api = Api::start(&scene.world);
    assert_eq!(
        [checks, status].map(|call| without_github(scene.command(&call)).exits(0).json),
        alone
    );
    assert_eq!(api.get(CHECKS).is(200), alone[0]);
    assert_eq!(
        api.get("/api/v1/pull-requests/status?ref=1&workItem=github:acme/app%2399").is(200),
        alone[1]
    );
    without_github(scene.command(&["pr", "checks", "acme/app#7"])).exits(1).complains("404");
    without_github(scene.command(&["pr", "checks", "acme/app#x"])).exits(2);

    drop(api);
    without_github(scene.command(&checks)).exits(2).complains("no GitHub token");
    assert_eq!(scene.cli(&checks).exits(0).json, alone[0]);
}

#[test]
fn a_named_server_takes_its_token_and_only_reads_of_github_go_on_without_it() {
    let (there, here) = (Scene::new(), Scene::new());
    there.report("test:failure");
    run_a_task(&there);
    let api = Api::start(&there.world);
    let call = |url: &str, token: &str, arguments: &[&str]| {
        Ran::from(
            here.command(arguments)
                .env("CI_HEAL_SERVER", url)
                .env("CI_HEAL_API_TOKEN", token)
                .output()
                .unwrap(),
        )
    };
    let status = ["pr", "status", PULL_REQUEST];
    call(&api.url, API_TOKEN, &status).exits(0).has("/checks/conclusion", "failure");
    call(&api.url, API_TOKEN, &["tasks", "list", "--json"])
        .exits(0)
        .has("/tasks/0/outcome", "no_fix");
    assert!(
        call(&api.url, API_TOKEN, &["tasks", "show", "1"]).exits(0).stdout.contains("it broke")
    );
    call(&api.url, "wrong", &status).exits(1).complains("API token");
    call(&api.url, "", &status).exits(2).complains("CI_HEAL_API_TOKEN");
    call("nonsense", API_TOKEN, &status).exits(2).complains("CI_HEAL_SERVER");

    let deaf = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", deaf.local_addr().unwrap());
    std::thread::spawn(move || deaf.incoming().for_each(drop));
    call(&url, API_TOKEN, &status)
        .exits(0)
        .has("/checks/conclusion", "none")
        .complains("does not answer");
    call(&url, API_TOKEN, &["tasks", "list"]).exits(1).complains("does not answer");
}

#[test]
fn tasks_are_paged_shown_and_refused_over_rest() {
    let scene = Scene::new();
    (0..2).for_each(|_| run_a_task(&scene));
    let shown = scene.cli(&["tasks", "show", "1", "--json"]).exits(0).json;
    let api = Api::start(&scene.world);
    assert_eq!(api.get("/api/v1/tasks/1").is(200), shown);
    let first = api.get("/api/v1/tasks?limit=1").is(200);
    assert_eq!((&first["tasks"][0]["task"], &first["next"]), (&json!(2), &json!(2)));
    let last = api.get("/api/v1/tasks?limit=1&before=2").is(200);
    assert_eq!((&last["tasks"][0]["task"], &last["next"]), (&json!(1), &Value::Null));

    api.get("/api/v1/tasks/3").is(404);
    api.get("/api/v1/tasks/one").is(400);
    api.call("POST", "/api/v1/tasks/1/approve", &json!({"apply": true})).is(409);
    api.call("POST", "/api/v1/tasks/3/retry", &Value::Null).is(404);
    assert!(
        list(&api.get("/api/v1/events").is(200)["events"]).iter().any(|event| event["task"] == 1)
    );
}

#[test]
fn a_task_is_cancelled_and_retried_through_the_server() {
    let scene = Scene::new();
    scene.report("test");
    scene.cli(&["run", PULL_REQUEST, "--no-wait", "--json"]).ends("pending");
    let _api = Api::start(&scene.world);
    without_github(scene.command(&["tasks", "cancel", "1", "--json"]))
        .exits(0)
        .has("/outcome", "cancelled");
    without_github(scene.command(&["tasks", "retry", "1", "--json"]))
        .exits(0)
        .has("/outcome", Value::Null);
}

#[test]
fn a_manager_runs_each_operation_on_the_member_that_it_targets() {
    let member = Scene::new();
    member.report("test:failure");
    let eu = Api::start(&member.world);
    let table = |name: &str, variable: &str| {
        format!("[[member]]\nname = \"{name}\"\nurl = \"{}\"\ntoken_env = \"{variable}\"\n", eu.url)
    };
    let scene = Scene::with_config(&(table("eu", "EU_TOKEN") + &table("stale", "STALE_TOKEN")));
    Ran::from(Api::command(&scene.world).output().unwrap()).exits(2).complains("EU_TOKEN");
    let manager =
        Api::spawn(Api::command(&scene.world).env("EU_TOKEN", API_TOKEN).env("STALE_TOKEN", "old"));

    let instance = manager.get("/api/v1/instance").is(200);
    assert_eq!(
        (text(&instance["role"]), text(&instance["members"][0]["name"])),
        ("manager".into(), "eu".into())
    );
    let path = format!("{CHECKS}&failing=true&logLines=3");
    assert_eq!(manager.get(&format!("{path}&instance=eu")).is(200), eu.get(&path).is(200));
    scene
        .cli(&["pr", "status", PULL_REQUEST, "--instance", "eu"])
        .exits(0)
        .has("/checks/failing/0", "test");
    let event = scene.cli(&["pr", "watch", PULL_REQUEST, "--instance", "eu"]).exits(0).json;
    assert_eq!(told(&events(&eu, event["watch"].as_i64().unwrap(), 1)), ["ci.check_failed test 1"]);
    assert_eq!(scene.requests(""), 0);

    assert_eq!(manager.get(CHECKS).is(200)["rollup"]["total"], 0);
    assert!(
        text(&manager.get(&format!("{CHECKS}&instance=mars")).is(404)["message"]).contains("eu")
    );
    assert!(
        text(&manager.get(&format!("{CHECKS}&instance=stale")).is(502)["message"])
            .contains("token")
    );
    manager.get("/api/v1/pull-requests/checks?ref=acme/app%237&instance=eu").is(404);
}
