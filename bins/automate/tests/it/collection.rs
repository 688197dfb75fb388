//! What the collector notices, and what that costs.

use std::time::Duration;

use ci_heal_testkit::{Ci, JobResult, Pull, RunResult, World, eventually};
use jiff::{SignedDuration, Timestamp};

use crate::{Worker, bare_world, green, once, only_comment, red, states, tasks, work_until, world};

const HEALED: &str = "healed checks_pass";

/// Pushes the runs that there are off the first page of the list.
fn bury_runs(world: &World) {
    let run = |number: u64| RunResult {
        id: u64::from(u32::MAX) * 100 + number,
        path: ".github/workflows/ci.yml".to_owned(),
        ..RunResult::default()
    };
    world.github.hub().runs.insert("0".repeat(40), (0..101).map(run).collect());
}

#[test]
fn a_failure_from_before_the_look_back_is_left_until_it_runs_again() {
    let world = world("");
    let head = world.github.open(&green(), &red());
    world
        .github
        .amend_run(|run| run.updated_at = Some(Timestamp::now() - SignedDuration::from_hours(25)));
    bury_runs(&world);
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
    bury_runs(&world);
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
    let mut command = world.command(&[]);
    command.env("CI_HEAL_LOG", "ci_heal_engine=debug");
    let worker = Worker::start(command);
    eventually("it is healed", || states(&world) == [HEALED]);
    assert!(
        worker.log().contains("the other jobs, briefly") || worker.log().contains("1 job failed")
    );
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

/// A hundred repositories with five green pull requests each.
fn idle_fleet() -> World {
    let table = |number: u32| format!("[[repository]]\nname = \"acme/app-{number}\"\n");
    let world = bare_world().with_config(&(0..100).map(table).collect::<String>());
    world.github.push("main", &green());
    for number in 0..5 {
        let branch = format!("change-{number}");
        world.github.push(&branch, &green().with("NOTES", branch.clone()));
        world.github.hub().add_pull(Pull { branch, ..Pull::default() });
    }
    world
}

fn take_requests(world: &World) -> Vec<String> {
    std::mem::take(&mut world.github.hub().requests)
}

#[test]
fn an_idle_round_is_two_free_requests_a_repository_even_after_a_restart() {
    let world = idle_fleet();
    once(&world).exits(0);
    take_requests(&world);
    once(&world).exits(0);
    let requests = take_requests(&world);
    assert!(
        requests.len() == 200 && requests.iter().all(|request| request.starts_with("304")),
        "{requests:#?}"
    );
}

#[test]
#[ignore = "watches an idle worker for four minutes; set CI_HEAL_SOAK to have .ci/run include it"]
fn soak_an_idle_worker_stays_below_450_requests_a_minute() {
    let world = idle_fleet();
    bury_runs(&world);
    once(&world).exits(0);
    let times = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let record = std::sync::Arc::clone(&times);
    world.github.meddle(move |phase, _| {
        record
            .lock()
            .unwrap()
            .extend((phase == ci_heal_testkit::Phase::Before).then(std::time::Instant::now));
        None
    });
    take_requests(&world);
    let _worker = Worker::start(world.command(&[]));
    std::thread::sleep(Duration::from_secs(160));
    let (times, requests) = (times.lock().unwrap().clone(), take_requests(&world));
    let minute_from = |start: &std::time::Instant| {
        times
            .iter()
            .filter(|time| (*start..*start + Duration::from_secs(60)).contains(time))
            .count()
    };
    let busiest = times.iter().map(minute_from).max().unwrap();
    eprintln!("{} requests, at most {busiest} in a minute", requests.len());
    assert!(
        (200..450).contains(&busiest) && requests.iter().all(|request| request.starts_with("304"))
    );
}
