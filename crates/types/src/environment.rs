//! What a job needs around it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A language whose toolchain a job can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    /// rustc and cargo.
    Rust,
    /// CPython.
    Python,
    /// Node.js and npm.
    Node,
    /// Go.
    Go,
    /// A Java development kit.
    Java,
}

/// A job's request for a toolchain.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Toolchain {
    /// The language.
    pub language: Language,
    /// The version, range or channel as the job wrote it. Without one, any will do.
    pub version: Option<String>,
}

/// An image, and the variables that it starts with.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Container {
    /// The image's name.
    pub image: String,
    /// Its environment.
    pub env: BTreeMap<String, String>,
}

/// A server that runs beside a job.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Service {
    /// The host name by which a container job reaches it.
    pub name: String,
    /// What to run.
    pub container: Container,
    /// Pairs of the port that the job calls and the port on which the service listens.
    pub ports: Vec<(u16, u16)>,
    /// A shell command that succeeds once the service is ready.
    pub health_command: Option<String>,
}

/// A recipe that a repository wrote for one job, in place of the derived one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenRecipe {
    /// The job's id.
    pub job: String,
    /// The workflow's path or file name, where two workflows use the id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workflow: Option<String>,
    /// The image to run in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// Scripts that only fetch dependencies and set up tools.
    #[serde(default)]
    pub prepare: Vec<String>,
    /// Scripts that build and check the project.
    pub check: Vec<String>,
    /// The version of each language to set up.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tools: BTreeMap<Language, String>,
    /// Variables for every script.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
}
