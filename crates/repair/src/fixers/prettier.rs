//! Prettier.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer};

pub(super) const FIXER: Fixer = (&["prettier"], fix);

fn fix(call: &Invocation, _: &Diagnosis) -> Option<Fix> {
    Fix::in_place(call, "--write", &["--check", "-c", "--list-different", "-l", "--write"])
}
