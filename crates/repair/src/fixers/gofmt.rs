//! gofmt, and the formatters that take its flags.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer};

pub(super) const FIXER: Fixer = (&["gofmt", "goimports", "gofumpt"], fix);

fn fix(call: &Invocation, _: &Diagnosis) -> Option<Fix> {
    Fix::in_place(call, "-w", &["-l", "-d", "-w"])
}
