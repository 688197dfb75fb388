//! The ways to be known to GitHub, its limits, and repositories that were renamed.

use ci_heal_testkit::{PULL_REQUEST, Reply, World, eventually};

use crate::{Worker, bare_world, cli, green, once, only_comment, red, states, work_until, world};

const HEALED: &str = "healed checks_pass";

fn as_app(world: World) -> World {
    let (key, path) = (world.github.install_app(), world.path("app.pem"));
    std::fs::write(&path, format!("\u{feff}{}", key.replace('\n', "\r\n"))).unwrap();
    world
        .with_env("GITHUB_TOKEN", "")
        .with_config(&format!("[github]\napp_id = 1\nprivate_key_file = {path:?}"))
}

#[test]
fn an_apps_token_is_renewed_in_the_middle_of_a_repair() {
    let world = as_app(world("").with_model());
    world.github.open(&green(), &green().with("src/new", "broken\n"));
    let github = world.github.clone();
    world
        .model
        .will([Reply::edit("src/new", "broken", "whole")
            .after(move || github.hub().app_tokens.clear())]);
    let ran = once(&world).exits(0);
    assert!(
        states(&world) == [HEALED] && only_comment(&world).contains("Resolved"),
        "{}",
        ran.stderr
    );
    assert!(!ran.stderr.contains("ghs_") && world.files_holding("data", "ghs_").is_empty());
    cli(&world, &["doctor"]).exits(0);
    std::fs::write(world.path("app.pem"), "not a key").unwrap();
    once(&world).exits(2).complains("private_key_file");
}

#[test]
fn a_personal_token_that_expires_leaves_the_verified_patch_in_hand() {
    let world = world("").with_model();
    world.github.open(&green(), &green().with("src/new", "broken\n"));
    let github = world.github.clone();
    world.model.will([Reply::edit("src/new", "broken", "whole")
        .after(move || github.hub().faults.push((String::new(), 401)))]);
    cli(&world, &["run", PULL_REQUEST])
        .ends("publish_refused")
        .has("/reason", "token_rejected")
        .mentions("/patch", "+whole");
}

#[test]
fn a_fine_grained_token_heals_and_the_doctor_names_what_is_missing() {
    let world = world("");
    world.github.open(&green(), &red());
    world.github.hub().faults.push(("check-runs".to_owned(), 403));
    work_until(&world, &[HEALED]);
    cli(&world, &["doctor"]).exits(0).mentions("/checks", "Checks: read");
    world.github.hub().faults.push(("actions".to_owned(), 403));
    world.github.meddle(|_, request| request.ends_with("info/refs").then_some(403));
    cli(&world, &["doctor"])
        .exits(1)
        .mentions("/checks", "Actions: read")
        .mentions("/checks", "Contents: write");
}

#[test]
fn a_workflows_token_finds_its_comment_and_is_warned_of() {
    let world = world("");
    world.github.open(&green(), &red());
    world.github.hub().is_workflow_token = true;
    work_until(&world, &[HEALED]);
    assert!(only_comment(&world).contains("Resolved"));
    cli(&world, &["doctor"]).mentions("/checks", "starts no CI");
}

#[test]
fn a_renamed_repository_is_followed_and_its_settings_hold() {
    let world = bare_world().with_config("[[repository]]\nname = \"former/name\"\nmerge = true");
    world.github.hub().former_name = Some("former/name".to_owned());
    world.github.push("main", &red());
    work_until(&world, &[HEALED]);
    assert!(
        world
            .github
            .hub()
            .requests
            .iter()
            .filter(|request| request.contains("former/name"))
            .count()
            <= 4
    );
}

#[test]
fn either_kind_of_rate_limit_silences_the_worker_until_it_is_over() {
    let far = (jiff::Timestamp::now().as_second() + 3000).to_string();
    let secondary = "You have exceeded a secondary rate limit.";
    for (status, message, headers) in [
        (
            403,
            "API rate limit exceeded",
            vec![("x-ratelimit-remaining", "0".to_owned()), ("x-ratelimit-reset", far)],
        ),
        (429, secondary, vec![("retry-after", "3000".to_owned())]),
        (403, secondary, vec![]),
    ] {
        let tables =
            (0..20).map(|number| format!("[[repository]]\nname = \"acme/app-{number}\"\n"));
        let world = bare_world().with_config(&tables.collect::<String>());
        world.github.hub().rate_limit = Some((status, message.to_owned(), headers));
        once(&world).exits(1).complains("rate limit");
        // Only the polls that had set out together have asked.
        assert!(world.github.hub().requests.len() <= 8);
        cli(&world, &["doctor"]).mentions("/checks", "acme/app-19 is in an unknown state");
    }
    let world = world("");
    world.github.open(&green(), &red());
    world.github.hub().rate_limit =
        Some((429, secondary.to_owned(), vec![("retry-after", "1".to_owned())]));
    let worker = Worker::start(world.command(&[]));
    eventually("it has met the limit", || worker.log().contains("rate limit"));
    world.github.hub().rate_limit = None;
    eventually("it is healed", || states(&world) == [HEALED]);
}
