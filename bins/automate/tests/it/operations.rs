//! Running it for real: logs, the call for a person, backups and retention.

use std::time::{Duration, SystemTime};

use ci_heal_testkit::{Ran, Server};
use serde_json::Value;

use crate::{cli, green, once, red, work_until, work_until_told, world};

const HEALED: &str = "healed checks_pass";

#[test]
fn each_log_line_can_be_json_and_names_its_task() {
    let world = world("").with_env("CI_HEAL_LOG_FORMAT", "json");
    world.github.open(&green(), &red());
    let Ran { stderr, .. } = once(&world).exits(0);
    let lines: Vec<Value> =
        stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        lines.iter().any(|line| line["outcome"] == "healed" && line["span"]["task"] == 1),
        "{stderr}"
    );
}

#[test]
fn a_person_is_called_once_and_only_when_needed() {
    let (chat, posts) = Server::of_posts();
    let world = world("").with_env("CI_HEAL_NOTIFY_URL", &format!("{}/secret-path", chat.url));
    world.github.open(&green(), &red());
    work_until(&world, &[HEALED]);
    assert!(posts.lock().unwrap().is_empty());

    world.github.hub().pull.is_fork = true;
    world.github.push("feature", &green().with("src/new", "broken <!channel>\n"));
    work_until(&world, &[HEALED, "unsupported fork"]);
    world.github.push("main", &red());
    work_until_told(&world, 3, "a person to merge");
    world.github.push("main", &red().with("NOTES", ""));
    once(&world).exits(0);
    let texts: Vec<String> = posts
        .lock()
        .unwrap()
        .iter()
        .map(|post| post["text"].as_str().unwrap().to_owned())
        .collect();
    assert!(
        texts.len() == 2
            && texts[0].contains("&lt;!channel&gt;")
            && texts[1].ends_with("/acme/app/pull/2"),
        "{texts:#?}"
    );
    assert!(world.files_holding("data", "secret-path").is_empty());
    once(&world.with_env("CI_HEAL_NOTIFY_URL", "ftp://chat")).exits(2).complains("https");
}

#[test]
fn a_backup_is_restored_by_putting_it_in_place() {
    let world = world("publish = \"suggest\"");
    world.github.open(&green(), &red());
    work_until(&world, &["needs_approval suggest"]);
    cli(&world, &["store", "copy", "--from", "../ci-heal.toml", "--to", "postgres://localhost"])
        .exits(2)
        .complains("not a store");
    cli(&world, &["store", "backup", "saved"]).exits(0);
    cli(&world, &["store", "backup", "saved"]).exits(2).complains("replaces nothing");
    std::fs::remove_dir_all(world.path("data"))
        .and_then(|()| std::fs::create_dir(world.path("data")))
        .unwrap();
    std::fs::rename(world.path("app/saved"), world.path("data/store.sqlite")).unwrap();
    cli(&world, &["tasks", "approve", "1"]).exits(0);
    work_until(&world, &[HEALED]);
}

#[test]
fn retention_takes_what_is_old_and_nothing_of_an_open_task() {
    let world = world("");
    world.github.push("main", &red());
    work_until_told(&world, 1, "a person to merge");
    let grow_old = || {
        let store = rusqlite::Connection::open(world.path("data/store.sqlite")).unwrap();
        store.execute_batch("UPDATE tasks SET updated_at = updated_at - 91 * 86400000").unwrap();
        for mirror in world.path("data/mirrors").read_dir().unwrap() {
            let stamp = std::fs::File::open(mirror.unwrap().path().join("used")).unwrap();
            stamp.set_modified(SystemTime::now() - Duration::from_secs(31 * 86400)).unwrap();
        }
    };
    grow_old();
    cli(&world, &["store", "prune"]).exits(0).has("/tasks", 0).has("/mirrors", 0);
    cli(&world, &["tasks", "cancel", "1"]).exits(0);
    cli(&world, &["store", "prune"]).has("/tasks", 0).has("/mirrors", 1);
    grow_old();
    once(&world).exits(0);
    cli(&world, &["tasks", "show", "1"]).exits(1).complains("no task 1");
}

#[test]
#[ignore = "needs jq"]
fn the_actions_script_heals_and_writes_a_summary_and_takes_its_inputs_as_data() {
    let world = world("");
    world.github.open(&green(), &red());
    let act = |pull_request: &str| -> Ran {
        let usual = world.command(&[]);
        let binaries = std::path::Path::new(usual.get_program()).parent().unwrap().display();
        let mut script = std::process::Command::new(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../../deploy/action.sh"
        ));
        script.env_clear().envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
        script
            .env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap()))
            .current_dir(world.path("app"));
        script.envs(
            [
                ("RUNNER_TEMP", "temp"),
                ("GITHUB_OUTPUT", "output"),
                ("GITHUB_STEP_SUMMARY", "summary"),
            ]
            .map(|(name, path)| (name, world.path(path))),
        );
        script.envs([
            ("INPUT_REPOSITORY", "acme/app"),
            ("INPUT_PULL_REQUEST", pull_request),
            ("INPUT_CONFIG", ""),
            ("INPUT_SANDBOX", "trusted-local"),
        ]);
        script.arg("heal").output().unwrap().into()
    };
    let file = |name: &str| std::fs::read_to_string(world.path(name)).unwrap();
    act("1; touch owned").exits(2).complains("a number");
    act("1").exits(0);
    assert!(
        file("output") == "outcome=healed\n"
            && file("summary").contains("\n    acme/app#1: healed\n")
    );
    world.github.push("main", &green().with("src/other", "wrong\n"));
    act("").exits(0);
    assert!(
        file("summary").contains("a person to merge acme/app#2")
            && !world.path("app/owned").exists()
    );
}
