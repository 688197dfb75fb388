//! How a task ends, in words for a person. Every such sentence of the engine is here.

use std::collections::BTreeSet;
use std::time::Duration;

use ci_heal_policy::format_duration;
use ci_heal_proof::{JobEvidence, JobStatus};
use ci_heal_repair::ModelError;
use ci_heal_types::{CommitId, Diagnosis, Failure, Outcome, Stage, Violation};
use serde::{Deserialize, Serialize};

use crate::{Attempt, OPT_OUT_LABEL, count};

/// An outcome, a short code for its reason, and what to do next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    /// The outcome.
    pub outcome: Outcome,
    /// The code.
    pub reason: String,
    /// What happened, and what to do next.
    pub message: String,
}

/// The first few of some names.
pub(crate) fn some_of(names: impl IntoIterator<Item = impl ToString>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
    let more =
        names.len().checked_sub(5).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
    names[..names.len().min(5)].join(", ") + &more.unwrap_or_default()
}

fn last_words(diagnosis: Option<&Diagnosis>) -> String {
    let lines = diagnosis
        .iter()
        .flat_map(|diagnosis| &diagnosis.excerpt)
        .map(|line| line.text.trim_start_matches("##[error]").trim());
    let telling: Vec<&str> =
        lines.filter(|line| !line.is_empty() && !line.starts_with("Process completed")).collect();
    telling[telling.len().saturating_sub(2)..].join(" ")
}

impl Ending {
    /// The reason of a task whose commit failed in CI, and which the next cycle follows.
    pub const NEXT_CYCLE: &str = "fix_failed_in_ci";

    pub(crate) const CANCELLED: &str = "by_request";
    pub(crate) const DRAFT: &str = "draft";
    pub(crate) const OBSOLETE: &str = "repair_obsolete";
    const PASSED_ON_RERUN: &str = "passed_on_rerun";

    /// Whether the target's checks pass.
    pub fn is_green(&self) -> bool {
        matches!(self.outcome, Outcome::Healed | Outcome::AlreadyGreen)
            || self.reason == Self::PASSED_ON_RERUN
    }

    /// Whether it is worth a first comment: GitHub's own page does not say as much already.
    pub(crate) fn is_news(&self) -> bool {
        let is_plain_to_see = matches!(
            self.reason.as_str(),
            "external_check" | "run_awaits_approval" | "workflow_invalid"
        );
        !(self.is_green() || is_plain_to_see || self.outcome == Outcome::NoChecks)
    }

    /// Whether the target stays red until a person acts.
    pub fn needs_a_person(&self) -> bool {
        !self.is_green()
            && !matches!(
                self.outcome,
                Outcome::Superseded
                    | Outcome::Cancelled
                    | Outcome::Verified
                    | Outcome::Pending
                    | Outcome::ResolvedManually
            )
    }

    /// Whether the work stopped by someone's choice, with nothing mended.
    pub(crate) fn leaves_it_red(&self) -> bool {
        matches!(
            self.reason.as_str(),
            Self::CANCELLED | "dry_run" | "repair_declined" | "repair_taken_over" | "watched"
        )
    }

    /// Whether it came from something around the commit, which may have changed since.
    pub(crate) fn is_circumstantial(&self) -> bool {
        matches!(
            self.reason.as_str(),
            "dry_run"
                | "head_changed"
                | "opted_out"
                | "pull_request_closed"
                | "repair_open"
                | "watched"
        )
    }

    fn new(outcome: Outcome, reason: &str, message: impl Into<String>) -> Self {
        Self { outcome, reason: reason.to_owned(), message: message.into() }
    }

    /// What a command says when it stops waiting.
    pub fn pending(waiting_for: &str) -> Self {
        Self::new(
            Outcome::Pending,
            "ci_wait_scheduled",
            format!("Waiting for {waiting_for}. Run the same command again to go on."),
        )
    }

