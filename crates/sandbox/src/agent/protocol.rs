//! What the host and the agent say to each other: JSON lines one way, and frames of bytes the other.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Limits;

/// The argument that makes a program the agent.
pub(crate) const AGENT_FLAG: &str = "--ci-heal-sandbox-agent";
/// A frame is its kind, its length in four big-endian bytes, and that many bytes.
pub(crate) const MAX_FRAME: usize = 64 * 1024;
pub(crate) const OUTPUT_FRAME: u8 = 1;
/// Holds an [`Exit`](crate::Exit) as JSON.
pub(crate) const EXIT_FRAME: u8 = 2;

/// Variables travel here and not as arguments, where any process could read them.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// Sent once, first. Without limits, the agent shares the host's processes.
    Start {
        limits: Option<Limits>,
        relays: Vec<Relay>,
        /// Ports of services that should be listening before any command runs.
        awaited_ports: Vec<u16>,
    },
    Run {
        arguments: Vec<String>,
        directory: String,
        env: BTreeMap<String, String>,
        takes_input: bool,
    },
    /// Bytes for the running command. None at all close its input.
    Input(Vec<u8>),
}

/// A port on the sandbox's loopback, and where connections to it go.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Relay {
    pub(crate) port: u16,
    pub(crate) target: RelayTarget,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum RelayTarget {
    /// The host's proxy, except for these names, which mean the sandbox's own loopback.
    Proxy {
        socket: String,
        own_names: Vec<String>,
    },
    Socket(String),
    Port(u16),
}
