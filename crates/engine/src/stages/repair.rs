//! Repair: the next candidate from the ladder, cheapest rung first.

use ci_heal_git::Folder;
use ci_heal_proof::{Bench, Candidate, OpenFailure};
use ci_heal_repair::{ModelError, Proposal, Purse, Setback, Situation, run_fixers};
use ci_heal_types::{Diagnosis, Method, PatchedFiles, RepoPath, Target, Violation};

use ci_heal_workflow::Role;

use super::{Finding, Work, memory, source_of};
use crate::ending::some_of;
use crate::{Attempt, Ending, Error, Happened, Progress, Repairer, TaskState, count};

/// Fixers stack until nothing changes. Two that undo each other would never get there.
const MAX_FIXER_ROUNDS: u32 = 8;

/// How far the ladder has been climbed.
#[derive(Default)]
pub(super) struct Ladder {
    /// What lower rungs have achieved without harm, and what still fails under it.
    pub(super) foundation: Candidate,
    pub(super) failures: Vec<OpenFailure>,
    /// A candidate that the fixers have not seen yet, and what fails under it.
    pub(super) for_fixers: Option<(Candidate, Vec<OpenFailure>)>,
    /// The candidate that waits to be verified.
    pub(super) candidate: Option<Candidate>,
    pub(super) setbacks: Vec<Setback>,
    has_recalled: bool,
    fixer_rounds: u32,
    /// Changes of fixers that were left out, for the next attempt's record.
    left_out: Vec<Violation>,
}

impl Ladder {
    pub(super) fn new(failures: Vec<OpenFailure>) -> Self {
        Self {
            for_fixers: Some((Candidate::default(), failures.clone())),
            failures,
            ..Self::default()
        }
    }

    /// Records a candidate, and hands it to the verify stage.
    async fn offer(
        &mut self,
        bench: &Bench,
        state: &mut TaskState,
        candidate: Candidate,
        method: Method,
        explanation: String,
    ) -> Result<Finding, Error> {
        let (patch, subject) = (candidate.patch(), bench.subject());
        let changed_files: Vec<RepoPath> = patch.paths().cloned().collect();
        let author = if method == Method::Fixer {
            explanation.clone()
        } else {
            format!("the {}", method.to_string().replace("remembered", "remembered patch"))
        };
        let summary = format!("{author} changed {}", count(changed_files.len(), "file"));
        // A fixer's finishing touch leaves the reasons of the model whose work it tidies.
        let below = state
            .attempts
            .last()
            .filter(|_| method == Method::Fixer && candidate.has_untrusted_code());
        let (method, explanation) = below.map_or((method, explanation), |below| {
            (below.method.max(method), below.explanation.clone())
        });
        let diff = subject.mirror.diff(&subject.head, &patch).await?;
        state.attempts.push(Attempt {
            method,
            explanation,
            diff,
            changed_files,
            left_out: self.left_out.clone(),
            violations: Vec::new(),
        });
        self.candidate = Some(candidate);
        Happened::Done.saying(summary)
    }
}

