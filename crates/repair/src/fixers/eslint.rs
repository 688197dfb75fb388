//! ESLint.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer, has};

pub(super) const FIXER: Fixer = (&["eslint"], fix);

fn fix(call: &Invocation, _: &Diagnosis) -> Option<Fix> {
    // Warnings are not ours to fix unless they fail the check.
    Fix::in_place(
        call,
        if has(call, &["--max-warnings"]) { "--fix" } else { "--fix --quiet" },
        &["--fix", "--fix-dry-run"],
    )
}
