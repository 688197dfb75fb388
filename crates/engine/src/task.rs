//! All that is known of a task. It is saved whole after each stage.

use std::time::Duration;

use ci_heal_policy::{Digest, LoweredBudget};
use ci_heal_proof::{JobEvidence, VerifiedPatch};
use ci_heal_state::TaskRecord;
use ci_heal_types::{Check, CommitId, Failure, Method, RepoPath, Stage, Target, TaskId, Violation};
use serde::{Deserialize, Serialize};

use crate::{Ending, Error, Source};

/// A task as the store has it.
#[derive(Clone, Debug)]
pub struct Task {
    /// Its number.
    pub id: TaskId,
    /// The stage that runs next.
    pub stage: Stage,
    /// When that is due, in milliseconds since 1970.
    pub due_at: i64,
    /// When it was last saved.
    pub updated_at: i64,
    /// What its stages have found.
    pub state: TaskState,
}

/// What the caller asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    /// The jobs to look at, by id or name. None means all.
    pub jobs: Vec<String>,
    /// Whether to stop at the verified patch.
    pub dry_run: bool,
    /// A lower limit on cycles.
    pub max_cycles: Option<u32>,
    /// A lower limit on time.
    pub max_elapsed: Option<Duration>,
}

/// What a task's stages have found.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskState {
    /// What it is aimed at.
    pub target: Target,
    /// What the caller asked for.
    pub request: Request,
    /// When work on the target began, in milliseconds since 1970. It passes from one cycle to the next.
    pub started_at: i64,
    /// Since when it has waited for a first check.
    pub waiting_since: i64,
    /// What it waits for.
    pub waiting_for: Option<String>,
    /// The pull request's head.
    pub head: Option<CommitId>,
    /// The commits and branches involved.
    pub source: Option<Source>,
    /// The checks on the head.
    pub checks: Vec<Check>,
    /// The jobs that CI failed.
    pub failures: Vec<Failure>,
    /// The digest under which the evidence was gathered.
    pub digest: Option<Digest>,
    /// How each job fared here, unpatched.
    pub jobs: Vec<JobEvidence>,
    /// Each candidate, in order.
    pub attempts: Vec<Attempt>,
    /// How many candidates a model or an agent was asked for.
    pub candidates_used: u32,
    /// The best patch that passed.
    pub verified: Option<VerifiedPatch>,
    /// The attempt whose patch is handed over.
    pub chosen: Option<usize>,
    /// Why the ladder stopped short of a whole fix.
    pub shortfall: Option<Ending>,
    /// A person has approved the chosen patch.
    pub is_approved: bool,
    /// Our commit, once it is pushed.
    pub commit: Option<CommitId>,
    /// How it ended.
    pub ending: Option<Ending>,
}

/// One candidate, and what became of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    /// The highest rung that had a hand in it.
    pub method: Method,
    /// The tools that made it, or its author's reasons.
    pub explanation: String,
    /// The whole patch on the head.
    pub diff: String,
    /// The files that it changes.
    pub changed_files: Vec<RepoPath>,
    /// Changes of a fixer that were left out.
    pub left_out: Vec<Violation>,
    /// Why it is not a whole fix.
    pub violations: Vec<Violation>,
}

impl TryFrom<TaskRecord> for Task {
    type Error = Error;

    fn try_from(record: TaskRecord) -> Result<Self, Error> {
        Ok(Self {
            id: record.id,
            stage: record.stage,
            due_at: record.due_at,
            updated_at: record.updated_at,
            state: serde_json::from_value(record.checkpoint)?,
        })
    }
}

impl Task {
    /// Takes up a task that had ended. The time that it used stays used; the time for which it lay still does not count.
    pub(crate) fn reopen_at(&mut self, stage: Stage) {
        let now = crate::now();
        self.state.started_at += now - self.updated_at;
        (self.stage, self.state.ending, self.state.waiting_since) = (stage, None, now);
    }
}

impl TaskState {
    pub(crate) fn new(target: Target, head: Option<CommitId>, request: Request) -> Self {
        Self {
            target,
            request,
            started_at: crate::now(),
            waiting_since: crate::now(),
            waiting_for: None,
            head,
            source: None,
            checks: Vec::new(),
            failures: Vec::new(),
            digest: None,
            jobs: Vec::new(),
            attempts: Vec::new(),
            candidates_used: 0,
            verified: None,
            chosen: None,
            shortfall: None,
            is_approved: false,
            commit: None,
            ending: None,
        }
    }

    /// The attempt whose patch is handed over.
    pub fn chosen(&self) -> Option<&Attempt> {
        self.attempts.get(self.chosen?)
    }

    /// Forgets a verdict that no longer holds. Its approval goes with it.
    pub(crate) fn void_verdict(&mut self) {
        (self.verified, self.chosen, self.shortfall, self.is_approved) = (None, None, None, false);
    }
}

impl Request {
    pub(crate) fn budget(&self) -> LoweredBudget {
        LoweredBudget {
            cycles: self.max_cycles,
            elapsed: self.max_elapsed,
            ..LoweredBudget::default()
        }
    }
}
