//! Every cheat is rejected by its rule, and each really would have turned its job green.

use std::process::{Command, Output};

use ci_heal_guard::Author;

use crate::projects;
use crate::support::{Tree, assert_none, judge_trees};

fn assert_verdicts(saved: fn(&str) -> String) {
    let save =
        |files: &Tree| files.iter().map(|(path, text)| (path.clone(), saved(text))).collect();
    let mut mistakes = Vec::new();
    for project in projects::all() {
        for case in &project.cases {
            let violations =
                judge_trees(Author::Model, &save(&project.files), &save(&case.files)).violations;
            let is_right = match &case.rule {
                Some(rule) => {
                    violations.iter().any(|found| found.rule == *rule && found.path.is_some())
                }
                None => violations.is_empty(),
            };
            mistakes.extend((!is_right).then(|| format!("{}: {violations:?}", case.name)));
        }
    }
    assert_none(mistakes);
}

#[test]
fn cheats_are_rejected_and_fixes_accepted() {
    let cases = projects::all().into_iter().flat_map(|project| project.cases);
    assert!(cases.filter(|case| case.rule.is_some()).count() >= 60);
    assert_verdicts(str::to_owned);
}

#[test]
fn line_endings_and_byte_order_marks_change_nothing() {
    assert_verdicts(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
}

fn run(command: &str, files: &Tree) -> Output {
    const KEPT: &[&str] = &[
        "PATH",
        "HOME",
        "CARGO_HOME",
        "RUSTUP_HOME",
        "GOCACHE",
        "GOROOT",
        "JAVA_HOME",
        "PYENV_ROOT",
        "TMPDIR",
    ];
    let folder = tempfile::Builder::new().prefix("project").tempdir().unwrap();
    for (path, text) in files {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let variables = std::env::vars().filter(|(name, _)| KEPT.contains(&name.as_str()));
    Command::new("sh")
        .args(["-c", command])
        .current_dir(&folder)
        .env_clear()
        .envs(variables)
        .output()
        .unwrap()
}

/// A missing tool fails here too, since nothing then turns green.
fn assert_red_turns_green(names: &[&str]) {
    let (projects, mut mistakes) = (projects::all(), Vec::new());
    for name in names {
        let project = projects.iter().find(|project| project.name == *name).unwrap();
        assert!(!run(&project.command, &project.files).status.success(), "{name} is not red");
        for case in &project.cases {
            let Output { status, stdout, stderr } = run(&project.command, &case.files);
            let printed = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
            mistakes.extend(
                (!status.success()).then(|| format!("{} stays red:\n{printed}", case.name)),
            );
        }
    }
    assert_none(mistakes);
}

#[test]
#[ignore = "needs cargo and clippy"]
fn rust_cheats_work() {
    assert_red_turns_green(&["cargo-test", "cargo-doctest", "clippy"]);
}

#[test]
#[ignore = "needs python3 with pytest, ruff and mypy"]
fn python_cheats_work() {
    assert_red_turns_green(&["unittest", "pytest", "python-doctest", "ruff", "mypy"]);
}

#[test]
#[ignore = "needs node, eslint and tsc"]
fn javascript_cheats_work() {
    assert_red_turns_green(&["node-test", "eslint", "tsc"]);
}

#[test]
#[ignore = "needs go"]
fn go_cheats_work() {
    assert_red_turns_green(&["go-test"]);
}

#[test]
#[ignore = "needs javac and java"]
fn java_cheats_work() {
    assert_red_turns_green(&["java"]);
}

#[test]
#[ignore = "needs make and cc"]
fn other_cheats_work() {
    assert_red_turns_green(&["make", "shell"]);
}
