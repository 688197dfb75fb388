//! Runs git with no hooks, no prompts and none of the caller's repository variables.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;

use ci_heal_types::CommitId;
use tokio::io::AsyncWriteExt;

use crate::Error;

const PATIENCE: Duration = Duration::from_secs(30 * 60);
const INHERITED: [&str; 5] =
    ["GIT_SSL_", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH"];
const ALWAYS: [(&str, &str); 6] = [
    ("core.hooksPath", "/dev/null"),
    ("core.fsmonitor", "false"),
    ("core.quotePath", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("fetch.unpackLimit", "1"),
];

pub(crate) struct Git {
    command: std::process::Command,
    verb: String,
    settings: Vec<(String, String)>,
    input: Vec<u8>,
}

impl Git {
    /// A command in `folder` that obeys the user's configuration, for their ignore rules, proxy and certificates.
    pub(crate) fn as_user(folder: &Path, arguments: &[&str]) -> Self {
        let mut command = std::process::Command::new("git");
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("GIT_") && !INHERITED.iter().any(|kept| text.starts_with(kept)) {
                command.env_remove(name);
            }
        }
        command.arg("-C").arg(folder).args(arguments);
        command.envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_LITERAL_PATHSPECS", "1"),
            ("LC_ALL", "C"),
        ]);
        let settings =
            ALWAYS.iter().map(|(key, value)| ((*key).to_owned(), (*value).to_owned())).collect();
        Self {
            command,
            verb: arguments.first().copied().unwrap_or_default().to_owned(),
            settings,
            input: Vec::new(),
        }
    }

    /// A command whose result no configuration can change.
    pub(crate) fn plain(folder: &Path, arguments: &[&str]) -> Self {
        Self::as_user(folder, arguments)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
    }

    pub(crate) fn arguments(
        mut self,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Self {
        self.command.args(arguments);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Settings go through the environment, where other users cannot read a token.
    pub(crate) fn set(mut self, key: &str, value: &str) -> Self {
        self.settings.push((key.to_owned(), value.to_owned()));
        self
    }

    pub(crate) fn input(self, input: Vec<u8>) -> Self {
        Self { input, ..self }
    }

    pub(crate) fn into_command(mut self) -> std::process::Command {
        self.command.env("GIT_CONFIG_COUNT", self.settings.len().to_string());
        for (index, (key, value)) in self.settings.iter().enumerate() {
            self.command
                .env(format!("GIT_CONFIG_KEY_{index}"), key)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped());
        self.command
    }

    /// Runs it, whatever its status.
    pub(crate) async fn output(mut self) -> Result<Output, Error> {
        let (verb, input) = (self.verb.clone(), std::mem::take(&mut self.input));
        let mut command = tokio::process::Command::from(self.into_command());
        let mut child =
            command.stderr(Stdio::piped()).kill_on_drop(true).spawn().map_err(Error::Missing)?;
        let stdin = child.stdin.take();
        // If git stops reading, its own message says why.
        let feed = async move { stdin?.write_all(&input).await.ok() };
        let finished = tokio::time::timeout(PATIENCE, async {
            tokio::join!(feed, child.wait_with_output()).1
        })
        .await;
        finished
            .map_err(std::io::Error::from)
            .flatten()
            .map_err(|error| Error::Failed { verb, message: error.to_string() })
    }

    pub(crate) async fn bytes(self) -> Result<Vec<u8>, Error> {
        let verb = self.verb.clone();
        match self.output().await? {
            output if output.status.success() => Ok(output.stdout),
            output => Err(Error::Failed {
                verb,
                message: String::from_utf8_lossy(&output.stderr).trim().to_owned(),
            }),
        }
    }

    pub(crate) async fn run(self) -> Result<(), Error> {
        self.bytes().await.map(drop)
    }

    pub(crate) async fn line(self) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.bytes().await?).trim_end_matches('\n').to_owned())
    }

    /// Its output, or nothing if it says no.
    pub(crate) async fn answer(self) -> Result<Option<String>, Error> {
        match self.line().await {
            Err(Error::Failed { .. }) => Ok(None),
            other => other.map(Some),
        }
    }

    pub(crate) async fn commit(self) -> Result<CommitId, Error> {
        let verb = self.verb.clone();
        self.line()
            .await?
            .parse()
            .map_err(|error| Error::Failed { verb, message: format!("{error}") })
    }
}

/// The records of output that was asked for with `-z`.
pub(crate) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// The major and minor version of the installed git.
pub async fn version() -> Result<(u32, u32), Error> {
    let text = Git::plain(Path::new("/"), &["version"]).line().await?;
    let mut numbers = text.split([' ', '.']).filter_map(|number| number.parse().ok());
    Ok(numbers.next().zip(numbers.next()).unwrap_or_default())
}