    /// A task on a folder that was stopped before its end.
    pub fn interrupted(why: &str) -> Self {
        Self::new(Outcome::Cancelled, "interrupted", format!("The run stopped early: {why}"))
    }

    pub(crate) fn green_checks() -> Self {
        Self::new(
            Outcome::AlreadyGreen,
            "checks_pass",
            "Every check passes on the head commit. There is nothing to do.",
        )
    }

    pub(crate) fn closed() -> Self {
        Self::new(
            Outcome::Cancelled,
            "pull_request_closed",
            "The pull request is closed or merged, so the work on it has stopped.",
        )
    }

    pub(crate) fn head_changed(now: Option<&CommitId>) -> Self {
        let place = now.map(|head| format!(" to {}", head.short())).unwrap_or_default();
        Self::new(
            Outcome::Superseded,
            "head_changed",
            format!(
                "Someone moved the branch{place}, and their commit stands. Run again to judge the new head."
            ),
        )
    }

    pub(crate) fn no_checks(after_our_push: bool) -> Self {
        let message = match after_our_push {
            true => {
                "The fix is pushed, but CI has not run on it. A push with a workflow's own GITHUB_TOKEN starts no CI: use an App or personal token, or close and reopen the pull request."
            }
            false => {
                "No check has reported on the head commit. Check that a workflow runs for this branch, and that the pull request has no conflict."
            }
        };
        Self::new(Outcome::NoChecks, "no_checks", message)
    }

    pub(crate) fn no_verdict(names: impl IntoIterator<Item = impl ToString>) -> Self {
        let message = format!(
            "These checks were cancelled, skipped or never started, which is not a pass: {}. Re-run them on GitHub, then run again.",
            some_of(names)
        );
        Self::new(Outcome::NoChecks, "checks_cancelled", message)
    }

    pub(crate) fn run_held(url: Option<&str>) -> Self {
        let message = format!(
            "CI has not run: a person must approve the workflow run first. {}",
            url.unwrap_or_default()
        );
        Self::new(Outcome::NeedsApproval, "run_awaits_approval", message.trim_end())
    }

    pub(crate) fn broken_workflow(path: &str) -> Self {
        Self::new(
            Outcome::Unsupported,
            "workflow_invalid",
            format!(
                "GitHub could not start {path}. Fix that file yourself: nothing under .github/ is ever changed."
            ),
        )
    }

    pub(crate) fn external_checks(names: &[String]) -> Self {
        let message = format!(
            "Only checks from outside GitHub Actions fail: {}. There is no job to reproduce; read them on their own pages.",
            some_of(names)
        );
        Self::new(Outcome::Unsupported, "external_check", message)
    }

    pub(crate) fn fork(failures: &[Failure]) -> Self {
        let said = last_words(failures.iter().find_map(|failure| failure.diagnosis.as_ref()));
        let message = format!(
            "This pull request comes from a fork, whose code is not run. sandbox.run_forks allows that, except under trusted-local. CI said: {said}"
        );
        Self::new(Outcome::Unsupported, "fork", message)
    }

    pub(crate) fn infrastructure(failure: &Failure) -> Self {
        let message = format!(
            "{} failed for a reason outside the code: {} Mend that, then re-run the job on GitHub.",
            failure.name,
            last_words(failure.diagnosis.as_ref())
        );
        Self::new(Outcome::Infrastructure, "infrastructure", message)
    }

    pub(crate) fn base_broken(branch: &str, failures: &[Failure]) -> Self {
        let locations = failures
            .iter()
            .flat_map(|failure| &failure.diagnosis)
            .flat_map(|diagnosis| &diagnosis.locations);
        let files = some_of(locations.map(|location| &location.path).collect::<BTreeSet<_>>());
        let files = if files.is_empty() { files } else { format!(", in {files}") };
        Self::new(
            Outcome::BaseBroken,
            "base_broken",
            format!(
                "{branch} has the same failure{files}. Fix it there, then update this pull request."
            ),
        )
    }

