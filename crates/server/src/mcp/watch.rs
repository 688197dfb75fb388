//! The tool that starts or resumes a watch and reads it, in one call.

use ci_heal_ops::api::{CreateWatch, Problem, ReadWatch, WatchEvents};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Tools;
use crate::arguments::wrong;

/// Many clients give up on a tool after a minute.
const USUAL_WAIT: u32 = 45;

/// Waits for the next thing that CI has to say about a pull request: ci.check_failed, ci.autofix_exhausted, ci.passed,
/// ci.stalled or pr.closed. Do as each event's prompt says. The first call gives the failures that already stand. Call
/// again with the same `ref` for the next events; an empty list only means that nothing has happened yet.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Watch {
    /// OWNER/REPO#N or a URL; or a number or a branch, with `workItem`.
    #[serde(rename = "ref")]
    reference: Option<String>,
    /// The repository for a number or a branch, as OWNER/REPO.
    #[schemars(with = "Option<String>")]
    repo: Option<ci_heal_types::RepoName>,
    /// In place of `ref`: the number of a watch that exists.
    id: Option<i64>,
    /// Give only events with a higher id. With `ref`, the default is to go on from the last call; with `id`, give the
    /// last answer's `cursor`.
    after: Option<i64>,
    /// How many seconds to wait for an event: 45 unless given, and never more than 60.
    wait: Option<u32>,
    /// An issue that supplies the repository, as github:OWNER/REPO#N. Events echo it.
    work_item: Option<String>,
    /// The text that each prompt starts with.
    prompt_template: Option<String>,
    /// Tells apart two agents that watch one pull request.
    name: Option<String>,
    /// The member that keeps the watch, on a manager.
    instance: Option<String>,
}

impl Watch {
    pub(super) async fn next(self, tools: &Tools) -> Result<WatchEvents, Problem> {
        let Self { reference, repo, id, after, wait, work_item, prompt_template, name, instance } =
            self;
        let read =
            |id, after, wait| tools.call(ReadWatch { id, after, wait, instance: instance.clone() });
        let wait = wait.unwrap_or(USUAL_WAIT);
        let reference = match (id, reference) {
            (Some(id), _) => return read(id, after.unwrap_or(0), wait).await,
            (None, reference) => reference
                .ok_or_else(|| wrong("give the pull request as `ref`, or a watch's `id`"))?,
        };
        let (name, instance) = (name.or_else(|| Some("mcp".to_owned())), instance.clone());
        let watch = CreateWatch {
            reference,
            repo,
            work_item,
            prompt_template,
            name,
            instance,
            ..CreateWatch::default()
        };
        let watch = tools.call(watch).await?;
        let page = read(watch.id, after.unwrap_or(watch.cursor), wait).await?;
        if !page.events.is_empty() {
            // Reading on from the new cursor is what stores it.
            read(watch.id, page.cursor, 0).await?;
        }
        Ok(page)
    }
}