impl Work<'_> {
    pub(super) async fn repair(&mut self, state: &mut TaskState) -> Result<Finding, Error> {
        let (Some(proof), Some(ladder)) = (&mut self.proof, &mut self.ladder) else {
            return Happened::Void.saying("the workspaces are gone");
        };
        let bench = std::sync::Arc::clone(proof.bench());
        if !std::mem::replace(&mut ladder.has_recalled, true)
            && let Some(candidate) =
                memory::recall(&self.engine.store, proof, &source_of(state)?.project).await?
        {
            return ladder
                .offer(
                    &bench,
                    state,
                    candidate,
                    Method::Remembered,
                    "it mended the same failure before".to_owned(),
                )
                .await;
        }
        if let Some((below, failures)) =
            ladder.for_fixers.take().filter(|_| ladder.fixer_rounds < MAX_FIXER_ROUNDS)
        {
            ladder.fixer_rounds += 1;
            let fixed = run_fixers(proof, &failures, &below).await?;
            ladder.left_out.retain(|known| !fixed.left_out.contains(known));
            ladder.left_out.extend(fixed.left_out);
            let candidate = below.with(Method::Fixer, fixed.patch.clone());
            if !fixed.patch.is_empty() && !candidate.patch().is_empty() {
                return ladder
                    .offer(&bench, state, candidate, Method::Fixer, some_of(&fixed.tools))
                    .await;
            }
        }
        let mut shortfall = match self.ask_repairer(state).await? {
            Ok(finding) => return Ok(finding),
            Err(shortfall) => shortfall,
        };
        if let Some(ladder) = self.ladder.as_ref().filter(|ladder| !ladder.left_out.is_empty()) {
            shortfall.message.push_str(&format!(
                " Left out of what the fixers did: {}.",
                some_of(&ladder.left_out)
            ));
        }
        match &state.verified {
            Some(_) => {
                state.shortfall = Some(shortfall);
                Happened::Settled.saying("nothing mends the rest")
            }
            None if self.proof.as_ref().is_some_and(|proof| proof.failures().is_empty()) => {
                Ending::without_reproduction(&state.jobs).ends()
            }
            None => shortfall.ends(),
        }
    }

    /// Asks the model or the agent for one candidate, or says why the ladder ends here.
    async fn ask_repairer(
        &mut self,
        state: &mut TaskState,
    ) -> Result<Result<Finding, Ending>, Error> {
        if let Some(failures @ [first, ..]) =
            self.ladder.as_ref().map(|ladder| ladder.failures.as_slice())
            && failures.iter().all(|failure| failure.step.role == Role::Prepare)
        {
            return Ok(Err(Ending::installation_fails(&first.step.name)));
        }
        let budget = self
            .proof
            .as_ref()
            .map_or_else(|| self.budget(state), |proof| proof.bench().policy().budget.clone());
        let (Some(repairer), Some(lease), Some(proof), Some(ladder)) =
            (&self.engine.repairer, self.lease, &mut self.proof, &mut self.ladder)
        else {
            return Ok(Err(Ending::no_model()));
        };
        if state.candidates_used >= budget.candidates {
            return Ok(Err(Ending::out_of_candidates(&state.attempts)));
        }
        let (bench, below) = (std::sync::Arc::clone(proof.bench()), ladder.foundation.patch());
        let failures: Vec<(String, Diagnosis)> = match ladder.failures.as_slice() {
            [] => state
                .jobs
                .iter()
                .filter_map(|job| Some((job.name.clone(), job.ci.clone()?)))
                .collect(),
            open => open
                .iter()
                .map(|failure| (failure.job.clone(), failure.diagnosis.clone()))
                .collect(),
        };
        let blob = |path: &RepoPath| {
            below.get(path).map_or_else(|| bench.head().blob(path), |change| change.after.clone())
        };
        let files = PatchedFiles { base: bench.head(), patch: &below };
        // For a folder, the change that broke it is most likely the work that is not committed yet.
        let uncommitted = match &state.target {
            Target::Local(path) => Folder::open(path)?
                .changes_since(&bench.subject().mirror, &bench.subject().head, "HEAD")
                .await
                .ok(),
            Target::PullRequest(_) | Target::Branch(_) | Target::Log(_) => None,
        };
        let situation = Situation {
            failures: &failures,
            files: &files,
            blob: &blob,
            rules: bench.rules(),
            change: bench.authors_change().or(uncommitted.as_ref()),
        };
        let (method, proposal) = match (repairer, ladder.failures.first()) {
            (Repairer::Model(model), _) => {
                (self.engine.report)(Progress::Activity(format!("asking {}", model.name)));
                let purse = Purse {
                    store: &self.engine.store,
                    lease,
                    per_task: budget.usd_per_task,
                    per_day: budget.usd_per_day,
                };
                match model.propose(&situation, &ladder.setbacks, purse).await {
                    Ok(proposal) => (Method::Model, proposal),
                    Err(ModelError::Store(error)) => return Err(error.into()),
                    Err(error) => return Ok(Err(Ending::model_failed(&error))),
                }
            }
            (Repairer::Agent(agent), Some(failure)) => {
                (self.engine.report)(Progress::Activity("the agent is working".to_owned()));
                (
                    Method::Agent,
                    agent
                        .propose(proof, failure, &ladder.foundation, &situation, &ladder.setbacks)
                        .await?,
                )
            }
            (Repairer::Agent(_), None) => return Ok(Err(Ending::no_model())),
        };
        state.candidates_used += 1;
        match proposal {
            Proposal::Patch { patch, explanation } => ladder
                .offer(&bench, state, ladder.foundation.with(method, patch), method, explanation)
                .await
                .map(Ok),
            Proposal::GaveUp(explanation) => Ok(Err(Ending::gave_up(&explanation))),
            Proposal::Unusable(detail) => {
                ladder.setbacks.push(Setback { diff: String::new(), reasons: detail.clone() });
                let violations = vec![Violation {
                    rule: "edit-contract".to_owned(),
                    path: None,
                    line: None,
                    detail: detail.clone(),
                }];
                let (explanation, diff, changed_files, left_out) = Default::default();
                state.attempts.push(Attempt {
                    method,
                    explanation,
                    diff,
                    changed_files,
                    left_out,
                    violations,
                });
                Happened::Rejected.saying(detail).map(Ok)
            }
        }
    }
}
