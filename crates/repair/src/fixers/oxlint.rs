//! Oxlint. Its `--fix` leaves out suggestions and dangerous fixes.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer};

pub(super) const FIXER: Fixer = (&["oxlint"], fix);

fn fix(call: &Invocation, _: &Diagnosis) -> Option<Fix> {
    Fix::in_place(call, "--fix", &["--fix"])
}
