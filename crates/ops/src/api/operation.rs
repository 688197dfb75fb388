//! What an operation is, and how its failure travels.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Instance;
use crate::Error;

/// An operation's arguments. Their names are the same in a route and in an MCP tool.
pub trait Operation:
    Serialize + DeserializeOwned + JsonSchema + Clone + Send + Sync + 'static
{
    /// What it gives.
    type Answer: Serialize + DeserializeOwned + JsonSchema + Send + 'static;

    /// Where a server offers it.
    const ROUTE: Route;

    /// Whether its answer comes from GitHub alone, and so is the same wherever it runs.
    const IS_STATELESS: bool = false;

    /// Takes out the name of the member that it is meant for.
    fn take_instance(&mut self) -> Option<String> {
        None
    }

    /// Does the work here. Callers use [`Instance::call`], which also finds a member.
    fn perform(
        self,
        instance: &Instance,
    ) -> impl Future<Output = Result<Self::Answer, Error>> + Send;
}

/// An operation's place in the REST API.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    /// A `POST` carries the arguments as JSON, and the others in the query.
    pub method: Method,
    /// The path. `{id}` stands for the argument of that name.
    pub path: &'static str,
    /// Its `operationId`.
    pub name: &'static str,
}

/// The HTTP methods that routes use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Reads.
    Get,
    /// Starts or changes something.
    Post,
    /// Ends something.
    Delete,
}

/// Why a request gave no result.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    /// The kind of failure.
    pub error: ProblemKind,
    /// The cause, and what to do about it.
    pub message: String,
}

/// The kinds of failure, each with an HTTP status of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    /// The call or the configuration is wrong.
    BadRequest,
    /// The API token or the signature is missing or wrong.
    Unauthorized,
    /// The repository, host or origin is not one that is served.
    Forbidden,
    /// What was asked for is not there.
    NotFound,
    /// The route takes another method.
    MethodNotAllowed,
    /// The request took too long to arrive.
    Timeout,
    /// The task cannot do that now.
    Conflict,
    /// The request is too large.
    TooLarge,
    /// GitHub's rate limit or one of our own bounds is used up.
    Busy,
    /// Something failed here.
    Internal,
    /// GitHub or a member refused, or could not be reached.
    Upstream,
    /// The server is stopping.
    Unavailable,
}

impl ProblemKind {
    /// Its HTTP status.
    pub fn status(self) -> u16 {
        match self {
            Self::BadRequest => 400,
            Self::Unauthorized => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::Timeout => 408,
            Self::Conflict => 409,
            Self::TooLarge => 413,
            Self::Busy => 429,
            Self::Internal => 500,
            Self::Upstream => 502,
            Self::Unavailable => 503,
        }
    }

    /// A problem of this kind.
    pub fn because(self, message: impl Into<String>) -> Problem {
        Problem { error: self, message: message.into() }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        use ci_heal_engine::Error::{GitHub, WrongState};
        use ci_heal_github::Error::{RateLimited, Refused};
        let kind = match &error {
            Error::Refused(problem) => problem.error,
            error if error.is_usage() => ProblemKind::BadRequest,
            Error::NotFound(_) | Error::Engine(GitHub(Refused { status: 404, .. })) => {
                ProblemKind::NotFound
            }
            Error::Engine(WrongState(_)) => ProblemKind::Conflict,
            Error::Engine(GitHub(RateLimited { .. })) => ProblemKind::Busy,
            Error::Engine(GitHub(_)) | Error::NoAnswer { .. } => ProblemKind::Upstream,
            Error::Interrupted => ProblemKind::Unavailable,
            _ => ProblemKind::Internal,
        };
        kind.because(error.to_string())
    }
}
