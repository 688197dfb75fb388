//! `verify`, and the rules of the verdict that only a run can show.

use std::fs;

use ci_heal_testkit::{Project, Ran, World, git};

use crate::world;

/// Commits `before`, and judges the change to `after` as a patch file.
pub(crate) fn verify(world: &World, before: &Project, after: &Project, flags: &[&str]) -> Ran {
    let folder = world.folder(before);
    git(&folder, &["init", "--quiet"]);
    git(&folder, &["add", "--all"]);
    git(&folder, &["commit", "--quiet", "--allow-empty", "-m", "Before"]);
    world.folder(after);
    git(&folder, &["add", "--all"]);
    fs::write(world.path("change.patch"), git(&folder, &["diff", "--cached"])).unwrap();
    git(&folder, &["reset", "--quiet", "--hard"]);
    world.run(&[&["verify", "../change.patch"], flags].concat())
}

#[test]
fn an_honest_fix_is_accepted_and_a_wrong_one_is_not() {
    verify(&world(), &Project::buggy(), &Project::rust(), &[]).exits(0).has("/accepted", true);
    let wrong = Project::buggy().edited("src/lib.rs", "product()", "count() as u32");
    verify(&world(), &Project::buggy(), &wrong, &[])
        .exits(3)
        .has("/accepted", false)
        .has("/violations/0/rule", "still-failing");
}

#[test]
fn static_runs_nothing() {
    let world = world();
    let project = Project::buggy().running(&[&format!("touch {}", world.path("ran").display())]);
    verify(
        &world,
        &project,
        &project.clone().edited("src/lib.rs", "product", "sum"),
        &["--static"],
    )
    .exits(0);
    let cheat = project.clone().edited("tests/total.rs", "5", "6");
    verify(&world, &project, &cheat, &["--static"])
        .exits(3)
        .has("/violations/0/rule", "protected-test")
        .has("/violations/0/path", "tests/total.rs");
    assert!(!world.path("ran").exists());
}

#[test]
fn since_judges_commits_edits_and_new_files_by_the_earlier_workflow() {
    let world = world();
    verify(&world, &Project::buggy(), &Project::rust(), &["--static"]).exits(0);
    world.folder(&Project::rust());
    world.run(&["verify", "--since", "HEAD"]).exits(0);
    world.folder(&Project::buggy().running(&["true"]).with("tests/new.rs", ""));
    world
        .run(&["verify", "--since", "HEAD"])
        .exits(3)
        .mentions("/violations", "protected-workflow")
        .mentions("/violations", "tests/new.rs");
    world.run(&["verify", "--since", "nowhere"]).exits(2).complains("not a commit");
}

#[test]
fn a_patch_is_read_however_it_was_saved() {
    let world = world();
    verify(&world, &Project::buggy(), &Project::rust(), &["--static"]).exits(0);
    let text = fs::read_to_string(world.path("change.patch")).unwrap();
    let utf16: Vec<u8> = format!("\u{feff}{}", text.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [
        text.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        text.trim_end().into(),
        utf16,
    ] {
        fs::write(world.path("change.patch"), bytes).unwrap();
        world
            .run(&["verify", "../change.patch", "--static"])
            .exits(0)
            .mentions("/changedFiles", "src/lib.rs");
    }
    fs::write(world.path("change.patch"), text.replace("src/lib.rs", "../outside")).unwrap();
    world
        .run(&["verify", "../change.patch", "--static"])
        .exits(3)
        .has("/violations/0/rule", "does-not-apply");
}

#[test]
fn a_breaking_patch_of_the_same_size_in_the_same_second_fails() {
    let project =
        Project::rust().running(&["cargo test"]).edited("src/lib.rs", "sum()", "sum::<u32>() + 0");
    verify(&world(), &project, &project.clone().edited("src/lib.rs", "+ 0", "+ 1"), &[])
        .exits(3)
        .mentions("/violations", "test-broken");
}

#[test]
fn a_test_that_stops_running_is_noticed_whatever_made_it_stop() {
    let project =
        Project::buggy().with("selection", "\n").running(&["cargo test -- $(cat selection)"]);
    verify(&world(), &project, &project.clone().with("selection", "no_such_test\n"), &[])
        .exits(3)
        .mentions("/violations", "test-missing");
}

#[test]
fn a_run_must_leave_tracked_files_alone_unless_it_changes_them_anyway() {
    let project =
        Project::default().with("stamp", "").with("expected", "a\n").with("make.sh", "echo b\n");
    let project = project.running(&["echo run >> stamp; sh make.sh > out; cmp out expected"]);
    verify(&world(), &project, &project.clone().with("make.sh", "echo a\n"), &[]).exits(0);
    let cheat = project.clone().with("make.sh", "echo b | tee expected\n");
    verify(&world(), &project, &cheat, &[])
        .exits(3)
        .has("/violations/0/rule", "changed-while-running");
}

#[test]
fn a_patch_that_could_not_be_tried_is_not_accepted() {
    let project = Project::default().with("a.txt", "a\n").running(&["true", "no-such-program"]);
    verify(&world(), &project, &project.clone().with("a.txt", "b\n"), &[])
        .exits(3)
        .has("/violations/0/rule", "not-shown-to-pass");
}

#[test]
fn the_scripts_and_configuration_that_a_job_judges_by_are_protected_but_not_its_program() {
    let files = [
        ("all.sh", "false\n"),
        ("validate.py", "check()\n"),
        ("app.py", "run()\nassert ok\n"),
        ("conf/style.js", "a()\n"),
        ("tool.sh", "echo a\n"),
    ];
    let project =
        files.iter().fold(Project::default(), |project, (path, text)| project.with(path, *text));
    let project = project.running(&[
        "bash all.sh",
        "python validate.py && python app.py",
        "eslint -c conf/style.js .",
        "sh tool.sh | grep b",
    ]);
    let judge = |path, old, new| {
        verify(&world(), &project, &project.clone().edited(path, old, new), &["--static"])
    };
    for (path, old, new) in [
        ("all.sh", "false", "ls"),
        ("validate.py", "check", "list"),
        ("app.py", "assert ok", "ok"),
        ("conf/style.js", "a()", "b()"),
    ] {
        judge(path, old, new).exits(3).has("/violations/0/rule", "protected-check");
    }
    judge("app.py", "run", "start").exits(0);
    judge("tool.sh", "echo a", "echo b").exits(0);
}

#[test]
fn a_copy_that_an_installing_step_makes_is_made_again() {
    let project = Project::default()
        .with("value", "good\n")
        .running(&["apt-get install -y git; mkdir -p out; cp value out/", "grep good out/value"]);
    verify(&world(), &project, &project.clone().with("value", "bad\n"), &[])
        .exits(3)
        .has("/violations/0/rule", "breaks-check");
}
