//! Clippy. `--fix` applies only the suggestions that it is sure of, but to every target.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer, Reach, subcommand, without};

pub(super) const FIXER: Fixer = (&["cargo"], fix);

fn fix(call: &Invocation, _: &Diagnosis) -> Option<Fix> {
    let (toolchain, "clippy", rest) = subcommand(call) else { return None };
    Some(
        Fix::new(
            "clippy",
            call,
            &format!("{toolchain} clippy --fix --allow-no-vcs {}", without(rest, &["--fix"])),
        )?
        .reaching(Reach::Named),
    )
}