    pub(crate) fn out_of_cycles(cycles: u32) -> Self {
        Self::new(
            Outcome::BudgetExhausted,
            "max_cycles",
            format!(
                "CI still fails after {} of ours. It needs a person now.",
                count(cycles as usize, "commit")
            ),
        )
    }

    pub(crate) fn out_of_time(budget: Duration, doing: &str) -> Self {
        Self::new(
            Outcome::BudgetExhausted,
            "max_elapsed",
            format!(
                "The budget of {} ended while {doing}. budget.elapsed sets it.",
                format_duration(budget)
            ),
        )
    }

    /// No job was reproduced. The worst news comes first: a folder is green only if nothing that ran is in doubt.
    pub fn without_reproduction(jobs: &[JobEvidence]) -> Self {
        // A job without an id stands for a workflow file that cannot be read, which is red on GitHub.
        let is_doubtful =
            |job: &JobEvidence| job.failed_in_ci || job.sandbox.is_some() || job.id.is_empty();
        let first = |status: JobStatus| {
            jobs.iter().filter(|job| job.status == status).min_by_key(|job| !is_doubtful(job))
        };
        let about = |job: &JobEvidence| {
            format!("{}: {}.", job.name, job.reason.as_deref().unwrap_or_default())
        };
        let passing = jobs.iter().filter(|job| job.status == JobStatus::Passing).count();
        match (
            first(JobStatus::Flaky),
            first(JobStatus::NotReproduced),
            first(JobStatus::Unsupported),
        ) {
            (Some(job), ..) => Self::new(
                Outcome::Flaky,
                "runs_disagree",
                format!("{} That is likely a flake, so nothing was edited.", about(job)),
            ),
            (_, Some(job), _) => {
                let advice = "That may be a flake, or a difference between CI and this machine. `ci-heal reproduce` shows both sides.";
                Self::new(
                    Outcome::NotReproduced,
                    "not_reproduced",
                    format!("{} {advice}", about(job)),
                )
            }
            (_, _, Some(job)) if passing == 0 || is_doubtful(job) => {
                Self::new(Outcome::Unsupported, "cannot_run", about(job))
            }
            _ if passing == 0 => {
                let message = "No workflow here has a job that a push or pull request runs. Pick one with --job, or write a recipe in .github/ci-heal.toml.";
                Self::new(Outcome::Unsupported, "no_jobs", message)
            }
            (.., not_run) => {
                let rest = not_run.map(|_| {
                    format!(
                        " Left to CI: {}.",
                        some_of(
                            jobs.iter()
                                .filter(|job| job.status != JobStatus::Passing)
                                .map(|job| &job.name)
                        )
                    )
                });
                let stand_ins: BTreeSet<String> = jobs
                    .iter()
                    .flat_map(|job| &job.tools)
                    .filter(|tool| !tool.is_exact)
                    .map(ToString::to_string)
                    .collect();
                let with = if stand_ins.is_empty() {
                    String::new()
                } else {
                    format!(", with {}", some_of(stand_ins))
                };
                Self::new(
                    Outcome::AlreadyGreen,
                    "jobs_pass",
                    format!(
                        "{} ran here and passed{with}.{}",
                        count(passing, "job"),
                        rest.unwrap_or_default()
                    ),
                )
            }
        }
    }

    pub(crate) fn no_model() -> Self {
        Self::new(
            Outcome::NoFix,
            "no_model",
            "The project's own fixers cannot mend this. To let a model try, set ANTHROPIC_API_KEY, or configure [model].",
        )
    }

    pub(crate) fn installation_fails(step: &str) -> Self {
        Self::new(
            Outcome::NoFix,
            "installation_fails",
            format!(
                "{step:?} fails while it installs. That lies in a manifest or the workflow, which only a person may change."
            ),
        )
    }

