//! A stale `Cargo.lock`. `--workspace` adds and removes what the manifests ask for, and upgrades nothing.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer, only, subcommand};

pub(super) const FIXER: Fixer = (&["cargo"], fix);

fn fix(call: &Invocation, diagnosis: &Diagnosis) -> Option<Fix> {
    let (toolchain, _, rest) = subcommand(call);
    let toolchain = toolchain.split(' ').find(|word| word.starts_with('+')).unwrap_or_default();
    let script = call
        .script(&format!("{toolchain} update --workspace {}", only(rest, &["--manifest-path="])));
    Fix::lockfile(call, diagnosis, &["--locked was passed", "--frozen was passed"], script)
}
