//! rustfmt, by itself or through cargo.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer, subcommand, without};

pub(super) const FIXER: Fixer = (&["cargo", "rustfmt"], fix);

fn fix(call: &Invocation, _: &Diagnosis) -> Option<Fix> {
    let formats = call.tool == "rustfmt" || subcommand(call).1 == "fmt";
    Fix::new("rustfmt", call, &without(&call.arguments, &["--check", "--write-mode"]))
        .filter(|_| formats)
}
