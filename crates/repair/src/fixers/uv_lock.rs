//! A stale `uv.lock`. `uv lock` keeps every version that still fits.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer, only};

pub(super) const FIXER: Fixer = (&["uv"], fix);

fn fix(call: &Invocation, diagnosis: &Diagnosis) -> Option<Fix> {
    let lock =
        call.script(&format!("lock {}", only(&call.arguments, &["--project=", "--directory="])));
    Fix::lockfile(
        call,
        diagnosis,
        &["needs to be updated"],
        format!("unset UV_LOCKED UV_FROZEN\n{lock}"),
    )
}
