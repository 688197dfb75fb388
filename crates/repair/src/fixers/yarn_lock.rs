//! A stale `yarn.lock`. Yarn 1 and its successors have different flags.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer, only, says};

pub(super) const FIXER: Fixer = (&["yarn"], fix);

fn fix(call: &Invocation, diagnosis: &Diagnosis) -> Option<Fix> {
    let flags = if says(diagnosis, &["yn0028"]) {
        "--mode=update-lockfile --no-immutable"
    } else {
        "--ignore-scripts"
    };
    let script = call.script(&format!("{} install {flags}", only(&call.arguments, &["--cwd="])));
    Fix::lockfile(call, diagnosis, &["yn0028", "lockfile needs to be updated"], script)
}
