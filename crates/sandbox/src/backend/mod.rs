//! A backend's one job is to start the agent with the right view of the machine.

mod bubblewrap;
mod child;
#[cfg_attr(not(feature = "docker"), path = "no_docker.rs")]
mod docker;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::agent::protocol::AGENT_FLAG;
use crate::{Error, Sandbox, SessionRequest, Workspace};

/// Where an isolated session finds its home, as on GitHub's runners.
pub(crate) const HOME: &str = "/home/runner";
/// The id of the user and group `runner`.
pub(crate) const RUNNER_ID: u32 = 1001;
/// Where an isolated session finds its agent.
const AGENT: &str = "/run/ci-heal/agent";
/// Where an isolated session finds the sockets that lead out.
pub(crate) const SOCKETS: &str = "/run/ci-heal/sockets";

/// What isolates a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Backend {
    /// Linux namespaces, through `bwrap`.
    Bubblewrap,
    /// Containers.
    Docker,
    /// Nothing: commands run as the operator, with a reduced environment.
    TrustedLocal,
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// All that a backend is told.
pub(crate) struct Launch<'a> {
    pub(crate) sandbox: &'a Sandbox,
    pub(crate) workspace: &'a Workspace,
    pub(crate) request: &'a SessionRequest,
    /// Host folders and files to show read-only, at their own paths.
    pub(crate) read_only: Vec<PathBuf>,
    /// The host folder to show at [`SOCKETS`].
    pub(crate) sockets: Option<&'a Path>,
    /// It installs system packages into an image: as root, and without the workspace.
    pub(crate) builds_layer: bool,
}

/// A running agent. Dropping it ends the sandbox too, though perhaps not at once.
pub(crate) struct Agent {
    pub(crate) input: Box<dyn AsyncWrite + Send + Unpin>,
    pub(crate) output: Box<dyn AsyncRead + Send + Unpin>,
    pub(crate) handle: Box<dyn Handle>,
    /// The variables that the machine or image comes with, `PATH` among them.
    pub(crate) env: BTreeMap<String, String>,
}

#[async_trait]
pub(crate) trait Handle: Send + Sync {
    /// Waits until no process of the sandbox is left, once the agent's input is closed. Gives what the backend complained of.
    async fn finish(self: Box<Self>) -> String;

    /// Keeps the sandbox's root as an image, where it is one that can be written.
    async fn keep_as(&self, _repository: &str, _tag: &str) -> Result<(), Error> {
        Err(Error::Unsupported("only Docker keeps images".to_owned()))
    }
}

impl Backend {
    /// Checks that the backend works on this machine.
    pub async fn probe(self) -> Result<(), Error> {
        match self {
            Self::Bubblewrap => bubblewrap::probe().await,
            Self::Docker => docker::probe().await,
            Self::TrustedLocal => Ok(()),
        }
    }

    /// Whether a session has a view of the machine of its own.
    pub fn isolates(self) -> bool {
        self != Self::TrustedLocal
    }

    pub(crate) async fn launch(self, launch: &Launch<'_>) -> Result<Agent, Error> {
        match self {
            Self::Docker => docker::launch(launch).await,
            _ if !launch.request.services.is_empty() => Err(Error::Unsupported(format!(
                "its services need Docker, and the sandbox is {self}"
            ))),
            Self::Bubblewrap => {
                child::spawn(bubblewrap::command(launch)?, bubblewrap::PATH.to_owned())
            }
            Self::TrustedLocal => {
                let mut command = std::process::Command::new(&launch.sandbox.agent);
                command.arg(AGENT_FLAG);
                child::spawn(command, std::env::var("PATH").unwrap_or_default())
            }
        }
    }
}
