//! `pr checks` and `pr status`, with no server.

use ci_heal_testkit::{PULL_REQUEST, Ran, Relay, Server, TOKEN, git};
use serde_json::{Value, json};

use crate::scene::{LOG, Scene, list, text};

fn checks(scene: &Scene, flags: &[&str]) -> Ran {
    scene.cli(&[&["pr", "checks", PULL_REQUEST], flags].concat()).exits(0)
}

fn failing_through(scene: &Scene, relay: &Server) -> Ran {
    let mut command = scene.command(&["pr", "checks", PULL_REQUEST, "--failing"]);
    Ran::from(command.env("GITHUB_API_URL", &relay.url).output().unwrap()).exits(0)
}

fn column(ran: &Ran, key: &str) -> Value {
    list(&ran.json["checks"]).iter().map(|entry| entry[key].clone()).collect()
}

/// One failed job, whose log is this many bytes of progress and then its failure.
fn with_long_log(bytes: usize) -> Scene {
    let (scene, line) =
        (Scene::new(), format!("2027-01-02T03:04:05.0000000Z {:.<170}\n", "working"));
    scene.report("test:failure");
    scene
        .world
        .github
        .amend_run(|run| run.jobs[0].log = Some((line.repeat(bytes / line.len()) + LOG).into()));
    scene
}

#[test]
fn every_check_run_and_status_is_listed_under_the_rollup_of_pr_status() {
    let scene = Scene::new();
    scene.report("test:failure lint:success docs build:cancelled");
    scene.world.github.hub().statuses = vec![("deploy".into(), "error".into())];
    let rollup = json!({"conclusion": "failure", "total": 5, "failing": ["test", "deploy"], "pending": ["docs"]});
    let head = scene.world.github.head();

    let ran = checks(&scene, &[])
        .has("/pullRequest", PULL_REQUEST)
        .has("/headSha", &*head)
        .has("/rollup", rollup.clone());
    assert_eq!(column(&ran, "name"), json!(["test", "lint", "docs", "build", "deploy"]));
    assert_eq!(
        column(&ran, "kind"),
        json!(["check-run", "check-run", "check-run", "check-run", "status"])
    );
    assert_eq!(
        column(&ran, "status"),
        json!(["completed", "completed", "queued", "completed", "completed"])
    );
    assert_eq!(
        column(&ran, "conclusion"),
        json!(["failure", "success", null, "cancelled", "failure"])
    );
    assert_eq!(column(&ran, "failing"), json!([true, false, false, false, true]));
    ran.mentions("/checks/0/url", "/job/")
        .mentions("/checks/0/logTail", "FAILED")
        .has("/checks/1/logTail", Value::Null);

    assert_eq!(
        column(&checks(&scene, &["--failing"]).has("/rollup", rollup.clone()), "name"),
        json!(["test", "deploy"])
    );
    let status = scene
        .cli(&["pr", "status", PULL_REQUEST])
        .exits(0)
        .has("/checks", rollup)
        .has("/headSha", head);
    status
        .has("/state", "open")
        .has("/merged", false)
        .has("/draft", false)
        .mentions("/url", "/acme/app/pull/1");
}

#[test]
fn the_tail_is_literal_and_clean_and_the_diagnosis_shows_the_error() {
    let scene = Scene::new();
    scene.report("test:failure");
    checks(&scene, &["--log-lines", "2"])
        .has("/checks/0/logTail", json!(["Post job cleanup.", "Cleaning up orphan processes"]))
        .has("/checks/0/diagnosis/failedTests", json!(["adds_prices"]))
        .has("/checks/0/diagnosis/exitCode", 101);
    assert!(!scene.world.github.hub().storage_saw_credentials);

    let before = scene.requests("/logs");
    checks(&scene, &["--log-lines", "0"])
        .has("/checks/0/logTail", Value::Null)
        .has("/checks/0/diagnosis", Value::Null);
    assert_eq!(scene.requests("/logs"), before);
    assert_eq!(list(&checks(&with_long_log(100_000), &[]).json["checks"][0]["logTail"]).len(), 80);
}

