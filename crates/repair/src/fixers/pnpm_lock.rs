//! A stale `pnpm-lock.yaml`.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer, only};

pub(super) const FIXER: Fixer = (&["pnpm"], fix);

fn fix(call: &Invocation, diagnosis: &Diagnosis) -> Option<Fix> {
    let options = only(&call.arguments, &["--dir=", "-C="]);
    let script = call.script(&format!(
        "install --lockfile-only --no-frozen-lockfile --ignore-scripts {options}"
    ));
    Fix::lockfile(
        call,
        diagnosis,
        &["outdated_lockfile", "lockfile_config_mismatch", "frozen-lockfile"],
        script,
    )
}
