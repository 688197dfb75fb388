//! A red branch: its one repair pull request, the merge, and the merged commit's checks.

use ci_heal_testkit::{Ci, JobResult, Pull, RunResult, World};

use crate::{
    cli, green, once, only_comment, red, states, tasks, work_until, work_until_told, world, writes,
};

const HEALED: &str = "healed checks_pass";
const FOR_A_PERSON: &str = "a person to merge acme/app#1";

fn red_branch(settings: &str) -> World {
    let world = world(settings);
    world.github.push("main", &red());
    world
}

fn proposed(settings: &str) -> (World, Pull) {
    let world = red_branch(settings);
    work_until_told(&world, 1, FOR_A_PERSON);
    let pull = world.github.hub().pull.clone();
    (world, pull)
}

fn open_pulls(world: &World) -> Vec<usize> {
    let hub = world.github.hub();
    hub.numbers().filter(|number| !hub.pull(*number).is_closed).collect()
}

#[test]
fn it_gets_a_pull_request_that_explains_itself_and_is_healed_after_a_persons_merge() {
    let (world, pull) = proposed("");
    let body = pull.body.unwrap();
    assert!(
        ["Cause", "src/new:1:wrong", "Fix", "Proof"].iter().all(|part| body.contains(part)),
        "{body}"
    );
    assert_eq!(world.github.git(&["rev-list", "--count", "main"]), "1\n");
    world.github.hub().ci = Ci::Queues;
    let merged = world.github.hub().merge(1);
    work_until_told(&world, 1, "Waiting for test");
    world.github.hub().ci = Ci::Runs;
    work_until(&world, &[HEALED]);
    cli(&world, &["tasks", "show", "1"])
        .has("/pullRequest", "acme/app#1")
        .has("/branch", "main")
        .mentions("/message", &merged[..7]);
    assert!(
        only_comment(&world).contains("Resolved") && world.github.hub().tip(&pull.branch).is_none()
    );
}

#[test]
fn a_merge_waits_for_the_checks_that_rulesets_and_classic_protection_require() {
    let world = red_branch("merge = true");
    world.github.hub().required.push("scan".to_owned());
    world.github.hub().classic.push("licence".to_owned());
    work_until_told(&world, 1, "Waiting for licence, scan.");
    world.github.hub().statuses.push(("scan".to_owned(), "success".to_owned()));
    work_until_told(&world, 1, "Waiting for licence.");
    assert_eq!(writes(&world, "merge"), 0);
    world.github.hub().statuses.push(("licence".to_owned(), "success".to_owned()));
    work_until(&world, &[HEALED]);
    assert_eq!(world.github.git(&["show", "main:src/new"]), "right\n");
}

#[test]
fn rules_are_not_bypassed_and_unreadable_ones_are_not_taken_for_none() {
    let world = red_branch("merge = true");
    world.github.hub().faults.push(("rules".to_owned(), 403));
    work_until_told(&world, 1, "cannot be read");
    world.github.hub().rules.push("pull_request".to_owned());
    world.github.hub().faults.clear();
    work_until_told(&world, 1, "such as a review");
    assert_eq!(writes(&world, "merge"), 0);
    world.github.hub().rules.clear();
    work_until(&world, &[HEALED]);
}

#[test]
fn a_merge_names_the_verified_head() {
    let world = red_branch("merge = true");
    let github = world.github.clone();
    world.github.meddle(move |phase, request| {
        if phase == ci_heal_testkit::Phase::Before && request.ends_with("/merge") {
            let branch = github.hub().pull.branch.clone();
            github.push(&branch, &green().with("src/new", "unverified\n"));
        }
        None
    });
    work_until(&world, &["superseded repair_taken_over"]);
    assert_eq!((open_pulls(&world), writes(&world, "merge")), (vec![1], 0));
}

#[test]
fn a_merge_queue_is_used_on_both_kinds_of_github() {
    for is_enterprise in [false, true] {
        let world = red_branch("merge = true");
        let url = format!("{}{}", world.github.url(), if is_enterprise { "/api/v3" } else { "" });
        let world = world.with_env("GITHUB_API_URL", &url);
        world.github.hub().is_enterprise = is_enterprise;
        world.github.hub().rules.push("merge_queue".to_owned());
        work_until_told(&world, 1, "the merge queue");
        assert!(world.github.hub().pull.is_queued && open_pulls(&world) == [1]);
        world.github.hub().merge(1);
        work_until(&world, &[HEALED]);
    }
}

