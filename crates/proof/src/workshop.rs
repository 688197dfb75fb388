//! Lends a job's workspace to whoever makes a candidate: a fixer, an agent or a person.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ci_heal_sandbox::{Exit, OperatorSettings, Output, Sandbox, Session, SessionRequest};
use ci_heal_types::{FileChange, FileMode, Patch};
use tokio::io::AsyncRead;

use crate::runner::Tail;
use crate::{Candidate, Error, JobStatus, OpenFailure, Proof};

const SHELL_PATIENCE: Duration = Duration::from_secs(24 * 3600);

/// A script that mends source in place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mend {
    /// The script. Its exit status does not matter.
    pub script: String,
    /// It resolves dependencies. It runs with a network, and so only where no model has written code.
    pub needs_network: bool,
}

/// An outside agent, and all that it is given.
#[derive(Clone, Debug)]
pub struct AgentRun<'a> {
    /// Its program and arguments.
    pub command: &'a [String],
    /// The names of the variables that it receives.
    pub env: &'a [String],
    /// Host folders that it may read.
    pub mounts: &'a [PathBuf],
    /// What it reads on standard input.
    pub prompt: &'a str,
}

impl Proof {
    /// What a failing job's own checks did to the source before they failed, as pre-commit and code generators do.
    pub fn self_repair(&self, failure: &OpenFailure) -> Patch {
        self.on_head(&Candidate::default(), self.trials[failure.trial].job.self_repair.clone())
    }

    /// Runs scripts where a step failed, on top of a candidate. Gives what they did to tracked files; new files are left behind.
    pub async fn mend(
        &mut self,
        failure: &OpenFailure,
        below: &Candidate,
        mends: &[Mend],
    ) -> Result<Patch, Error> {
        let (bench, job) = (&*self.bench, &mut self.trials[failure.trial].job);
        let Some(patch) = job.source.translate(&bench.subject, &below.patch()).await? else {
            return Ok(Patch::default());
        };
        let may_go_online =
            !below.has_untrusted_code() && bench.subject.authored == bench.subject.head;
        let mut runner =
            job.runner(bench, may_go_online && mends.iter().any(|mend| mend.needs_network));
        let mut stamps = job.reset(bench, &mut runner, &patch).await?;
        for mend in mends {
            (bench.report)(format!(
                "{}: {}",
                failure.job,
                mend.script.lines().last().unwrap_or_default()
            ));
            runner.chore(Some(&failure.step), &mend.script).await?;
        }
        runner.session.end().await;
        let changes = job.changes_since(&mut stamps, &patch).await?;
        Ok(self.on_head(below, changes))
    }

    /// Lets an agent work on a disposable copy, with its own variables and a network. Gives its changes and its last words.
    pub async fn delegate(
        &mut self,
        failure: &OpenFailure,
        below: &Candidate,
        agent: AgentRun<'_>,
    ) -> Result<(Patch, Exit, String), Error> {
        let (bench, job) = (&*self.bench, &mut self.trials[failure.trial].job);
        let patch = job.source.translate(&bench.subject, &below.patch()).await?.unwrap_or_default();
        let mut runner = job.runner(bench, true);
        let sandbox = Sandbox {
            settings: Arc::new(OperatorSettings::read(agent.env)),
            ..job.sandbox.clone()
        };
        let request = SessionRequest {
            network: true,
            read_only: agent.mounts.to_vec(),
            ..job.request.clone()
        };
        let mut stamps = job.reset(bench, &mut job.runner(bench, false), &patch).await?;
        runner.session = Session::new(&sandbox, &job.workspace, request);
        let before = job.workspace.list().await?;
        let mut command = runner.command(Some(&failure.step), &[], "")?;
        (command.arguments, command.directory) =
            (agent.command.to_vec(), job.workspace.checkout_directory());
        let mut said = Tail::default();
        let exit = runner
            .session
            .run_with_input(&command, Some(&mut agent.prompt.as_bytes()), &mut said)
            .await?;
        // git, in the sandbox, knows which new files are ignored.
        runner.chore(None, "git clean --quiet -fdX").await?;
        runner.session.end().await;
        let (changes, after) =
            (job.changes_since(&mut stamps, &patch).await?, job.workspace.list().await?);
        // A new file is part of the fix only if it is of a kind that the fix also edits. The rest is the agent's scratch.
        let added = after.new_since(&before).filter_map(|path| job.workspace.repository_path(path));
        let added = added.filter(|path| {
            changes.is_empty()
                || changes.paths().any(|edited| edited.extension() == path.extension())
        });
        let added: Patch = added
            .map(|path| {
                (path.clone(), FileChange { before: None, after: job.workspace.read(&path) })
            })
            .collect();
        let mut changes = changes.then(&added);
        changes.retain(|path, change| {
            change.before.is_some()
                || !matches!(path.extension(), "pyc" | "log" | "orig" | "bak" | "tmp")
        });
        Ok((self.on_head(below, changes), exit, said.text()))
    }

    /// Opens a shell where the first failure happened, or else in the first job. It has no network and no terminal of its own.
    pub async fn shell(
        &mut self,
        input: &mut (dyn AsyncRead + Send + Unpin),
        output: &mut dyn Output,
    ) -> Result<Option<Exit>, Error> {
        let bench = &*self.bench;
        let Some(trial) =
            self.trials.iter_mut().min_by_key(|trial| trial.status == JobStatus::Passing)
        else {
            return Ok(None);
        };
        let ran = || trial.baseline.steps.iter().filter(|run| run.exit.is_some());
        let step = trial
            .reproduced()
            .or_else(|| ran().find(|run| !run.passed()))
            .or_else(|| ran().next_back())
            .map(|run| run.step.clone());
        let own = trial
            .job
            .source
            .translate(&bench.subject, &Patch::default())
            .await?
            .unwrap_or_default();
        let mut runner = trial.job.runner(bench, false);
        trial.job.reset(bench, &mut runner, &own).await?;
        let script = "command -v bash >/dev/null && exec bash --norc --noediting -i +m\nexec sh -i";
        let mut command =
            runner.command(step.as_ref(), &["sh", "{0}"].map(str::to_owned), script)?;
        command.env.insert("PS1".to_owned(), "sandbox$ ".to_owned());
        command.timeout = SHELL_PATIENCE;
        Ok(Some(runner.session.run_with_input(&command, Some(input), output).await?))
    }

    /// Keeps the changes that start from the head's own files under a candidate. On a merge, the base's files are not ours to fix.
    fn on_head(&self, below: &Candidate, mut changes: Patch) -> Patch {
        let below = below.patch();
        changes.retain(|path, change| {
            let current = below
                .get(path)
                .map_or_else(|| self.bench.head().blob(path), |change| change.after.clone());
            current == change.before && current.is_none_or(|blob| blob.mode != FileMode::Submodule)
        });
        changes
    }
}