#[test]
fn a_tail_holds_no_secret_and_no_endless_line() {
    let (scene, secret) = (Scene::new(), format!("ghp_{}", "a1".repeat(18)));
    scene.report("test:failure");
    let log = format!("{}\n{}\nusing {secret}\n", "x".repeat(2 << 20), "y".repeat(10_000));
    scene.world.github.amend_run(|run| run.jobs[0].log = Some(log.into()));
    let ran = checks(&scene, &[])
        .mentions("/checks/0/logTail/0", "cut")
        .has("/checks/0/logTail/2", "using ***");
    assert_eq!(text(&ran.json["checks"][0]["logTail"][1]).chars().count(), 4096);
    assert!(!ran.stdout.contains(&secret));
}

#[test]
fn a_missing_log_is_an_error_of_its_entry_alone() {
    let scene = Scene::new();
    scene.report("old:failure new:failure");
    scene.world.github.amend_run(|run| run.jobs[0].log = None);
    checks(&scene, &[])
        .mentions("/checks/0/logError", "410")
        .mentions("/checks/1/logTail", "FAILED");
}

#[test]
fn another_apps_check_has_a_capped_summary_and_no_log() {
    let scene = Scene::new();
    scene.report("coverage:failure");
    let edit = |path: &str, answer: &mut Value| {
        if path.ends_with("/check-runs") {
            answer["check_runs"][0]["app"]["slug"] = "coverage".into();
            answer["check_runs"][0]["output"]["summary"] = "é".repeat(5000).into();
        }
    };
    let relay = Relay { edit: Some(edit), ..Relay::default() }.before(&scene.world.github);
    let ran = failing_through(&scene, &relay).has("/checks/0/logError", Value::Null);
    assert_eq!(text(&ran.json["checks"][0]["summary"]).chars().count(), 2000);
    assert_eq!(scene.requests("/logs"), 0);
}

#[test]
fn a_log_is_found_through_the_jobs_when_the_check_does_not_name_its_own_or_cannot_be_read() {
    let scene = Scene::new();
    scene.report("test:failure");
    let edit = |path: &str, answer: &mut Value| {
        if path.ends_with("/check-runs") {
            answer["check_runs"][0]["html_url"] = Value::Null;
            answer["check_runs"][0]["details_url"] = Value::Null;
        }
    };
    let relay = Relay { edit: Some(edit), ..Relay::default() }.before(&scene.world.github);
    failing_through(&scene, &relay).mentions("/checks/0/logTail", "FAILED");
    scene.world.github.hub().faults.push(("check-runs".into(), 403));
    checks(&scene, &[]).mentions("/checks/0/logTail", "FAILED");
}

#[test]
fn forty_failures_take_four_round_trips_and_five_logs() {
    let scene = Scene::new();
    scene.report(&(0..40).map(|leg| format!("leg{leg}:failure ")).collect::<String>());
    let waves = vec![1, 3, 5, 5];
    let relay = Relay { waves: waves.clone(), ..Relay::default() }.before(&scene.world.github);
    let ran = failing_through(&scene, &relay);
    assert_eq!(scene.requests(""), waves.iter().sum::<usize>());
    let entries = list(&ran.json["checks"]);
    let count = |holds: fn(&Value) -> bool| entries.iter().filter(|entry| holds(entry)).count();
    assert_eq!(count(|entry| entry["logTail"].is_array() && entry["diagnosis"].is_object()), 5);
    assert_eq!(count(|entry| entry["logSkipped"] == true && entry["diagnosis"].is_null()), 35);
}

#[test]
fn the_one_failure_among_120_checks_is_found() {
    let scene = Scene::new();
    scene.report(
        &((0..119).map(|leg| format!("leg{leg}:success ")).collect::<String>() + "last:failure"),
    );
    assert_eq!(
        column(&checks(&scene, &["--failing"]).has("/rollup/total", 120), "name"),
        json!(["last"])
    );
}

