//! The worker inside the server.

use ci_heal_testkit::{Api, Ci, Project, World, wait_for};
use serde_json::Value;

use crate::scene::{Scene, events, list, told, watch};

const REPOSITORY: &str = "[[repository]]\nname = \"acme/app\"";

fn with_worker(world: &World) -> Api {
    Api::spawn(world.command(&["--listen", "127.0.0.1:0"]).envs(Api::secrets()))
}

fn tasks(api: &Api) -> Vec<Value> {
    list(&api.get("/api/v1/tasks").is(200)["tasks"])
}

#[test]
fn with_polling_off_a_delivery_alone_starts_a_task() {
    let scene = Scene::unpolled(REPOSITORY);
    let api = with_worker(&scene.world);
    wait_for("the worker to enrol", || {
        scene.in_store(async |store| store.repository_health(1).await.unwrap().pop())
    });
    scene.push();
    scene.announce(&api, "test:failure");
    assert_eq!(wait_for("a task", || tasks(&api).pop())["pullRequest"], "acme/app#1");
}

#[test]
fn the_healer_leaves_a_watched_pull_request_alone_until_the_watch_ends() {
    let scene = Scene::with_config(REPOSITORY);
    let github = &scene.world.github;
    github.hub().ci = Ci::Runs;
    let workflow = ["cargo fmt --check"];
    github.push("main", &Project::rust().running(&workflow));
    github.git(&["branch", "--force", "feature", "main"]);
    let head = github.push("feature", &Project::misformatted().running(&workflow));
    let id = watch(&Api::start(&scene.world));

    let api = with_worker(&scene.world);
    assert_eq!(told(&events(&api, id, 1)), ["ci.check_failed test 1"]);
    let polled_at =
        || scene.in_store(async |store| store.repository_health(1).await.unwrap().pop()?.polled_at);
    let first = wait_for("the worker's first look", polled_at);
    wait_for("its second", || polled_at().filter(|at| *at > first));
    assert_eq!((tasks(&api), github.head()), (Vec::new(), head));

    api.call("DELETE", &format!("/api/v1/watches/{id}"), &Value::Null).is(200);
    assert_eq!(
        wait_for("an outcome", || tasks(&api).pop().filter(|task| !task["outcome"].is_null()))["outcome"],
        "healed"
    );
}
