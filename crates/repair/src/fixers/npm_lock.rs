//! A stale `package-lock.json`.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer, only};

pub(super) const FIXER: Fixer = (&["npm"], fix);

fn fix(call: &Invocation, diagnosis: &Diagnosis) -> Option<Fix> {
    let options = only(&call.arguments, &["--prefix=", "--legacy-peer-deps", "--force"]);
    let script = call.script(&format!("install --package-lock-only --ignore-scripts {options}"));
    Fix::lockfile(call, diagnosis, &["in sync", "from lock file", "lock file's"], script)
}