#[test]
fn the_same_failure_starts_no_second_repair_however_the_branch_moves() {
    let (world, _) = proposed("");
    world.github.push("main", &red().with("NOTES", "one"));
    work_until(&world, &["observe", "superseded repair_open"]);
    std::fs::remove_dir_all(world.path("data")).unwrap();
    world.github.push("main", &red().with("NOTES", "two"));
    work_until(&world, &["superseded repair_open"]);
    world.github.push("main", &green());
    work_until(&world, &["superseded repair_open", "already_green checks_pass"]);
    assert_eq!((open_pulls(&world), writes(&world, "POST /repos/acme/app/pulls")), (vec![], 1));
}

#[test]
fn a_repair_is_withdrawn_when_the_branch_passes_without_it() {
    let (world, pull) = proposed("");
    world.github.push("main", &green());
    work_until(&world, &["superseded repair_obsolete", "already_green checks_pass"]);
    assert!(open_pulls(&world).is_empty() && world.github.hub().tip(&pull.branch).is_none());
}

#[test]
fn a_repair_that_conflicts_is_replaced() {
    let (world, _) = proposed("");
    world.github.push("main", &green().with("src/new", "wrong\nand more\n"));
    work_until(&world, &["superseded repair_obsolete", "observe"]);
    assert_eq!(open_pulls(&world), [2]);
}

#[test]
fn one_that_a_person_closed_is_not_opened_again_unless_they_retry() {
    let (world, _) = proposed("");
    world.github.hub().close(1);
    work_until(&world, &["cancelled repair_declined"]);
    world.github.push("main", &red().with("NOTES", ""));
    work_until(&world, &["cancelled repair_declined"; 2]);
    assert!(open_pulls(&world).is_empty());
    cli(&world, &["tasks", "retry", "2"]).exits(0);
    work_until(&world, &["cancelled repair_declined", "observe"]);
    assert_eq!(open_pulls(&world), [2]);
}

#[test]
fn one_that_a_person_pushed_to_is_theirs() {
    let (world, pull) = proposed("");
    let theirs = world.github.push(&pull.branch, &red().with("src/more", "wrong\n"));
    work_until(&world, &["superseded repair_taken_over"]);
    world.github.push("main", &green());
    work_until(&world, &["superseded repair_taken_over", "already_green checks_pass"]);
    assert_eq!((open_pulls(&world), world.github.head()), (vec![1], theirs));
}

#[test]
fn ci_failing_on_the_repair_adds_a_commit_to_the_same_pull_request() {
    let world = world("merge = true");
    // A second check comes into force only once the first fix is pushed, so that fix cannot know of it.
    let (strict, github) = (world.path("strict"), world.github.clone());
    let later = |command: &str| format!("[ ! -e {} ] || {command} src/later", strict.display());
    let policy =
        format!("fix = [\"sed -i s/wrong/right/ src/new; {}\"]", later("sed -i s/wrong/right/"));
    let steps = ["! grep -Hn wrong src/new", &later("! grep -Hn wrong")];
    github.push(
        "main",
        &red().with(".github/ci-heal.toml", policy).with("src/later", "wrong\n").running(&steps),
    );
    github.meddle(move |_, request| {
        request.ends_with("git-receive-pack").then(|| std::fs::write(&strict, "").unwrap());
        None
    });
    work_until(&world, &["superseded fix_failed_in_ci", HEALED]);
    assert!(tasks(&world).iter().all(|task| task["pullRequest"] == "acme/app#1"));
    assert_eq!(world.github.git(&["rev-list", "--count", "--committer=ci-heal", "main"]), "2\n");
    assert!(only_comment(&world).contains("src/later:1:wrong"));
}

#[test]
fn a_merged_commit_that_fails_is_not_healed_and_has_used_a_cycle() {
    let (world, _) = proposed("[budget]\ncycles = 1");
    world.github.push("main", &red().with("src/other", "wrong\n"));
    world.github.hub().merge(1);
    work_until(&world, &["superseded merged_commit_fails", "budget_exhausted max_cycles"]);
}

#[test]
fn the_lifetime_ends_a_wait_for_ci_but_not_one_for_a_person() {
    let (world, _) = proposed("");
    let world = world.with_config("[budget]\nlifetime = \"1s\"");
    std::thread::sleep(std::time::Duration::from_millis(1100));
    once(&world).exits(0);
    assert_eq!(states(&world), ["observe"]);
    world.github.hub().ci = Ci::Queues;
    world.github.hub().merge(1);
    work_until(&world, &["expired lifetime"]);
}

