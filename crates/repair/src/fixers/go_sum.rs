//! A stale `go.sum`.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer};

pub(super) const FIXER: Fixer = (&["go"], fix);

fn fix(call: &Invocation, diagnosis: &Diagnosis) -> Option<Fix> {
    Fix::lockfile(call, diagnosis, &["go.sum"], call.script("mod tidy"))
}
