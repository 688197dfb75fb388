//! The same failure has one signature wherever it ran, and another failure has another.

use std::collections::BTreeSet;

use ci_heal_diagnose::{Diagnoser, Limits};
use ci_heal_types::Signature;

use crate::support::*;

const WORKSPACE: &str = "/home/runner/work/app/app";
const COLD_START: &str = "    Updating example.com index
 Downloading crates ...
  Downloaded thiserror v2.0.1
   Compiling error-chain v0.12.4
Collecting exceptiongroup
Successfully installed exceptiongroup-1.2.0
Using CPython 3.12.1
 + pytest==9.0.0
npm warn deprecated inflight@1.0.6: This module is not supported
added 120 packages in 2s
";

fn sign(output: &str) -> Signature {
    of_step(output).signature.unwrap()
}

#[test]
fn github_and_the_sandbox_agree() {
    for case in cases("") {
        let output = fixture(&case);
        // The runner rewrites workflow commands.
        let on_github = match output.strip_prefix("::error ").and_then(|rest| rest.split_once("::"))
        {
            Some((_, message)) => format!("##[error]{}", message.replace("%0A", "\n")),
            None => output.clone(),
        };
        let log = job(&[
            passed_step("./setup.sh", "error: no cache"),
            failed_step("make check", &format!("{COLD_START}{on_github}")),
        ]);
        assert_eq!(of_log(log).signature, Some(sign(&output)), "{case}");
    }
}

#[test]
fn another_folder_colour_timing_and_line_numbers_change_nothing() {
    for case in cases(".moved") {
        assert_eq!(sign(&fixture(&format!("{case}.moved"))), sign(&fixture(&case)), "{case}");
    }
}

#[test]
fn a_workspace_may_be_anywhere() {
    let rustfmt =
        |folder: &str, file: &str| sign(&format!("Diff in {folder}/src/{file}:1:\n-a  b\n+a b\n"));
    for folder in ["/srv/agent-7/checkout", "/tmp/tmpa81x_q/ci"] {
        assert_eq!(rustfmt(folder, "base64.rs"), rustfmt("/home/runner/work/app/app", "base64.rs"));
        assert_ne!(rustfmt(folder, "base64.rs"), rustfmt(folder, "lib.rs"));
    }
}

#[test]
fn another_assertion_or_error_changes_it() {
    for case in cases(".changed") {
        assert_ne!(sign(&fixture(&format!("{case}.changed"))), sign(&fixture(&case)), "{case}");
    }
}

