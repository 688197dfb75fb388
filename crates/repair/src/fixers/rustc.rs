//! rustc's machine-applicable suggestions, through `cargo fix`.

use ci_heal_types::Diagnosis;
use ci_heal_workflow::Invocation;

use super::{Fix, Fixer, Reach, only, says, subcommand};

pub(super) const FIXER: Fixer = (&["cargo"], fix);

fn fix(call: &Invocation, diagnosis: &Diagnosis) -> Option<Fix> {
    const SELECTION: &[&str] = &[
        "--all",
        "--workspace",
        "--all-targets",
        "--all-features",
        "--no-default-features",
        "--lib",
        "--bins",
        "--tests",
        "--examples",
        "--benches",
        "--features=",
        "-F=",
        "--package=",
        "-p=",
        "--exclude=",
        "--manifest-path=",
        "--target=",
    ];
    let (toolchain, "check" | "build" | "test" | "nextest", rest) = subcommand(call) else {
        return None;
    };
    let arguments =
        format!("{toolchain} fix --allow-no-vcs --broken-code {}", only(rest, SELECTION));
    Some(
        Fix::new("rustc", call, &arguments)
            .filter(|_| says(diagnosis, &["could not compile"]))?
            .reaching(Reach::Named),
    )
}