#[test]
fn a_repair_that_a_person_aims_at_another_branch_is_theirs() {
    let world = red_branch("merge = true");
    world.github.hub().required.push("test".to_owned());
    world.github.hub().is_slow_to_judge = true;
    work_until_told(&world, 1, "GitHub to judge the merge");
    world.github.hub().pull.base = Some("release".to_owned());
    world.github.hub().is_slow_to_judge = false;
    work_until(&world, &["superseded repair_taken_over"]);
    assert_eq!(writes(&world, "merge"), 0);
}

/// A red branch whose repair is pushed, and waits for CI.
fn awaiting_ci() -> World {
    let world = red_branch("merge = true");
    let red = world.github.git(&["rev-parse", "main"]);
    world.github.hub().runs_on(red.trim());
    world.github.hub().ci = Ci::Queues;
    work_until(&world, &["observe"]);
    world.github.hub().ci = Ci::Runs;
    world
}

#[test]
fn a_repair_whose_checks_pass_only_in_a_rerun_is_still_merged() {
    let world = awaiting_ci();
    world.github.amend_run(|run| run.jobs[0].conclusion = Some("cancelled".to_owned()));
    work_until(&world, &["no_checks checks_cancelled"]);
    world.github.rerun(&world.github.head(), |job| job.conclusion = Some("success".to_owned()));
    work_until(&world, &[HEALED]);
}

#[test]
fn a_job_of_the_same_name_in_another_workflow_confirms_nothing() {
    let world = awaiting_ci();
    world.github.amend_run(|run| run.path = ".github/workflows/other.yml".to_owned());
    once(&world).exits(0);
    assert_eq!((states(&world), writes(&world, "merge")), (vec!["observe".to_owned()], 0));
}

#[test]
fn a_run_without_jobs_that_is_held_or_has_failed_confirms_nothing() {
    for (conclusion, outcome) in [("action_required", "needs_approval"), ("failure", "superseded")]
    {
        let world = awaiting_ci();
        world.github.amend_run(|_| {});
        let (head, path) = (world.github.head(), ".github/workflows/other.yml".to_owned());
        let run = RunResult {
            id: 1,
            path,
            event: "pull_request".to_owned(),
            conclusion: Some(conclusion.to_owned()),
            ..RunResult::default()
        };
        world.github.hub().runs.get_mut(&head).unwrap().push(run);
        once(&world).exits(0);
        assert_eq!(
            (tasks(&world)[0]["outcome"].as_str(), writes(&world, "merge")),
            (Some(outcome), 0)
        );
    }
}

#[test]
fn failed_runs_that_no_fix_can_start_again_do_not_hold_it_up() {
    let world = red_branch("merge = true");
    let red = world.github.git(&["rev-parse", "main"]).trim().to_owned();
    let mut runs = world.github.hub().runs_on(&red);
    for (id, event) in [(1, "dynamic"), (2, "schedule")] {
        let job = JobResult { id, name: event.to_owned(), ..runs[0].jobs[0].clone() };
        runs.push(RunResult {
            id,
            path: format!(".github/workflows/{event}.yml"),
            event: event.to_owned(),
            jobs: vec![job],
            ..runs[0].clone()
        });
    }
    world.github.hub().runs.insert(red, runs);
    work_until(&world, &[HEALED]);
}

#[test]
fn a_commit_that_starts_only_other_workflows_withdraws_no_repair() {
    let (world, _) = proposed("");
    std::fs::remove_dir_all(world.path("data")).unwrap();
    world.github.push("main", &red().with_jobs("  docs:\n    steps: [{run: 'true'}]\n"));
    work_until(&world, &["already_green checks_pass"]);
    assert_eq!(open_pulls(&world), [1]);
}

#[test]
fn a_refused_merge_is_not_sent_again_at_every_look() {
    let world = red_branch("merge = true");
    world.github.hub().faults.push(("/merge".to_owned(), 405));
    work_until_told(&world, 1, FOR_A_PERSON);
    world.github.push("main", &red().with("NOTES", ""));
    work_until(&world, &["observe", "superseded repair_open"]);
    assert_eq!(
        world.github.hub().requests.iter().filter(|request| request.starts_with("405")).count(),
        1
    );
}