#[test]
fn windows_and_macos_agree_with_linux() {
    for case in cases("") {
        let output = fixture(&case);
        let windows = output
            .replace(&format!("{WORKSPACE}/"), r"D:\a\app\app\")
            .replace(WORKSPACE, r"D:\a\app\app")
            .replace("src/", r"src\")
            .replace('\n', "\r\n");
        assert_eq!(sign(&windows), sign(&output), "{case} on Windows");
        assert_eq!(
            of_step(&windows).locations.first(),
            of_step(&output).locations.first(),
            "{case}"
        );
        for folder in ["/Users/runner", "/work", "/var/lib/ci/7f3a"] {
            assert_eq!(
                sign(&output.replace("/home/runner", folder)),
                sign(&output),
                "{case} in {folder}"
            );
        }
    }
}

#[test]
fn a_tool_s_verbosity_and_order_change_nothing() {
    let groups: [&[&str]; 4] = [
        &["pytest/assertion", "pytest/quiet", "pytest/verbose"],
        &["ruff/check", "ruff/concise", "ruff/github"],
        &["tsc/assign", "tsc/pretty"],
        &["go_test/plain", "go_test/verbose", "go_test/json"],
    ];
    for group in groups {
        let signatures: BTreeSet<_> = group.iter().map(|case| sign(&fixture(case))).collect();
        assert_eq!(signatures.len(), 1, "{group:?}");
    }
}

#[test]
fn the_command_and_the_limits_change_nothing() {
    let output = fixture("pytest/assertion");
    let mut diagnoser = Diagnoser::for_step("tox -e py", Limits { max_lines: 1, max_bytes: 50 });
    diagnoser.push(output.as_bytes());
    assert_eq!(diagnoser.finish_step(Some(2)).signature, Some(sign(&output)));
}

#[test]
fn an_unknown_tool_s_incidental_values_are_ignored() {
    let same = [
        ("ERROR at 10:01:02 in job", "ERROR at 23:59:59 in job"),
        ("error: bad object at 0x7f109c5c53d0", "error: bad object at 0x55d1a2b3c4e8"),
        ("error: took 1.5s (pid 77)", "error: took 20ms (pid 4012)"),
        ("error: no /tmp/tmpab12cd/out.txt", "error: no /tmp/tmpzz99yy/out.txt"),
        ("error: GET http://127.0.0.1:4100/a", "error: GET http://127.0.0.1:52001/a"),
        ("error: in /opt/python/3.12.1/lib/os.py:10", "error: in /usr/python/3.12.9/lib/os.py:44"),
        ("error: one\nerror: two", "error: two\nerror: one"),
        ("translations differ", &format!("{COLD_START}translations differ")),
    ];
    for (left, right) in same {
        assert_eq!(sign(left), sign(right), "{left}");
    }
}

#[test]
fn an_unknown_tool_s_errors_are_told_apart() {
    let different = [
        ("error: expected 3, got 4", "error: expected 3, got 5"),
        ("FAIL sums\n  3 is not 4", "FAIL sums\n  3 is not 5"),
        ("error: in src/a.zig", "error: in src/b.zig"),
        ("de.json is stale\nmake: *** [all] Error 1", "fr.json is stale\nmake: *** [all] Error 1"),
    ];
    for (left, right) in different {
        assert_ne!(sign(left), sign(right), "{left}");
    }
}

#[test]
fn a_silent_failure_is_known_by_its_exit_code() {
    assert_eq!(of_log(job(&[failed_step("test -f x", "")])).signature, Some(sign("")));
    assert_ne!(of_ended_step("", Some(2)).signature, Some(sign("")));
}

#[test]
fn a_timeout_agrees_wherever_the_command_had_got_to() {
    let output = "test a ... FAILED\ntest b ... ok\n";
    let on_github = job(&[passed_step(
        "cargo test",
        &format!("{output}test c ... ok\n##[error]The operation was canceled."),
    )]);
    let killed = of_ended_step(output, None);
    assert_eq!(killed.failed_tests, ["a"]);
    assert_eq!(of_log(on_github).signature, killed.signature);
    assert_ne!(killed.signature, Some(sign(output)));
}

#[test]
fn a_failure_that_scrolled_far_back_keeps_its_signature() {
    let numbered: String = (0..20).map(|n| format!("test case_{n} ... FAILED\n")).collect();
    for output in [fixture("rustc/mismatch"), fixture("pytest/verbose"), numbered] {
        assert_eq!(
            sign(&[progress(3000), output.clone(), progress(25_000)].concat()),
            sign(&output)
        );
    }
}

#[test]
fn a_script_s_own_failure_agrees_with_github_and_is_told_from_another() {
    let hunk = |line| format!("--- a/x\n+++ b/x\n@@ -1,5 +1,5 @@\n-old\n+{line}\n a\n b\n c\n d\n");
    let matches = |first| format!("{first}.py:1:TODO\nb.py:2:TODO\nc.py:3:TODO\nd.py:4:TODO\n");
    let pairs = [
        ["error: one".to_owned(), "error: two".to_owned()],
        ["warning: one".to_owned(), "warning: two".to_owned()],
        ["Error: stale files:\nde.json".to_owned(), "Error: stale files:\nfr.json".to_owned()],
        ["a key is missing\nsave".to_owned(), "a key is missing\nopen".to_owned()],
        ["one", "two"].map(|line| format!("1c1\n< {line}\n---\n> a\n5a6,8\n> b\n> c\n> d")),
        ["one", "two"].map(hunk),
        ["a", "z"].map(matches),
        [String::new(), "stale".to_owned()],
    ];
    for [one, other] in pairs {
        let log = job(&[failed_step("./ci.sh", &format!("{COLD_START}{one}"))]);
        assert_eq!(of_log(log).signature, Some(sign(&one)), "{one}");
        assert_ne!(sign(&one), sign(&other), "{one}");
    }
}

#[test]
fn what_the_runner_adds_to_a_script_s_failure_changes_nothing() {
    let same = [
        (
            "/home/runner/work/_temp/5f1c.sh: line 1: just: command not found",
            "bash: line 3: just: command not found",
        ),
        ("##[error]Stale files:\nde.json is missing", "::error::Stale files:%0Ade.json is missing"),
        ("##[error]a.txt:3:1: stale\nsee above", "a.txt:3:1: stale\nsee above"),
        ("a.py:1:x\nb.py:2:x\nc.py:3:x\nd.py:4:x", "d.py:4:x\nc.py:3:x\nb.py:7:x\na.py:1:x"),
        (
            "--- a\t2027-01-02 03:04:05 +0000\n+++ b\t2027-01-02 03:04:05 +0000\n@@ -1 +1 @@\n-a\n+b",
            "--- a\t2027-02-03 10:00:00 +0100\n+++ b\t2027-02-03 10:00:00 +0100\n@@ -1 +1 @@\n-a\n+b",
        ),
    ];
    for (on_github, here) in same {
        let log = job(&[failed_step("./ci.sh", on_github)]);
        assert_eq!(of_log(log).signature, Some(sign(here)), "{here}");
    }
}
