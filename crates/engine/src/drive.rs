//! Opens tasks, and takes them through their stages under a lease.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use ci_heal_proof::Proof;
use ci_heal_state::{Checkpoint, Lease, NewTask};
use ci_heal_types::{Outcome, PullRequestRef, Stage, Target, TaskId};
use serde_json::json;

use crate::stages::{Finding, Work};
use crate::{Ending, Engine, Error, Happened, Next, Progress, Request, Task, TaskState, next};

const CLAIM_INTERVAL: Duration = Duration::from_millis(500);

impl Engine {
    /// A task as it was last saved.
    pub async fn task(&self, id: TaskId) -> Result<Task, Error> {
        let missing = || {
            Error::WrongState(format!(
                "there is no task {id}; `ci-heal tasks list` shows those that there are"
            ))
        };
        self.store.task(id).await?.ok_or_else(missing)?.try_into()
    }

    /// A new task for a folder.
    pub async fn open_folder(&self, path: PathBuf, request: Request) -> Result<TaskId, Error> {
        let target = path.display().to_string();
        if let Some(earlier) = self
            .store
            .latest_task(&target)
            .await?
            .filter(|task| task.outcome.is_none() && task.stage != Stage::Collect)
            && let Some(lease) = self.store.claim(earlier.id, self.config.worker.lease).await?
        {
            self.store.release(&lease).await?;
            self.end(earlier.id, Ending::interrupted("its process was killed")).await?;
        }
        let key =
            format!("{target}@{}-{}", jiff::Timestamp::now().as_nanosecond(), std::process::id());
        let checkpoint = serde_json::to_value(TaskState::new(Target::Local(path), None, request))?;
        Ok(self.store.ensure_task(NewTask { key, target, repository: None, checkpoint }).await?)
    }

    /// The task for a pull request as it stands: one that waits for GitHub's verdict on it, or the one for its head.
    pub async fn open_pull_request(
        &self,
        reference: PullRequestRef,
        request: Request,
    ) -> Result<TaskId, Error> {
        let client = self.github()?;
        let head = client.pull_request(&reference).await?.head.sha;
        let target = format!("{}/{reference}", client.host().name()).to_lowercase();
        let mut state =
            TaskState::new(Target::PullRequest(reference), Some(head.clone()), request.clone());
        let mut resumed = None;
        if let Some(latest) =
            self.store.latest_task(&target).await?.map(Task::try_from).transpose()?
        {
            let is_current = latest.state.head.as_ref() == Some(&head)
                || latest.state.commit.as_ref() == Some(&head);
            match &latest.state.ending {
                // A run that died after its push did not get to note the commit.
                None if is_current || latest.stage == Stage::Publish => resumed = Some(latest.id),
                None => self.end(latest.id, Ending::head_changed(Some(&head))).await?,
                Some(ending) if is_current && ending.reason == Ending::NEXT_CYCLE => {
                    state.started_at = latest.state.started_at
                }
                Some(_) => {}
            }
        }
        let new = NewTask {
            key: format!("{target}@{head}"),
            target,
            repository: None,
            checkpoint: serde_json::to_value(&state)?,
        };
        let id = match resumed {
            Some(id) => id,
            None => self.store.ensure_task(new).await?,
        };
        self.amend(id, |task| {
            task.state.request = request;
            // A person who asks again gets another look, with the candidates that are left. A pushed fix is never made twice.
            if task.state.commit.is_none() && task.state.ending.is_some() {
                task.reopen_at(Stage::Collect);
            }
            Ok(())
        })
        .await?;
        Ok(id)
    }

    /// Lets the patch of a task that waits for approval through. [`advance`](Self::advance) then publishes it.
    pub async fn approve(&self, id: TaskId) -> Result<(), Error> {
        self.amend(id, |task| {
            let is_waiting = task.state.ending.as_ref().is_some_and(|ending| ending.outcome == Outcome::NeedsApproval);
            if !is_waiting || task.state.chosen.is_none() || task.state.commit.is_some() {
                return Err(Error::WrongState(format!("task {id} has no patch that waits for approval; `ci-heal tasks show {id}` says where it stands")));
            }
            (task.state.is_approved, task.state.request.dry_run) = (true, false);
task.reopen_at(Stage::Publish);
            Ok(())
        })
        .await
    }

    /// Ends an open task.
    pub async fn cancel(&self, id: TaskId) -> Result<(), Error> {
        self.end(id, Ending::interrupted("a person cancelled it")).await
    }

    /// Takes up a task that has ended.
    pub async fn retry(&self, id: TaskId) -> Result<(), Error> {
        self.amend(id, |task| {
            task.reopen_at(if task.state.commit.is_some() {
                Stage::Observe
            } else {
                Stage::Collect
            });
            Ok(())
        })
        .await
    }

    /// What is left of a pull request's elapsed budget.
    pub fn time_left(&self, state: &TaskState) -> Duration {
        Work::new(self, None).time_left(state).unwrap_or(Duration::MAX)
    }

    /// Ends a task that is still open.
    pub async fn end(&self, id: TaskId, ending: Ending) -> Result<(), Error> {
        self.amend(id, |task| {
            task.state.ending.get_or_insert(ending);
            task.stage = Stage::Outcome;
            Ok(())
        })
        .await
    }

