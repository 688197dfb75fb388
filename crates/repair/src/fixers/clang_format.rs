//! clang-format.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer};

pub(super) const FIXER: Fixer = (&["clang-format"], fix);

fn fix(call: &Invocation, _: &Diagnosis) -> Option<Fix> {
    Fix::in_place(
        call,
        "-i",
        &[
            "-i",
            "--dry-run",
            "-n",
            "--Werror",
            "-Werror",
            "--output-replacements-xml",
            "-output-replacements-xml",
        ],
    )
}
