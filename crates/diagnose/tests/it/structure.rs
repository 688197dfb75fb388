//! Which step is blamed.

use ci_heal_types::{Category, Diagnosis};

use crate::support::*;

#[test]
fn names_the_step_its_script_and_its_exit_code() {
    let log = job(&[failed_step(
        "cd app\necho 'error: never printed' >/dev/null\ncargo build",
        &fixture("rustc/mismatch"),
    )]);
    let diagnosis = of_log(&log);
    assert_eq!(diagnosis.step.as_deref(), Some("Run cd app"));
    assert_eq!(
        diagnosis.command.as_deref(),
        Some("cd app\necho 'error: never printed' >/dev/null\ncargo build")
    );
    assert_eq!(diagnosis.exit_code, Some(1));
    for line in &diagnosis.excerpt {
        assert!(log.lines().nth(line.line as usize - 1).unwrap().contains(&line.text), "{line:?}");
    }
}

#[test]
fn leaves_out_survived_errors_and_the_clean_up() {
    let diagnosis = of_log(job(&[
        failed_step("./optional.sh", "error: allowed to fail"),
        passed_step("./setup.sh", "##[error]survived annotation"),
        failed_step("./check.sh", "error: the real one"),
        action("actions/upload-artifact@v4", "##[error]No files were found"),
        failed_step("docker compose logs", "error: no such service"),
    ]));
    assert_eq!(diagnosis.step.as_deref(), Some("Run ./check.sh"));
    assert!(shows(&diagnosis, "the real one"));
    for other in ["allowed to fail", "survived", "No files", "no such service", "could not lock"] {
        assert!(!shows(&diagnosis, other), "{other}");
    }
}

#[test]
fn a_gate_passes_the_blame_to_the_step_that_it_reports() {
    let diagnosis = of_log(job(&[
        failed_step("flake8", &fixture("flake8/unused")),
        failed_step("echo Lint failed\nexit 1", "Lint failed"),
    ]));
    assert_eq!(diagnosis.command.as_deref(), Some("flake8"));
}

#[test]
fn an_action_fails_by_its_annotation() {
    let diagnosis =
        of_log(job(&[action("acme/deploy@v1", "##[error]Input required and not supplied: key")]));
    assert_eq!(diagnosis.step.as_deref(), Some("Run acme/deploy@v1"));
    assert_eq!(
        (diagnosis.command, diagnosis.exit_code, diagnosis.category),
        (None, None, Category::Config)
    );
}

#[test]
fn a_docker_action_may_fail_without_an_annotation() {
    let run = "##[command]/usr/bin/docker run --rm image";
    let failed = of_log(job(&[action("acme/pdf@v1", &format!("{run}\nfatal: bad revision"))]));
    assert!(shows(&failed, "fatal: bad revision"));
    assert_eq!(of_log(job(&[action("acme/pdf@v1", &format!("{run}\nwritten"))])).signature, None);
}

#[test]
fn a_group_that_a_tool_opens_is_not_a_step() {
    let diagnosis = of_log(job(&[failed_step(
        "./all.sh",
        "error: first\n##[group]Run the rest\nworking\n##[endgroup]",
    )]));
    assert_eq!(diagnosis.step.as_deref(), Some("Run ./all.sh"));
    assert!(shows(&diagnosis, "error: first") && shows(&diagnosis, "working"));
}

#[test]
fn an_empty_or_passing_log_shows_no_failure() {
    let noisy = job(&[passed_step("make", "error: retrying\n##[error]an annotation\ndone")]);
    for log in [String::new(), "\n\n".to_owned(), noisy, "Built with 0 errors\n".to_owned()] {
        assert_eq!(of_log(&log), Diagnosis::default(), "{log}");
    }
    for case in cases(".fixed") {
        assert_eq!(of_log(fixture(&format!("{case}.fixed"))), Diagnosis::default(), "{case}");
    }
}

#[test]
fn pasted_output_is_judged_by_what_it_says() {
    for case in cases("") {
        let output = fixture(&case);
        assert_eq!(of_log(&output).signature, of_step(&output).signature, "{case}");
    }
}

#[test]
fn the_end_of_a_log_is_enough() {
    let log = job(&[failed_step("cargo build", &(progress(500) + &fixture("rustc/mismatch")))]);
    let diagnosis = of_log(&log.as_bytes()[5001..]);
    assert_eq!((diagnosis.step, diagnosis.exit_code), (None, Some(1)));
    assert_eq!(diagnosis.signature, of_log(&log).signature);
}

#[test]
fn gh_s_prefixes_and_spelt_out_escapes_are_understood() {
    let log = job(&[failed_step("tsc", &fixture("tsc/pretty"))]);
    let prefixed = |step: &str| -> String {
        log.replace('\x1b', "^[")
            .lines()
            .map(|line| format!("test (20)\t{step}\t{line}\n"))
            .collect()
    };
    assert_eq!(of_log(prefixed("UNKNOWN STEP")), of_log(&log));
    assert_eq!(of_log(prefixed("Check types")).step.as_deref(), Some("Check types"));
}

#[test]
fn travis_blames_the_first_failed_command_and_shows_the_others() {
    let command = |script: &str, output: &str, code: u8| {
        format!(
            "travis_time:start:1\r\x1b[0K$ {script}\r\n{output}\r\n\
             travis_time:end:1\r\x1b[0K\x1b[31;1mThe command \"{script}\" exited with {code}.\x1b[0m\r\n"
        )
    };
    let passing = command("make", "built", 0);
    let log = [
        passing.clone(),
        command("if true; then\n  rake\nfi", "1 failure", 2),
        command("rubocop", "3 offenses", 1),
    ]
    .concat();
    let diagnosis = of_log(log + "Done. Your build exited with 1.\r\n");
    assert_eq!((diagnosis.step.as_deref(), diagnosis.exit_code), (Some("if true; then"), Some(2)));
    assert!(shows(&diagnosis, "1 failure") && shows(&diagnosis, "3 offenses"));
    assert_eq!(of_log(passing + "Done. Your build exited with 0.\r\n").signature, None);
}

#[test]
fn an_action_inside_a_reporting_one_is_not_blamed() {
    let diagnosis = of_log(job(&[
        failed_step("pytest", &fixture("pytest/assertion")),
        action("codecov/codecov-action@v5", ""),
        passed_step("git config --global safe.directory .", ""),
        action("actions/github-script@v7", "##[error]Unable to get a token"),
    ]));
    assert_eq!(diagnosis.command.as_deref(), Some("pytest"));
}
