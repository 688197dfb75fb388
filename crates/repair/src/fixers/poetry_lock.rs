//! A stale `poetry.lock`. Poetry 1 upgrades everything unless told not to; Poetry 2 does not, and dropped the flag.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer, only};

pub(super) const FIXER: Fixer = (&["poetry"], fix);

fn fix(call: &Invocation, diagnosis: &Diagnosis) -> Option<Fix> {
    let flag =
        format!("$({} | grep -q -e --no-update && echo --no-update)", call.script("lock --help"));
    let script =
        call.script(&format!("lock {flag} {}", only(&call.arguments, &["--directory=", "-C="])));
    Fix::lockfile(call, diagnosis, &["poetry.lock"], script)
}
