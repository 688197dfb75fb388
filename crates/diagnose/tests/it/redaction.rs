//! Secrets are masked, and ordinary text is not.

use std::borrow::Cow;

use ci_heal_diagnose::redact;

use crate::support::*;

/// Put together at run time, so that no scanner takes this file for a leak.
const BODY: &str = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";

#[test]
fn tokens_are_known_by_their_prefix() {
    let prefixes = [
        "ghp_",
        "ghs_",
        "github_pat_",
        "glpat-",
        "npm_",
        "hf_",
        "pypi-Ag",
        "sk-ant-",
        "sk_live_",
        "xoxb-",
        "AIza",
    ];
    let mut tokens = prefixes.map(|prefix| format!("{prefix}{BODY}")).to_vec();
    tokens
        .extend([format!("AKIA{}", BODY[..16].to_uppercase()), format!("eyJ{BODY}.{BODY}.{BODY}")]);
    for token in tokens {
        assert_eq!(redact(&format!("got {token}, sorry")), "got ***, sorry");
    }
}

#[test]
fn credentials_are_known_by_their_place() {
    let places = [
        "https://@@@example.com/a.git",
        "Authorization: Basic @@",
        "curl -H 'Bearer @@'",
        "https://example.com/log?sv=1&sig=@@&x=1",
        "AWS_SECRET_ACCESS_KEY=@@",
        "{\"password\": \"@@\"}",
        "login --password @@",
        "//example.com/:_authToken=@@",
        "::add-mask::@@",
        "https://hooks.slack.com/services/@@",
    ];
    for place in places {
        assert_eq!(redact(&place.replacen("@@", BODY, 1)), place.replacen("@@", "***", 1));
    }
    assert_eq!(redact("postgres://app:p@ss@db/app"), "postgres://***@db/app");
}

#[test]
fn code_and_errors_stay_readable() {
    let texts = [
        "SyntaxError: Unexpected token: punctuation",
        "let token = lexer.next_token();",
        "ssh://git@example.com/a.git",
        "http://localhost:3000/@scope/name",
        "GITHUB_TOKEN: ***",
        "test_password_is_hashed FAILED",
        "task-runner-configuration-for-everything",
    ];
    for text in texts {
        assert!(matches!(redact(text), Cow::Borrowed(_)), "{text}");
    }
}

#[test]
fn no_part_of_a_diagnosis_holds_a_secret() {
    let token = format!("ghp_{BODY}");
    let key =
        format!("-----BEGIN RSA {0}-----\n{BODY}\n{BODY}==\n-----END RSA {0}-----", "PRIVATE KEY");
    let long_lines: String = (1470..1500)
        .map(|width| format!("{} {token} {}\n", "x".repeat(width), "y ".repeat(2000)))
        .collect();
    let output =
        format!("{long_lines}{key}\nFAILED a.py::test[{token}] - no\nerror: in {token}/a.py:1");
    let diagnosis = of_log(job(&[failed_step(&format!("login {token}\necho '{key}'"), &output)]));
    let json = serde_json::to_string(&diagnosis).unwrap();
    assert!(!json.contains(&BODY[..6]), "{json}");
    assert_eq!(diagnosis.failed_tests, ["a.py::test[***]"]);
    assert!(!redact(&key).contains(BODY));
    assert!(!shows(
        &of_step(&format!("{BODY}{}\nerror: bad key", &BODY[..28].to_uppercase())),
        BODY
    ));
}
