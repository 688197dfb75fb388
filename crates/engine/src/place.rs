//! Where a task's commit stands on GitHub now, and whether it is still ours to work on.

use ci_heal_github::PullRequest;
use ci_heal_types::{BranchRef, CommitId, Target};

use crate::repairs::Label;
use crate::{Ending, Engine, Error, OPT_OUT_LABEL, TaskState};

/// What holds a task's commit.
pub(crate) enum Place {
    /// A person's pull request, or in a later cycle on a branch, our own.
    Pull(Box<PullRequest>),
    /// A branch, and its tip.
    Branch(BranchRef, CommitId),
}

impl Place {
    pub(crate) fn head(&self) -> &CommitId {
        match self {
            Self::Pull(pull) => &pull.head.sha,
            Self::Branch(_, tip) => tip,
        }
    }
}

impl Engine {
    /// Finds a task's commit, or says why the work on it is over.
    pub(crate) async fn locate(&self, state: &TaskState) -> Result<Result<Place, Ending>, Error> {
        let client = self.github()?;
        match (state.pull_request(), &state.target) {
            (Some(reference), _) => {
                let pull = client.pull_request(&reference).await?;
                Ok(self
                    .overtaken(&pull, state)
                    .await?
                    .map_or_else(|| Ok(Place::Pull(Box::new(pull))), Err))
            }
            (None, Target::Branch(target)) => {
                let tip = client.branch(&target.repository, &target.branch).await?.commit.sha;
                let has_moved = state.head.as_ref().is_some_and(|head| *head != tip);
                Ok(if has_moved {
                    Err(Ending::head_changed(Some(&tip)))
                } else {
                    Ok(Place::Branch(target.clone(), tip))
                })
            }
            (None, _) => Err(Error::WrongState("the task is not on GitHub".to_owned())),
        }
    }

    /// Why the work on a pull request is over, if it is.
    pub(crate) async fn overtaken(
        &self,
        pull: &PullRequest,
        state: &TaskState,
    ) -> Result<Option<Ending>, Error> {
        // For a moment after a push, GitHub still gives the old head, which does not count as a move.
        let is_known = state.head.is_none()
            || [&state.head, &state.commit].contains(&&Some(pull.head.sha.clone()));
        Ok(match &state.target {
            Target::PullRequest(_) if !pull.is_open() => Some(Ending::closed()),
            Target::PullRequest(_) if !is_known => Some(Ending::head_changed(Some(&pull.head.sha))),
            Target::PullRequest(reference)
                if state.request.is_unattended && state.commit.is_none() =>
            {
                let is_watched =
                    self.store.watched(&reference.repository).await?.contains(&pull.number);
                is_watched
                    .then(Ending::watched)
                    .or_else(|| pull.has_label(OPT_OUT_LABEL).then(Ending::opted_out))
            }
            Target::PullRequest(_) | Target::Local(_) | Target::Log(_) => None,
            Target::Branch(target) if !is_known || pull.base.branch != target.branch => {
                Some(Ending::repair_taken_over(pull.number))
            }
            Target::Branch(_) if pull.is_open() => None,
            Target::Branch(_) if pull.merge_commit().is_some() => {
                Some(Ending::head_changed(pull.merge_commit()))
            }
            Target::Branch(_) if Label::of(pull).is_some_and(|label| label.is_obsolete) => {
                Some(Ending::repair_obsolete("it is no longer needed"))
            }
            Target::Branch(_) => Some(Ending::repair_declined(pull.number)),
        })
    }
}
