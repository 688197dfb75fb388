//! The tool that judges a patch against a folder on the agent's own machine.

use std::path::PathBuf;

use ci_heal_ops::api::{Problem, Service};
use ci_heal_ops::{PatchSource, VerifyReport};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::arguments::wrong;

/// Proves a fix before you push it: runs the folder's own CI jobs in a sandbox with and without it, and rejects one
/// that weakens a test. Give `since` for changes that are in the folder already, or else `patch`. Push only if the
/// answer says `accepted`; otherwise `violations` says why not. It can take as long as CI does.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Verify {
    /// Judge what the folder has changed since this revision, such as the commit that failed.
    since: Option<String>,
    /// Judge this text in the format of `git diff`, which has not been applied to the folder.
    patch: Option<String>,
    /// The folder. Unless given, the one in which this tool was started.
    dir: Option<PathBuf>,
    /// Only read the patch for shortcuts, and run nothing.
    #[serde(default, rename = "static")]
    guard_only: bool,
    /// Run only these jobs, by id or name.
    #[serde(default)]
    jobs: Vec<String>,
}

impl Verify {
    pub(super) async fn run(self, service: &Service) -> Result<VerifyReport, Problem> {
        let patch = match (self.since, self.patch) {
            (Some(revision), None) => PatchSource::Since(revision),
            (None, Some(diff)) => PatchSource::Diff(diff.into_bytes()),
            _ => return Err(wrong("give either `since` or `patch`")),
        };
        let (dir, jobs, guard_only) =
            (self.dir.unwrap_or_else(|| ".".into()), self.jobs, self.guard_only);
        let here = service.here().await?;
        Ok(here
            .on_own_thread(async move |ops| ops.verify(&dir, patch, jobs, guard_only).await)
            .await?)
    }
}
