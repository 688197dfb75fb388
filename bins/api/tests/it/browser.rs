//! The dashboard in a real Chromium.

use ci_heal_testkit::{Api, Ci, Project, Reply};
use serde_json::json;

use crate::chromium::Chromium;
use crate::dashboard::{break_a_pull_request, ends, looked_after, with_worker};
use crate::scene::{LOG, Scene, events, watch};

/// Markup that breaks out of text, an attribute, a title or a text area. It is a valid name for a branch or a job.
fn hostile(field: &str) -> String {
    format!("{field}\"'></title></textarea><img/data-planted/src=x/onerror=document.title=1>")
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn a_task_is_followed_from_red_through_approval_to_healed_without_losing_the_readers_place() {
    let world = looked_after("publish = \"suggest\"");
    world.github.push("main", &Project::words());
    let api = Api::start(&world);
    let browser = Chromium::signed_in(&api);
    browser.sees("#welcome", "No tasks yet");
    assert_eq!(browser.evaluate("[location.search, document.cookie]"), json!(["", ""]));

    let head = break_a_pull_request(&world);
    let _worker = with_worker(&world);
    browser.sees("#for-a-person", "Needs approval");
    browser.click("#task-1 a");
    browser.sees("#cause-1 mark", "src/new:1:wrong");
    browser.sees("#candidates .added", "+right");
    assert_eq!(world.github.head(), head);

    world.github.hub().ci = Ci::Queues;
    browser.click("button[value=approve]");
    browser.sees("#state", "Waiting for CI");
    browser.click("#candidate-1 summary");
    browser.fill("#add-note textarea", "half a thought");
    let place = "[document.activeElement.value, document.querySelector('#candidate-1').open, scrollY > 0, window.isSamePage]";
    browser.evaluate("window.isSamePage = true");
    world.github.hub().ci = Ci::Runs;
    browser.sees("#state", "Healed");
    browser.sees("#timeline", "Observe");
    assert_eq!(browser.evaluate(place), json!(["half a thought", false, true, true]));
    assert_ne!(world.github.head(), head);
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn a_log_is_pasted_noted_and_resolved_and_an_upload_of_the_same_finds_it() {
    let scene = Scene::new();
    let api = Api::start(&scene.world);
    let browser = Chromium::signed_in(&api);
    browser.visit("/import");
    browser.evaluate(&format!("document.querySelector('textarea').value = {}", json!(LOG)));
    browser.click("#import button");
    browser.sees("#cause-1 mark", "adds_prices");
    browser.fill("#add-note textarea", "only on Mondays");
    browser.click("#add-note button");
    browser.sees("#note-1", "only on Mondays");
    browser.fill("#resolve textarea", "run 7 is green");
    browser.click("#resolve button");
    browser.sees("#evidence", "run 7 is green");
    assert_eq!(api.get("/api/v1/tasks/1").is(200)["outcome"], "resolved_manually");

    let log = scene.world.path("nightly.log");
    std::fs::write(&log, LOG).unwrap();
    browser.visit("/import");
    browser.fill("input[type=file]", log.to_str().unwrap());
    browser.click("#import button");
    browser.sees("h1", "nightly.log");
    browser.sees("#earlier", "Resolved manually");
    browser.click(".top button");
    browser.sees("h1", "Sign in");
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn markup_in_every_untrusted_field_stays_text() {
    let [branch, job, step, log, model, patch, path, name, test, note, evidence, search, check] = [
        "branch", "job", "step", "log", "model", "patch", "path", "name", "test", "note",
        "evidence", "search", "check",
    ]
    .map(hostile);
    let world = looked_after("publish = \"suggest\"").with_model();
    let jobs = format!(
        "  test:\n    name: {}\n    runs-on: ubuntu-latest\n    steps:\n      - uses: actions/checkout@v6\n      - name: {}\n        run: '! grep -rn broken src'\n",
        json!(job),
        json!(step)
    );
    let green = Project::default().with("src/old", "right\n").with_jobs(&jobs);
    world.github.open(&green, &green.clone().with("src/new", format!("broken {log}\n")));
    world.github.amend_run(|run| run.jobs[0].name.clone_from(&job));
    let answer = |path: &str| {
        Reply::answer(
            json!({"explanation": model, "edits": [{"path": path, "oldText": "broken", "newText": patch}]}),
        )
    };
    world.model.will([answer(&path), answer("src/new")]);
    let api = with_worker(&world);
    ends(&api, "needs_approval");
    // The fake has no CI for a branch other than main, so the task is moved to one.
    let target = json!({"branch": {"repository": "acme/app", "branch": branch}}).to_string();
    let sql = "UPDATE tasks SET checkpoint = json_set(checkpoint, '$.target', json(?1)), headline = json_set(headline, '$.subject', ?2)";
    let store = rusqlite::Connection::open(world.path("data/store.sqlite")).unwrap();
    store.busy_timeout(std::time::Duration::from_secs(120)).unwrap();
    store.execute(sql, [&target, &branch]).unwrap();
    let diagnosis = json!({"category": "test", "failedTests": [test], "locations": [], "signature": name, "excerpt": []});
    api.call("POST", "/api/v1/tasks/import", &json!({"name": name, "diagnosis": diagnosis}))
        .is(200);
    api.call("POST", "/api/v1/tasks/2/note", &json!({"text": note})).is(200);
    api.call("POST", "/api/v1/tasks/2/resolve", &json!({"evidence": evidence})).is(200);

    let browser = Chromium::signed_in(&api);
    let stays_text = |address: &str, fields: &[&String]| {
        browser.visit(address);
        fields.iter().for_each(|field| browser.sees("main", field));
        let planted = "[document.querySelectorAll('[data-planted]').length, document.title.endsWith('ci-heal')]";
        assert_eq!(browser.evaluate(planted), json!([0, true]), "{address}");
    };
    stays_text("/", &[&branch, &job]);
    stays_text("/tasks", &[&branch, &job, &name, &test]);
    stays_text(
        "/tasks/1",
        &[&branch, &job, &step, &log, &model, &patch, &path.replace('"', "\\\"")],
    );
    stays_text("/tasks/2", &[&name, &test, &note, &evidence]);
    let encoded: String = url::form_urlencoded::byte_serialize(search.as_bytes()).collect();
    stays_text(&format!("/tasks?stage={encoded}"), &[&search]);
    stays_text(&format!("/tasks?q={encoded}&repository={encoded}&signature={encoded}"), &[&search]);
    // Were markup to get through, the policy would still keep it from running.
    let inline = "(document.body.append(Object.assign(document.createElement('script'), {text: 'window.hasRun = 1'})), window.hasRun)";
    assert_eq!(browser.evaluate(inline), json!(null));
    drop(browser);

    let scene = Scene::unpolled("");
    let api = Api::start(&scene.world);
    let id = watch(&api);
    scene.announce(&api, &format!("{check}:failure"));
    events(&api, id, 1);
    let browser = Chromium::signed_in(&api);
    browser.visit("/watches");
    browser.sees("main", &check);
    assert_eq!(browser.evaluate("document.querySelector('[data-planted]')"), json!(null));
}