#[cfg(target_os = "linux")]
#[test]
fn of_a_100_mb_log_only_the_end_is_read_in_little_memory() {
    use std::io::Read;

    // The answer is larger than a pipe, so the process is still there to be measured when it has begun to print.
    let measure = |scene: &Scene| {
        let mut command =
            scene.command(&["pr", "checks", PULL_REQUEST, "--failing", "--log-lines", "1000"]);
        let mut process = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
        let mut first = [0];
        process.stdout.as_mut().unwrap().read_exact(&mut first).unwrap();
        let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
        let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
        let mut output = process.wait_with_output().unwrap();
        output.stdout.insert(0, first[0]);
        (Ran::from(output).exits(0), peak.parse::<u64>().unwrap() / 1024)
    };
    let (_, usual) = measure(&with_long_log(300_000));
    let scene = with_long_log(100_000_000);
    let (ran, peak) = measure(&scene);
    ran.mentions("/checks/0/logTail/0", "cut to its last 32 MiB")
        .has("/checks/0/logTail/1000", "Cleaning up orphan processes")
        .has("/checks/0/diagnosis/failedTests", json!(["adds_prices"]));
    assert_eq!(scene.requests("206 storage"), 1);
    println!("peak memory: {peak} MiB with 100 MB of log, {usual} MiB with 0.3 MB");
    // An unoptimised program's own code fills most of the bound.
    assert!(
        peak < if cfg!(debug_assertions) { usual + 16 } else { 32 },
        "{peak} MiB, usually {usual}"
    );
}

#[test]
fn storage_that_serves_no_ranges_still_gives_the_end() {
    let scene = with_long_log(34 << 20);
    let relay = Relay { drops_ranges: true, ..Relay::default() }.before(&scene.world.github);
    failing_through(&scene, &relay)
        .mentions("/checks/0/logTail/0", "cut")
        .has("/checks/0/logTail/80", "Cleaning up orphan processes");
    assert_eq!(scene.requests("206 storage"), 0);
}

#[test]
fn every_way_to_name_a_pull_request_is_understood() {
    let scene = Scene::new();
    let (site, app) = (scene.world.github.url(), scene.world.path("app"));
    let (url, hosted) = (
        format!("{site}/acme/app/pull/1"),
        format!("github:{}/acme/app#1", &site["http://".len()..]),
    );
    let names: [&[&str]; 6] = [
        &["github:acme/app#1"],
        &[&hosted],
        &[&url],
        &["1", "--work-item", "github:acme/app#99"],
        &["#1", "--repo", "acme/app"],
        &["feature", "--repo", "acme/app"],
    ];
    for name in names {
        scene.cli(&[&["pr", "checks"], name].concat()).exits(0).has("/pullRequest", PULL_REQUEST);
    }
    git(
        &app,
        &[
            "clone",
            "--quiet",
            "--branch",
            "feature",
            scene.world.path("github/acme/app.git").to_str().unwrap(),
            ".",
        ],
    );
    git(&app, &["remote", "set-url", "origin", &format!("{site}/acme/app.git")]);
    scene
        .cli(&["pr", "status"])
        .exits(0)
        .has("/pullRequest", PULL_REQUEST)
        .has("/checks/conclusion", "none");
}

#[test]
fn a_malformed_name_or_another_host_makes_no_request() {
    let scene = Scene::new();
    for name in [
        "acme/app#x",
        "acme/../x#1",
        "https://github.invalid/acme/app/pull/1",
        "github:github.invalid/acme/app#1",
        "1",
    ] {
        scene.cli(&["pr", "checks", name]).exits(2);
    }
    scene.cli(&["pr", "checks", "not a branch", "--repo", "acme/app"]).exits(2);
    assert_eq!(scene.requests(""), 0);
}

#[test]
fn a_refusal_gives_githubs_message_and_status_and_never_the_token() {
    let scene = Scene::new();
    scene.cli(&["pr", "checks", "acme/app#7"]).exits(1).complains("404").complains("Not Found");
    scene.world.github.hub().faults.push(("commits".into(), 403));
    let ran = scene
        .cli(&["pr", "checks", PULL_REQUEST])
        .exits(1)
        .complains("403")
        .complains("not accessible");
    assert!(!ran.stderr.contains(TOKEN) && ran.stdout.is_empty());
}
