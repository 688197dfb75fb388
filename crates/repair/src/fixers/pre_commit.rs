//! pre-commit and prek, whose hooks fix as they check. One hook can leave work for another.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer, subcommand};

pub(super) const FIXER: Fixer = (&["pre-commit", "prek"], fix);

fn fix(call: &Invocation, _: &Diagnosis) -> Option<Fix> {
    Fix::in_place(call, "", &[]).filter(|_| matches!(subcommand(call).1, "run" | ""))
}
