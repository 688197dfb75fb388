//! Spotless, under Gradle or Maven.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer, only, says};

pub(super) const FIXER: Fixer = (&["gradle", "gradlew", "mvn", "mvnw"], fix);

fn fix(call: &Invocation, diagnosis: &Diagnosis) -> Option<Fix> {
    let goal = if call.tool.starts_with("gradle") { "spotlessApply" } else { "spotless:apply" };
    let options = only(
        &call.arguments,
        &["-B", "--batch-mode", "--no-daemon", "-f=", "--file=", "-p=", "-pl=", "-s="],
    );
    Fix::new("spotless", call, &format!("{options} {goal}"))
        .filter(|_| says(diagnosis, &["spotless"]))
}
