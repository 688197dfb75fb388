//! Verify: the verdict on the waiting candidate, and what the ladder learns from it.

use ci_heal_proof::{Candidate, OpenFailure, Verdict};
use ci_heal_repair::Setback;
use ci_heal_types::{Method, Violation};

use super::repair::Ladder;
use super::{Finding, Work, memory, source_of};
use crate::ending::some_of;
use crate::{Ending, Error, Happened, TaskState, count};

impl Work<'_> {
    pub(super) async fn verify(&mut self, state: &mut TaskState) -> Result<Finding, Error> {
        let waiting =
            self.ladder.as_mut().and_then(|ladder| Some((ladder.candidate.take()?, ladder)));
        let (Some((candidate, ladder)), Some(proof), Some(lease)) =
            (waiting, &mut self.proof, self.lease)
        else {
            return Happened::Void.saying("the workspaces are gone");
        };
        let index = state.attempts.len().saturating_sub(1);
        if proof.failures().is_empty() {
            let failed_tests: Vec<String> = state
                .jobs
                .iter()
                .flat_map(|job| &job.ci)
                .flat_map(|ci| ci.failed_tests.clone())
                .collect();
            let violations = proof.bench().judge(&candidate, &failed_tests).violations;
            if violations.is_empty() {
                state.chosen = Some(index);
                return Ending::unverified(&state.jobs).ends();
            }
            return ladder.reject(state, violations, &[]);
        }
        let verdict = proof.verify(&candidate).await?;
        state.jobs = proof.evidence();
        let is_better = |best: &ci_heal_proof::VerifiedPatch| {
            verdict
                .verified
                .as_ref()
                .is_some_and(|new| new.unmended().len() < best.unmended().len())
        };
        if verdict.verified.is_some() && state.verified.as_ref().is_none_or(is_better) {
            (state.verified, state.chosen) = (verdict.verified.clone(), Some(index));
        }
        if let Some(patch) = verdict.verified.as_ref().filter(|_| verdict.failures.is_empty()) {
            (state.verified, state.chosen) = (Some(patch.clone()), Some(index));
            if patch.approvals().is_empty() {
                memory::remember(
                    &self.engine.store,
                    lease,
                    proof,
                    &source_of(state)?.project,
                    &candidate,
                )
                .await?;
            }
            let tests: u64 = verdict.checked.iter().map(|job| job.tests_after.passed).sum();
            return Happened::Done.saying(format!(
                "{} and {} checked",
                count(verdict.checked.len(), "job"),
                count(tests as usize, "test")
            ));
        }
        let method = state.attempts.last().map(|attempt| attempt.method);
        ladder.learn(&candidate, &verdict, method == Some(Method::Remembered));
        ladder.reject(state, verdict.violations(), &verdict.failures)
    }
}

impl Ladder {
    fn learn(&mut self, candidate: &Candidate, verdict: &Verdict, is_remembered: bool) {
        let signatures = |failures: &[OpenFailure]| {
            failures.iter().map(|failure| failure.diagnosis.signature.clone()).collect::<Vec<_>>()
        };
        let by_fixers_alone = candidate
            .layers
            .iter()
            .skip(self.foundation.layers.len())
            .all(|layer| layer.method == Method::Fixer);
        // A fixer can get a step further without making it pass. Anyone else's work must have mended something.
        let got_further = by_fixers_alone
            && !is_remembered
            && signatures(&verdict.failures) != signatures(&self.failures);
        let is_kept = verdict.harm.is_empty() && (verdict.verified.is_some() || got_further);
        if is_kept {
            (self.foundation, self.failures) = (candidate.clone(), verdict.failures.clone());
        }
        if !verdict.failures.is_empty() && (is_kept || !is_remembered) {
            self.for_fixers = Some((candidate.clone(), verdict.failures.clone()));
        }
    }

    /// Records why the last attempt is not the answer, for the user and for the next candidate.
    fn reject(
        &mut self,
        state: &mut TaskState,
        violations: Vec<Violation>,
        failures: &[OpenFailure],
    ) -> Result<Finding, Error> {
        let summary = some_of(&violations);
        let is_kept = state.chosen.is_some_and(|chosen| chosen + 1 == state.attempts.len());
        if let Some(attempt) = state.attempts.last_mut() {
            let output = failures
                .iter()
                .flat_map(|failure| &failure.diagnosis.excerpt)
                .map(|line| line.text.clone());
            let reasons = violations
                .iter()
                .map(ToString::to_string)
                .chain(output)
                .collect::<Vec<_>>()
                .join("\n");
            self.setbacks.extend(
                (attempt.method > Method::Fixer && !is_kept)
                    .then(|| Setback { diff: attempt.diff.clone(), reasons }),
            );
            attempt.violations = violations;
        }
        Happened::Rejected.saying(summary)
    }
}
