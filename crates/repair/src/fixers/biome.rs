//! Biome. Its `--write` applies safe fixes only.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer, subcommand, without};

pub(super) const FIXER: Fixer = (&["biome"], fix);

fn fix(call: &Invocation, _: &Diagnosis) -> Option<Fix> {
    let (_, verb, rest) = subcommand(call);
    let verb = ["check", "lint", "format"]
        .into_iter()
        .find(|known| *known == verb)
        .or((verb == "ci").then_some("check"))?;
    // Before 1.8 the flag was `--apply`.
    let flag = format!(
        "$({} | grep -q -e --write && echo --write || echo --apply)",
        call.script(&format!("{verb} --help"))
    );
    Fix::new("biome", call, &format!("{verb} {flag} {}", without(rest, &["--unsafe", "--write"])))
}