    async fn amend(
        &self,
        id: TaskId,
        change: impl FnOnce(&mut Task) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let lease = self.claim(id).await?;
        let amended = async {
            let mut task = self.task(id).await?;
            change(&mut task)?;
            self.save(&lease, &task, Duration::ZERO, None).await
        };
        let amended = amended.await;
        self.store.release(&lease).await?;
        amended
    }

    /// Waits for the task's lease. A worker that died holds it until it runs out.
    async fn claim(&self, id: TaskId) -> Result<Lease, Error> {
        loop {
            if let Some(lease) = self.store.claim(id, self.config.worker.lease).await? {
                return Ok(lease);
            }
            let stage = self.task(id).await?.stage;
            (self.report)(Progress::Waiting(
                stage,
                format!("another process, which holds task {id}"),
            ));
            tokio::time::sleep(CLAIM_INTERVAL).await;
        }
    }

    async fn save(
        &self,
        lease: &Lease,
        task: &Task,
        wait: Duration,
        event: Option<serde_json::Value>,
    ) -> Result<(), Error> {
        let outcome = task.state.ending.as_ref().map(|ending| ending.outcome);
        let (state, event) =
            (serde_json::to_value(&task.state)?, event.map(|data| ("stage.finished", data)));
        Ok(self
            .store
            .save(
                lease,
                Checkpoint {
                    stage: task.stage,
                    outcome,
                    state,
                    needs: Default::default(),
                    wait,
                    event,
                },
            )
            .await?)
    }

    /// Runs a task's stages until it ends or must wait, or until `stop` resolves. Whatever is running then is ended,
    /// as it is when the lease is lost.
    pub async fn advance(&self, id: TaskId, stop: impl Future<Output = ()>) -> Result<Task, Error> {
        let mut stop = std::pin::pin!(stop);
        let lease = tokio::select! {
            biased;
            lease = self.claim(id) => lease?,
            () = &mut stop => return self.task(id).await,
        };
        let renew = async {
            loop {
                tokio::time::sleep(self.config.worker.lease / 3).await;
                self.store.renew(&lease).await?;
            }
        };
        let advanced = tokio::select! {
            result = self.run_stages(&lease) => result,
            lost = renew => lost,
            () = stop => Ok(()),
        };
        let released = self.store.release(&lease).await;
        advanced.and(released.map_err(Error::from))?;
        self.task(id).await
    }

    async fn run_stages(&self, lease: &Lease) -> Result<(), Error> {
        let mut task = self.task(lease.task()).await?;
        let mut work = Work::new(self, Some(lease));
        while task.state.ending.is_none() {
            let (stage, started) = (task.stage, Instant::now());
            let Finding { happened, summary } =
                self.run_stage(&mut work, stage, &mut task.state).await?;
            let event = json!({"stage": stage, "summary": summary, "milliseconds": started.elapsed().as_millis() as u64});
            task.state.waiting_for = None;
            match next(stage, happened) {
                Next::Run(following) => task.stage = following,
                Next::End(ending) => {
                    (task.stage, task.state.ending) = (Stage::Outcome, Some(ending))
                }
                Next::Wait => {
                    let wait =
                        work.time_left(&task.state).map_or(self.config.poll.interval, |left| {
                            left.min(self.config.poll.interval)
                        });
                    task.state.waiting_for = Some(summary);
                    return self.save(lease, &task, wait, None).await;
                }
            }
            self.save(lease, &task, Duration::ZERO, Some(event)).await?;
        }
        Ok(())
    }

    async fn run_stage(
        &self,
        work: &mut Work<'_>,
        stage: Stage,
        state: &mut TaskState,
    ) -> Result<Finding, Error> {
        let started = Instant::now();
        (self.report)(Progress::Started(stage));
        let finding = Box::pin(work.run(stage, state)).await?;
        let summary = finding.summary.clone();
        let is_good = match &finding.happened {
            Happened::Ended(ending) => matches!(
                ending.outcome,
                Outcome::Healed | Outcome::Verified | Outcome::AlreadyGreen
            ),
            happened => matches!(happened, Happened::Done | Happened::Settled),
        };
        (self.report)(match finding.happened {
            Happened::NotYet => Progress::Waiting(stage, summary),
            _ => Progress::Finished { stage, is_good, summary, took: started.elapsed() },
        });
        Ok(finding)
    }

    /// Goes as far as reproducing, with no task and no repair. Gives what was found, and the workspaces if any job ran.
    pub async fn reproduce(
        &self,
        target: Target,
        request: Request,
    ) -> Result<(TaskState, Option<Proof>), Error> {
        let (mut state, mut work) = (TaskState::new(target, None, request), Work::new(self, None));
        for stage in [Stage::Collect, Stage::Triage, Stage::Reproduce] {
            let Finding { happened, summary } =
                self.run_stage(&mut work, stage, &mut state).await?;
            state.ending = match next(stage, happened) {
                Next::Run(_) => continue,
                Next::Wait => Some(Ending::pending(&summary)),
                Next::End(ending) => Some(ending),
            };
            break;
        }
        Ok((state, work.into_proof()))
    }
}
