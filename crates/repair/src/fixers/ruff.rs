//! Ruff's linter, with safe fixes only, and its formatter.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer, subcommand, without};

pub(super) const FIXER: Fixer = (&["ruff"], fix);

fn fix(call: &Invocation, _: &Diagnosis) -> Option<Fix> {
    const CHECKING: &[&str] = &["--check", "--diff", "--no-fix", "--fix", "--unsafe-fixes"];
    match subcommand(call) {
        (_, "format", _) => Fix::new("ruff format", call, &without(&call.arguments, CHECKING)),
        (before, "check", rest) => {
            // The flag is younger than `--fix`, and so are unsafe fixes.
            let safely = format!(
                "$({} | grep -q -e --no-unsafe-fixes && echo --no-unsafe-fixes)",
                call.script("check --help")
            );
            Fix::new(
                "ruff check",
                call,
                &format!("{before} check --fix {safely} {}", without(rest, CHECKING)),
            )
        }
        _ => Fix::in_place(call, "--fix", CHECKING),
    }
}
