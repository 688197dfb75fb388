//! The versions and commits that a log records.

use std::collections::BTreeMap;

use ci_heal_diagnose::FactsReader;
use ci_heal_types::LogFacts;

use crate::support::*;

fn facts(output: &str) -> LogFacts {
    let mut reader = FactsReader::new();
    job(&[passed_step("./setup.sh", output)])
        .as_bytes()
        .chunks(7)
        .for_each(|chunk| reader.push(chunk));
    reader.finish()
}

fn list(map: &BTreeMap<String, String>) -> String {
    map.iter().map(|(name, version)| format!("{name}={version}")).collect::<Vec<_>>().join(" ")
}

#[test]
fn python_packages_come_from_each_installer() {
    let found = facts(
        "Successfully installed Typing_Extensions-4.12.2 pre-commit-4.0.1 ruff-0.1.0
 + ruff==0.9.1
 - gone==1.0
lint: black==24.1.0,click==8.1.7
  - Installing mypy (1.14.0)
  - Updating six (1.15.0 -> 1.16.0)
  installed package poetry 2.0.1, installed using Python 3.12.3",
    );
    assert_eq!(
        list(&found.python_packages),
        "black=24.1.0 click=8.1.7 mypy=1.14.0 poetry=2.0.1 pre-commit=4.0.1 ruff=0.9.1 six=1.16.0 typing-extensions=4.12.2"
    );
}

#[test]
fn toolchains_come_from_the_set_up_actions() {
    let found = facts(
        "Successfully set up CPython (3.12.8)
node: v22.11.0
go version go1.23.4 linux/amd64
  stable-x86_64-unknown-linux-gnu updated - rustc 1.84.0 (9fc6b4312 2025-01-07) (from rustc 1.83.0)",
    );
    assert_eq!(list(&found.toolchains), "go=1.23.4 node=22.11.0 python=3.12.8 rust=1.84.0");
}

#[test]
fn the_merge_comes_from_the_checkout() {
    let (head, base) = ("a".repeat(40), "b".repeat(40));
    assert_eq!(
        facts(&format!("HEAD is now at 1234567 Merge {head} into {base}")).merge,
        Some((head, base))
    );
    assert_eq!(facts("HEAD is now at 1234567 Merge main into feature").merge, None);
}

#[test]
fn nothing_that_a_shell_would_read_gets_through() {
    assert_eq!(
        facts("Successfully installed a-1;id --pre-1 b-$(id)\nnode: v1`id`"),
        LogFacts::default()
    );
}
