//! Exit statuses. Scripts rely on them, and they are assigned only here.

use std::process::ExitCode;

use ci_heal_ops::Error;
use ci_heal_types::Outcome;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Success = 0,
    /// Something failed: GitHub refused, or there is no sandbox.
    Failed = 1,
    /// The call or the configuration is wrong.
    Usage = 2,
    /// Not healed, or the patch is rejected.
    NotHealed = 3,
    Pending = 4,
    Interrupted = 130,
}

impl Status {
    pub(crate) fn of_outcome(outcome: Option<Outcome>) -> Self {
        match outcome {
            Some(Outcome::Healed | Outcome::Verified | Outcome::AlreadyGreen) => Self::Success,
            Some(Outcome::Pending) | None => Self::Pending,
            Some(_) => Self::NotHealed,
        }
    }

    pub(crate) fn of_error(error: &Error) -> Self {
        match error {
            Error::Interrupted => Self::Interrupted,
            error if error.is_usage() => Self::Usage,
            _ => Self::Failed,
        }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}