    pub(crate) fn gave_up(explanation: &str) -> Self {
        Self::new(Outcome::NoFix, "model_gave_up", format!("The repairer gave up: {explanation}"))
    }

    pub(crate) fn out_of_candidates(attempts: &[Attempt]) -> Self {
        let mut rejected: Vec<&Violation> =
            attempts.iter().filter_map(|attempt| attempt.violations.first()).collect();
        rejected.dedup();
        let reasons = if rejected.is_empty() {
            String::new()
        } else {
            format!(" Rejected: {}.", some_of(rejected))
        };
        Self::new(
            Outcome::NoFix,
            "candidates_rejected",
            format!(
                "No candidate passed, and budget.candidates allows no more for this commit.{reasons}"
            ),
        )
    }

    pub(crate) fn model_failed(error: &ModelError) -> Self {
        let (outcome, reason) = match error {
            ModelError::OverBudget(_) => (Outcome::BudgetExhausted, "spending_cap"),
            ModelError::Refusal(_) => (Outcome::NoFix, "model_refused"),
            ModelError::NoCredit(_) => (Outcome::NoFix, "model_no_credit"),
            ModelError::Overloaded(_) => (Outcome::NoFix, "model_overloaded"),
            ModelError::Rejected(_) | ModelError::Store(_) => (Outcome::NoFix, "model_error"),
        };
        Self::new(outcome, reason, format!("No fix: {error}."))
    }

    /// A patch that passed here and goes no further.
    pub(crate) fn verified(is_folder: bool) -> Self {
        match is_folder {
            true => Self::new(
                Outcome::Verified,
                "verified",
                "The patch passes here. Run again with --apply to write it.",
            ),
            false => Self::new(
                Outcome::Verified,
                "dry_run",
                "The patch passes here. Run again without --dry-run to push it.",
            ),
        }
    }

    pub(crate) fn partial(unmended: &[String], why_not_more: Option<&Self>) -> Self {
        let more = why_not_more.map(|ending| format!(" {}", ending.message)).unwrap_or_default();
        Self::new(
            Outcome::Partial,
            "partial",
            format!(
                "The patch mends part and breaks nothing. What remains: {}.{more}",
                some_of(unmended)
            ),
        )
    }

    pub(crate) fn needs_approval(reason: &str, why: &str) -> Self {
        Self::new(
            Outcome::NeedsApproval,
            reason,
            format!(
                "{why} Read the patch; `ci-heal tasks approve` with this task's number lets it through."
            ),
        )
    }

    pub(crate) fn doubtful(approvals: &[Violation]) -> Self {
        let reason =
            approvals.first().map(|first| first.rule.replace('-', "_")).unwrap_or_default();
        Self::needs_approval(
            &reason,
            &format!("The patch passes, but a person must decide: {}.", some_of(approvals)),
        )
    }

    pub(crate) fn unverified(jobs: &[JobEvidence]) -> Self {
        let why = jobs.iter().find_map(|job| job.reason.as_deref()).unwrap_or_default();
        Self::needs_approval(
            "unverified",
            &format!(
                "This patch is UNVERIFIED: it was made from the log alone, because the job was not reproduced ({why})."
            ),
        )
    }

    pub(crate) fn refused(reason: &str, why: &str) -> Self {
        Self::new(
            Outcome::PublishRefused,
            reason,
            format!(
                "Nothing was pushed: {}. The patch is kept, and `ci-heal tasks show` prints it: apply it with `git apply`, and push it yourself.",
                ci_heal_diagnose::redact(why)
            ),
        )
    }

    pub(crate) fn healed(commit: &CommitId) -> Self {
        Self::new(
            Outcome::Healed,
            "checks_pass",
            format!("GitHub confirms the fix in {}.", commit.short()),
        )
    }

