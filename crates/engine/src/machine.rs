//! What follows what. Pure.

use ci_heal_types::Stage;

use crate::Ending;

/// What a stage did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Happened {
    /// It did its work.
    Done,
    /// It must look again later.
    NotYet,
    /// Its candidate is not the answer, and the ladder goes on.
    Rejected,
    /// There is a patch to hand over and nothing more to try.
    Settled,
    /// What it builds on is gone: the workspaces were lost, or the digest has changed.
    Void,
    /// The task is over.
    Ended(Ending),
}

/// Where a task goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// To this stage, now.
    Run(Stage),
    /// To the same stage, when it is due.
    Wait,
    /// To its outcome.
    End(Ending),
}

/// The transition for one stage's result.
pub fn next(stage: Stage, happened: Happened) -> Next {
    use Stage::{Collect, Observe, Outcome, Publish, Repair, Reproduce, Triage, Verify};
    match (stage, happened) {
        (_, Happened::Ended(ending)) => Next::End(ending),
        (Collect, Happened::Done) => Next::Run(Triage),
        (Triage, Happened::Done) | (Repair | Verify | Publish, Happened::Void) => {
            Next::Run(Reproduce)
        }
        (Reproduce, Happened::Done) | (Repair | Verify, Happened::Rejected) => Next::Run(Repair),
        (Repair, Happened::Done) => Next::Run(Verify),
        (Verify, Happened::Done) | (Reproduce | Repair, Happened::Settled) => Next::Run(Publish),
        (Publish, Happened::Done) => Next::Run(Observe),
        // Once a commit is out, nothing leads back to making another.
        (Collect | Triage | Reproduce | Repair | Verify | Publish | Observe | Outcome, _) => {
            Next::Wait
        }
    }
}
