//! golangci-lint.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer, subcommand, without};

pub(super) const FIXER: Fixer = (&["golangci-lint"], fix);

fn fix(call: &Invocation, _: &Diagnosis) -> Option<Fix> {
    match subcommand(call) {
        (before, "run", rest) => {
            Fix::new(&call.tool, call, &format!("{before} run --fix {}", without(rest, &["--fix"])))
        }
        (_, "fmt", _) => Fix::in_place(call, "", &["--diff", "-d", "--diff-colored"]),
        _ => None,
    }
}
