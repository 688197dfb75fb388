//! isort.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer};

pub(super) const FIXER: Fixer = (&["isort"], fix);

fn fix(call: &Invocation, _: &Diagnosis) -> Option<Fix> {
    Fix::in_place(call, "", &["--check", "--check-only", "-c", "--diff", "--df"])
}