    pub(crate) fn failed_in_ci(names: &[String]) -> Self {
        Self::new(
            Outcome::Superseded,
            Self::NEXT_CYCLE,
            format!(
                "CI fails on our commit too: {}. That commit is judged afresh.",
                some_of(names)
            ),
        )
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(
            Outcome::Cancelled,
            Self::CANCELLED,
            "A person cancelled it. `ci-heal tasks retry` takes it up again.",
        )
    }

    pub(crate) fn watched() -> Self {
        Self::new(
            Outcome::Cancelled,
            "watched",
            "A coding agent is watching this pull request, so the repair is left to it.",
        )
    }

    pub(crate) fn opted_out() -> Self {
        Self::new(
            Outcome::Cancelled,
            "opted_out",
            format!(
                "The pull request is labelled {OPT_OUT_LABEL}. Remove the label to have it healed."
            ),
        )
    }

    pub(crate) fn passed_on_rerun(failures: &[Failure]) -> Self {
        let names = some_of(failures.iter().map(|failure| &failure.name));
        Self::new(
            Outcome::Flaky,
            Self::PASSED_ON_RERUN,
            format!(
                "{names} failed, and then passed on the same commit. That is a flake, so nothing was edited."
            ),
        )
    }

    pub(crate) fn fix_removed() -> Self {
        let message = "Our fix was forced off this branch, and the same commit is not repaired twice. Restore the fix, or push one of your own.";
        Self::new(Outcome::BudgetExhausted, "fix_removed", message)
    }

    pub(crate) fn expired(lifetime: Duration, doing: &str) -> Self {
        Self::new(
            Outcome::Expired,
            "lifetime",
            format!(
                "The lifetime of {} ended while {doing}. budget.lifetime sets it.",
                format_duration(lifetime)
            ),
        )
    }

    pub(crate) fn invalid_policy(error: &str) -> Self {
        Self::new(
            Outcome::Unsupported,
            "policy_invalid",
            format!(
                "The repository's policy cannot be used: {error}. Mend it on the default branch."
            ),
        )
    }

    pub(crate) fn kept_failing(stage: Stage, error: &str) -> Self {
        let message = format!(
            "ci-heal's own {stage} stage kept failing: {error}. Mend that, then use `ci-heal tasks retry`."
        );
        Self::new(Outcome::Infrastructure, "retries_exhausted", message)
    }

    pub(crate) fn repair_open(number: u64) -> Self {
        Self::new(
            Outcome::Superseded,
            "repair_open",
            format!("Pull request #{number} already repairs this failure. Merge that one."),
        )
    }

    pub(crate) fn repair_declined(number: u64) -> Self {
        let message = format!(
            "A person closed pull request #{number}, so this failure gets no other until the branch has been green."
        );
        Self::new(Outcome::Cancelled, "repair_declined", message)
    }

    pub(crate) fn repair_taken_over(number: u64) -> Self {
        Self::new(
            Outcome::Superseded,
            "repair_taken_over",
            format!(
                "A person pushed to pull request #{number} or changed its base, so it is theirs to finish."
            ),
        )
    }

    pub(crate) fn repair_branch_taken(branch: &str) -> Self {
        Self::new(
            Outcome::Superseded,
            "repair_taken_over",
            format!("The branch {branch} already holds another commit, which stands."),
        )
    }

    pub(crate) fn repair_obsolete(why: &str) -> Self {
        Self::new(Outcome::Superseded, Self::OBSOLETE, format!("The repair is withdrawn: {why}."))
    }

    pub(crate) fn not_opened(branch: &str, error: &str) -> Self {
        let message = format!(
            "The fix is pushed to {branch}, but no pull request could be opened: {error}. Open one yourself."
        );
        Self::new(Outcome::PublishRefused, "pull_request_refused", message)
    }

    pub(crate) fn merge_fails(commit: &CommitId, names: &[String]) -> Self {
        let message = format!(
            "The fix is merged, but CI fails on {}: {}. That commit is judged afresh.",
            commit.short(),
            some_of(names)
        );
        Self::new(Outcome::Superseded, "merged_commit_fails", message)
    }
}
