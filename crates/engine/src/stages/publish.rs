//! Publish: one commit on the pull request's own branch, under a lease on its head.

use ci_heal_git::{IDENTITY, Push};
use ci_heal_github::PullRequest;
use ci_heal_policy::Publish;
use ci_heal_types::{PullRequestRef, RepoPath, Target};

use super::collect::overtaken;
use super::{Finding, Work, source_of};
use crate::ending::some_of;
use crate::source::{CYCLE_TRAILER, remote};
use crate::{Ending, Error, Happened, TaskState, now};

const MERGE_QUEUE: &str = "gh-readonly-queue/";

/// It depends on the patch and its parent alone, so that any retry makes the same commit.
fn commit_message(files: &[RepoPath], cycle: u32, signs_off: bool) -> String {
    // GitHub acts on `[skip ci]`, `@name` and `#1` in a message.
    let is_plain = |path: &&RepoPath| {
        path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte))
    };
    let subject = match files {
        [only] if is_plain(&only) && only.len() < 50 => format!("Fix failing CI in {only}"),
        _ => "Fix failing CI".to_owned(),
    };
    let sign_off = if signs_off { format!("Signed-off-by: {IDENTITY}\n") } else { String::new() };
    format!("{subject}\n\n{CYCLE_TRAILER}: {cycle}\n{sign_off}")
}

/// How a task ends whose patch is not pushed.
fn kept_here(state: &TaskState) -> Ending {
    match state.verified.as_ref().map(|patch| patch.unmended()) {
        Some(unmended @ [_, ..]) => Ending::partial(unmended, state.shortfall.as_ref()),
        _ => Ending::verified(matches!(state.target, Target::Local(_))),
    }
}

impl Work<'_> {
    pub(super) async fn publish(&mut self, state: &mut TaskState) -> Result<Finding, Error> {
        // The snapshots have served their turn.
        self.proof = None;
        match &state.verified {
            _ if state.is_approved => {}
            None => return Happened::Void.saying("there is no verified patch"),
            Some(patch) if !patch.approvals().is_empty() => {
                return Ending::doubtful(patch.approvals()).ends();
            }
            Some(_) => {}
        }
        match state.target.clone() {
            Target::PullRequest(reference) if !state.request.dry_run => {
                self.push(&reference, state).await
            }
            _ => Happened::Ended(kept_here(state)).saying(""),
        }
    }

    async fn push(
        &mut self,
        reference: &PullRequestRef,
        state: &mut TaskState,
    ) -> Result<Finding, Error> {
        let (engine, client) = (self.engine, self.engine.github()?);
        if let Some(ending) = self.ensure_source(state).await? {
            return ending.ends();
        }
        let source = source_of(state)?.clone();
        let diff = match (&state.verified, state.chosen()) {
            (Some(patch), _) if *patch.parent() == source.head => patch.diff().to_owned(),
            (None, Some(attempt)) if state.is_approved => attempt.diff.clone(),
            _ => return Happened::Void.saying("the patch was verified on another commit"),
        };
        let mirror = engine.mirror(&source.project).await?;
        let patch = mirror.apply(&source.head, diff.as_bytes()).await?;
        let signs_off = engine.policy(&source, &state.request).await?.repository.sign_off;
        let files: Vec<RepoPath> = patch.paths().cloned().collect();
        let commit = mirror
            .commit(&source.head, &patch, &commit_message(&files, source.cycles + 1, signs_off))
            .await?;

        let pull = client.pull_request(reference).await?;
        if pull.head.sha != commit {
            if let Some(ending) = overtaken(&pull, state) {
                return ending.ends();
            }
            if self.ladder.is_none()
                && !state.is_approved
                && self.has_digest_changed(reference, &pull, state).await?
            {
                return Happened::Void.saying("the workflows or the policy have changed");
            }
            if let Some(ending) = self.objection(reference, &pull, state).await? {
                return ending.ends();
            }
            if let Some(lease) = self.lease {
                engine.store.renew(lease).await?;
            }
            let remote = remote(
                client,
                &source.url.unwrap_or_else(|| client.host().clone_url(&reference.repository)),
            );
            match mirror.push(&remote, &pull.head.branch, &source.head, &commit).await {
                Ok(Push::Done) => {}
                Ok(Push::HeadMoved) => return Ending::head_changed(None).ends(),
                Ok(Push::Refused(words)) => {
                    return Ending::refused("push_refused", &ci_heal_diagnose::redact(&words))
                        .ends();
                }
                // The answer may be all that was lost.
                Err(error) => {
                    let tip =
                        mirror.fetch(&remote, &[format!("refs/heads/{}", pull.head.branch)]).await;
                    tip.ok().filter(|tip| tip.contains(&commit)).ok_or(error)?;
                }
            }
        }
        let summary = format!("pushed {} with {}", commit.short(), some_of(&files));
        (state.commit, state.waiting_since) = (Some(commit), now());
        Happened::Done.saying(summary)
    }

    /// A verdict from before this lease holds only if the base branch still says the same.
    async fn has_digest_changed(
        &self,
        reference: &PullRequestRef,
        pull: &PullRequest,
        state: &mut TaskState,
    ) -> Result<bool, Error> {
        let source = self.engine.fetch_pull_request(reference, pull).await?;
        let bench = self.engine.bench(&state.target, &source, &state.request).await?;
        state.source = Some(source);
        Ok(state.verified.as_ref().is_none_or(|patch| patch.digest() != bench.digest()))
    }

    /// Why this branch may not be pushed to now.
    async fn objection(
        &self,
        reference: &PullRequestRef,
        pull: &PullRequest,
        state: &TaskState,
    ) -> Result<Option<Ending>, Error> {
        let (branch, source) = (&pull.head.branch, source_of(state)?);
        let settings = self.engine.config.repository(&reference.repository);
        if pull.is_fork() {
            return Ok(Some(Ending::refused("fork", "the branch belongs to a fork")));
        }
        let is_kept_green = source
            .branches
            .iter()
            .map(|(name, _)| name)
            .chain(settings.iter().flat_map(|settings| &settings.branches))
            .any(|name| name == branch);
        let is_protected = match self.engine.github()?.branch(&reference.repository, branch).await {
            Err(ci_heal_github::Error::Refused { status: 404, .. }) => false,
            known => known?.protected,
        };
        Ok(if is_kept_green || is_protected || branch.starts_with(MERGE_QUEUE) {
            Some(Ending::refused(
                "protected_branch",
                &format!("{branch} is the default branch or a protected one"),
            ))
        } else if state.is_approved {
            None
        } else if pull.draft && !settings.is_some_and(|settings| settings.push_drafts) {
            Some(Ending::needs_approval(
                "draft",
                "The pull request is a draft, so nothing was pushed.",
            ))
        } else {
            settings.filter(|settings| settings.publish == Publish::Suggest).map(|_| {
                Ending::needs_approval("suggest", "This repository is set to suggest fixes.")
            })
        })
    }
}
