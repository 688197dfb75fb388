//! One failed job, as CI saw it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Conclusion, Diagnosis, Inventory};

/// One failed job of one attempt of a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    /// The run's id.
    pub run: u64,
    /// The run's attempt, from 1.
    pub attempt: u64,
    /// The job's id.
    pub job: u64,
    /// The job's name, as GitHub formed it.
    pub name: String,
    /// The path of the workflow file.
    pub workflow: String,
    /// The event that started the run.
    pub event: String,
    /// The job's page.
    pub url: Option<String>,
    /// When the job started, in RFC 3339.
    pub started_at: Option<String>,
    /// The job's steps.
    pub steps: Vec<JobStep>,
    /// What the log says. Absent when the log is gone.
    pub diagnosis: Option<Diagnosis>,
    /// The tests that ran in CI.
    pub inventory: Inventory,
    /// What CI installed and checked out.
    pub facts: LogFacts,
}

/// A step of a job, as GitHub lists it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobStep {
    /// Its name in GitHub's interface.
    pub name: String,
    /// How it ended.
    pub conclusion: Option<Conclusion>,
    /// How long it ran.
    pub seconds: Option<u64>,
}

/// The versions and commits that a job used. Each value is one word of letters, digits and `._+!-`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LogFacts {
    /// The version last installed of each Python package, by its normalised name (`typing-extensions`).
    pub python_packages: BTreeMap<String, String>,
    /// The exact version of each language that was set up.
    pub toolchains: BTreeMap<String, String>,
    /// The head and base commits of the merge that was checked out.
    pub merge: Option<(String, String)>,
}

impl Failure {
    /// What makes it the same as another failure: its signature, or where the log is gone, its job and step.
    pub fn identity(&self) -> String {
        let signature = self.diagnosis.as_ref().and_then(|diagnosis| diagnosis.signature.as_ref());
        let step = self.failed_step().map_or("", |step| &step.name);
        signature.map_or_else(|| format!("{}\n{step}", self.name), ToString::to_string)
    }

    /// The step that failed the job.
    pub fn failed_step(&self) -> Option<&JobStep> {
        self.steps.iter().find(|step| step.conclusion.is_some_and(Conclusion::is_failing))
    }
}
