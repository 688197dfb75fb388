//! An agent that is a child of this process.

use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use async_trait::async_trait;
use tokio::net::unix::pipe;

use super::{Agent, Handle};
use crate::Error;

const MAX_COMPLAINT: u64 = 4096;

struct Process(Child);

pub(super) fn spawn(mut command: Command, path: String) -> Result<Agent, Error> {
    let mut start = || {
        // In a group of its own, the agent outlives a Ctrl-C for long enough to end its commands.
        command
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0);
        let mut child = command.spawn()?;
        let pipes =
            child.stdin.take().zip(child.stdout.take()).ok_or(std::io::ErrorKind::BrokenPipe)?;
        Ok(Agent {
            input: Box::new(pipe::Sender::from_owned_fd(OwnedFd::from(pipes.0))?),
            output: Box::new(pipe::Receiver::from_owned_fd(OwnedFd::from(pipes.1))?),
            handle: Box::new(Process(child)),
            env: [("PATH".to_owned(), path.clone())].into(),
        })
    };
    start().map_err(Error::io("start the sandbox"))
}

#[async_trait]
impl Handle for Process {
    async fn finish(mut self: Box<Self>) -> String {
        let finish = move || {
            let mut complaint = String::new();
            let read = self
                .0
                .stderr
                .take()
                .map(|stderr| stderr.take(MAX_COMPLAINT).read_to_string(&mut complaint));
            read.transpose().and(self.0.wait()).map_or_else(
                |error| error.to_string(),
                |status| format!("{} ({status})", complaint.trim()),
            )
        };
        tokio::task::spawn_blocking(finish).await.unwrap_or_default()
    }
}

impl Drop for Process {
    /// The agent's input is closed by now, so this takes a moment. It keeps the workspace until nothing writes to it.
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}
