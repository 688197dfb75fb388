//! Infrastructure is told from code.

use ci_heal_types::Category;

use crate::support::*;

#[test]
fn the_runner_the_disk_and_the_network_are_infrastructure() {
    let outputs = [
        "test a ... FAILED\n##[error]The runner has received a shutdown signal.",
        "error: failed to write `target/app`: No space left on device (os error 28)",
        "npm error code E503\nnpm error 503 Service Unavailable - GET https://example.com/left-pad",
        "error: failed to get `itoa` as a dependency\nCaused by:\n  Could not resolve host: example.com",
        "Error response from daemon: toomanyrequests: You have reached your pull rate limit",
    ];
    for output in outputs {
        assert_eq!(
            of_log(job(&[failed_step("make", output)])).category,
            Category::Infrastructure,
            "{output}"
        );
    }
    let billing = "The job was not started because recent account payments have failed.";
    assert_eq!(of_log(billing).category, Category::Infrastructure);
}

#[test]
fn a_test_may_print_anything() {
    for words in [
        "connection refused",
        "503 Service Unavailable",
        "No space left on device",
        "spending limit",
        "has timed out after",
    ] {
        let output = fixture("cargo_test/quiet").replace("connection refused", words) + words;
        assert_eq!(of_step(&output).category, Category::Test, "{words}");
    }
}

#[test]
fn running_out_of_time_is_a_timeout() {
    let log = job(&[passed_step(
        "sleep 999",
        "##[error]The action 'Wait' has timed out after 1 minutes.",
    )]);
    assert_eq!(of_log(log).category, Category::Timeout);
    assert_eq!(of_ended_step("working", None).category, Category::Timeout);
}

#[test]
fn an_unknown_tool_is_judged_by_its_words_and_then_its_command() {
    let rows = [
        ("./run.sh", "./run.sh: line 2: pnpm: command not found", Category::Config),
        ("bundle exec rake", "12 examples, 1 failure\nFailed examples:", Category::Test),
        ("yarn lint:css", "a.css is wrong", Category::Lint),
        ("./run.sh", "something happened", Category::Unknown),
    ];
    for (command, output, category) in rows {
        assert_eq!(of_log(job(&[failed_step(command, output)])).category, category, "{output}");
    }
}

#[test]
fn a_script_s_own_failure_has_no_category() {
    let installed = "Lockfile is up to date, resolution step is skipped\nDone in 1s";
    let rows = [
        ("echo 'error: one'; exit 1", "error: one"),
        ("false", ""),
        ("test -f build/lint.txt", ""),
        ("pnpm install\nfalse", installed),
        ("pnpm install && ./ci.sh", installed),
        ("npm ci && grep -q x y", "added 3 packages\n2 high severity vulnerabilities"),
        ("! grep -rn 'Bad Gateway' tests", "tests/a.py:3:error = 'Bad Gateway'"),
        ("diff tests/a tests/b", "1c1\n< error: connection reset\n---\n> lockfile"),
        ("./gen.sh\ngit diff --exit-code", "@@ -1 +1 @@\n-a\n+error: 503 Service Unavailable"),
        (
            "pip install ruff\n./ci.sh",
            "WARNING: Retrying after Read timed out\nSuccessfully installed ruff\nerror: one",
        ),
    ];
    for (command, output) in rows {
        let diagnosis = of_log(job(&[failed_step(command, output)]));
        assert_eq!(diagnosis.category, Category::Unknown, "{command}");
    }
}

#[test]
fn the_tool_behind_a_command_gives_its_category() {
    let rows = [
        ("bundle install", "error: no such revision of rack", Category::Dependency),
        ("npm audit", "2 high severity vulnerabilities", Category::Dependency),
        ("npm test", "> app@1.0.0 test\n> stylelint .\n\na.css is wrong", Category::Lint),
        ("go fmt ./...\ngit diff --exit-code", "@@ -1 +1 @@\n-a\n+b", Category::Format),
        ("rake test", "Error: permission denied\n2 tests failed", Category::Test),
    ];
    for (command, output, category) in rows {
        assert_eq!(of_log(job(&[failed_step(command, output)])).category, category, "{command}");
    }
}

#[test]
fn a_test_that_only_ran_out_of_time_is_a_timeout() {
    let output = "  model:\n    1) saves\n\n  0 passing (2s)\n  1 failing\n\n  1) model:\n       saves:\n     \
                  Error: Timeout of 2000ms exceeded.\n";
    let diagnosis = of_step(output);
    assert_eq!(diagnosis.category, Category::Timeout);
    assert_eq!(diagnosis.failed_tests, ["model: > saves"]);
}
