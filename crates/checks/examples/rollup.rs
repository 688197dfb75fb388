//! A cancelled check is neither a failure nor a pass.

use ci_heal_types::{Check, CheckKind, CheckStatus, Conclusion, RollupConclusion};

fn main() {
    let conclusion = Some(Conclusion::Cancelled);
    let check = Check {
        name: "test".into(),
        workflow: None,
        kind: CheckKind::CheckRun,
        status: CheckStatus::Completed,
        conclusion,
        url: None,
    };
    assert_eq!(ci_heal_checks::rollup(&[check]).conclusion, RollupConclusion::None);
}
