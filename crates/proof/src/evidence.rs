//! What was run and what came of it, in a form that outlives the workspaces.

use ci_heal_sandbox::{Backend, Resolved};
use ci_heal_types::{Diagnosis, Failure, TestCounts};
use ci_heal_workflow::{Recipe, Role};
use serde::{Deserialize, Serialize};

/// How a job fared here, unpatched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    /// It passes.
    Passing,
    /// It fails as it did in CI, or, for a folder, the same way twice.
    Reproduced,
    /// It failed in CI, and does not fail that way here.
    NotReproduced,
    /// It passes and fails on the same source.
    Flaky,
    /// It cannot be judged here.
    Unsupported,
}

/// One leg of one job, unpatched.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobEvidence {
    /// The workflow's path.
    pub workflow: String,
    /// The job's id.
    pub id: String,
    /// The leg's name.
    pub name: String,
    /// How it fared.
    pub status: JobStatus,
    /// Why, where the status needs a reason.
    pub reason: Option<String>,
    /// Other legs that come to the same commands and tools.
    pub same_as: Vec<String>,
    /// What isolated it, if it ran.
    pub sandbox: Option<Backend>,
    /// The image that it ran in, by digest.
    pub image: Option<String>,
    /// The toolchains that really ran.
    pub tools: Vec<Resolved>,
    /// Whether it ran on the system and with the toolchains that it asks for.
    pub is_faithful: bool,
    /// Whether it ran on the merge into the base, because the head alone did not fail.
    pub on_merge: bool,
    /// Its steps.
    pub steps: Vec<StepEvidence>,
    /// Whether CI failed it.
    pub failed_in_ci: bool,
    /// CI's failure, unless its log is gone.
    pub ci: Option<Diagnosis>,
    /// Ours.
    pub here: Option<Diagnosis>,
    /// The tests that ran.
    pub tests: TestCounts,
    /// What CI does and we did not.
    pub left_to_ci: Vec<String>,
}

/// One step of one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepEvidence {
    /// Its name.
    pub name: String,
    /// Its role.
    pub role: Role,
    /// Whether it passed, if it ran.
    pub passed: Option<bool>,
    /// How long it took.
    pub seconds: f64,
}

/// One leg of one job, under a patch.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckedJob {
    /// The leg's name.
    pub name: String,
    /// Whether it failed unpatched.
    pub was_failing: bool,
    /// Whether all of it that can be judged here passes now.
    pub passes: bool,
    /// The check steps that pass.
    pub steps: Vec<String>,
    /// The tests that ran unpatched.
    pub tests_before: TestCounts,
    /// The tests that ran under the patch.
    pub tests_after: TestCounts,
}

impl JobEvidence {
    /// A job that was not run.
    pub(crate) fn unsupported(recipe: &Recipe, reason: impl ToString) -> Self {
        Self::unknown(&recipe.workflow, &recipe.id, &recipe.name, reason)
    }

    /// The same, with how the job failed in CI.
    pub(crate) fn after(self, failure: Option<&Failure>) -> Self {
        Self {
            failed_in_ci: failure.is_some(),
            ci: failure.and_then(|failure| failure.diagnosis.clone()),
            ..self
        }
    }

    pub(crate) fn unknown(workflow: &str, id: &str, name: &str, reason: impl ToString) -> Self {
        Self {
            workflow: workflow.to_owned(),
            id: id.to_owned(),
            name: name.to_owned(),
            status: JobStatus::Unsupported,
            reason: Some(reason.to_string()),
            same_as: Vec::new(),
            sandbox: None,
            image: None,
            tools: Vec::new(),
            is_faithful: false,
            on_merge: false,
            steps: Vec::new(),
            failed_in_ci: false,
            ci: None,
            here: None,
            tests: TestCounts::default(),
            left_to_ci: Vec::new(),
        }
    }
}
