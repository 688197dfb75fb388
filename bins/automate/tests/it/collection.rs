//! What the collector notices, and what that costs.

use ci_heal_testkit::{Ci, JobResult, World, eventually};
use jiff::{SignedDuration, Timestamp};

use crate::{bare_world, green, once, only_comment, red, states, tasks, work_until, world};

const HEALED: &str = "healed checks_pass";

#[test]
fn a_failure_from_before_the_look_back_is_left_until_it_runs_again() {
    let world = world("");
    let head = world.github.open(&green(), &red());
    world
        .github
        .amend_run(|run| run.updated_at = Some(Timestamp::now() - SignedDuration::from_hours(25)));
    world.github.bury_runs();
    once(&world).exits(0);
    assert!(tasks(&world).is_empty());
    world.github.rerun(&head, |_| {});
    work_until(&world, &[HEALED]);
}

#[test]
fn after_downtime_only_the_newest_commit_is_worked_on() {
    let world = world("");
    world.github.open(&green(), &green().with("src/new", "fine\n"));
    once(&world).exits(0);
    world.github.push("feature", &red().with("NOTES", "first"));
    world.github.amend_run(|_| {});
    let newest = world.github.push("feature", &red());
    world.github.bury_runs();
    work_until(&world, &[HEALED]);
    assert_eq!(tasks(&world)[0]["head"], newest);
}

#[test]
fn cancelled_jobs_start_nothing() {
    let world = world("");
    world.github.open(&green(), &red());
    world.github.amend_run(|run| run.jobs[0].conclusion = Some("cancelled".to_owned()));
    once(&world).exits(0);
    assert!(tasks(&world).is_empty());
}

#[test]
fn a_job_that_passes_in_a_later_attempt_is_flaky_and_its_report_is_resolved() {
    let world = world("");
    let steps = ["test ! -e src/new || test -z \"$ON_FAKE_CI\""];
    let head = world.github.open(&green().running(&steps), &red().running(&steps));
    work_until(&world, &["not_reproduced not_reproduced"]);
    world.github.rerun(&head, |job| job.conclusion = Some("success".to_owned()));
    work_until(&world, &["flaky passed_on_rerun"]);
    assert!(only_comment(&world).contains("Resolved"));
    std::fs::remove_dir_all(world.path("data")).unwrap();
    work_until(&world, &["flaky passed_on_rerun"]);
    assert!(
        world.github.head() == head
            && !world.github.hub().requests.iter().any(|request| request.contains("rerun"))
    );
}

#[test]
fn siblings_get_a_moment_but_the_slowest_is_not_waited_for() {
    let world = world("");
    world.github.open(&green(), &red());
    world.github.amend_run(|run| {
        // GitHub's clock may be ahead of ours.
        run.jobs[0].completed_at = Some(Timestamp::now() + SignedDuration::from_hours(1));
        run.jobs.push(JobResult { id: 1, name: "slow".to_owned(), ..JobResult::default() });
    });
    let mut command = world.command(&["--once", "--config", "patient.toml"]);
    let usual = std::fs::read_to_string(world.path("ci-heal.toml")).unwrap();
    std::fs::write(world.path("app/patient.toml"), usual.replace("\"1s\"", "\"30s\"")).unwrap();
    assert!(command.output().unwrap().status.success());
    assert_eq!(tasks(&world)[0]["message"], "Waiting for the other jobs, briefly.");
    eventually("it is healed", || once(&world).code == Some(0) && states(&world) == [HEALED]);
}

#[test]
fn a_job_that_fails_while_its_run_goes_on_is_noticed() {
    let world = world("");
    world.github.open(&green(), &red());
    world.github.amend_run(|run| {
        run.jobs[0].conclusion = None;
        run.jobs.push(JobResult { id: 1, name: "slow".to_owned(), ..JobResult::default() });
    });
    once(&world).exits(0);
    assert!(tasks(&world).is_empty());
    world.github.amend_run(|run| run.jobs[0].conclusion = Some("failure".to_owned()));
    world.github.hub().ci = Ci::Queues;
    work_until(&world, &["observe"]);
}

fn take_requests(world: &World) -> Vec<String> {
    std::mem::take(&mut world.github.hub().requests)
}

#[test]
fn an_idle_round_is_two_free_requests_a_repository_even_after_a_restart() {
    let world = bare_world().with_idle_fleet();
    once(&world).exits(0);
    take_requests(&world);
    once(&world).exits(0);
    let requests = take_requests(&world);
    assert!(
        requests.len() == 200 && requests.iter().all(|request| request.starts_with("304")),
        "{requests:#?}"
    );
}
