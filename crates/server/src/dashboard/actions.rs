//! The forms. Each becomes the operation that the CLI and REST call too.

use std::sync::Arc;

use askama::Template;
use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, RawQuery, State};
use axum::response::Redirect;
use ci_heal_ops::api::{
    ApproveTask, CancelTask, ImportLog, Instance, NoteTask, Operation, ProblemKind, ResolveTask,
    RetryTask, TaskView,
};
use ci_heal_types::TaskId;
use serde::Deserialize;

use super::page::{Page, Setback, render, task_in};
use super::task::digest_of;
use crate::arguments::{self, MAX_CALL};
use crate::rest::to_its_end;

const LARGEST_UPLOAD: usize = 32 << 20;

#[derive(Deserialize)]
#[serde(tag = "verb", rename_all = "lowercase")]
enum Action {
    /// `patch` is the digest of the one that the page showed.
    Approve {
        patch: String,
    },
    Cancel,
    Retry,
    Note {
        text: String,
    },
    Resolve {
        text: String,
    },
}

async fn perform(
    instance: Arc<Instance>,
    operation: impl Operation<Answer = TaskView>,
) -> Result<Redirect, Setback> {
    Ok(Redirect::to(&format!("/tasks/{}", to_its_end(instance, operation).await?.task)))
}

pub(super) async fn act(
    State(instance): State<Arc<Instance>>,
    path: Result<Path<i64>, PathRejection>,
    body: Body,
) -> Result<Redirect, Setback> {
    let TaskId(id) = task_in(path)?;
    let acted = async {
        match arguments::in_form(body, MAX_CALL).await? {
            Action::Approve { patch } => {
                if instance.story(TaskId(id)).await?.report.patch.as_deref().map(digest_of)
                    != Some(patch)
                {
                    let message =
                        "the task's patch is no longer the one that you saw; read it again first";
                    return Err(ProblemKind::Conflict.because(message).into());
                }
                perform(instance, ApproveTask { id, apply: false, instance: None }).await
            }
            Action::Cancel => perform(instance, CancelTask { id, instance: None }).await,
            Action::Retry => perform(instance, RetryTask { id, instance: None }).await,
            Action::Note { text } => {
                perform(instance, NoteTask { id, text: unix_lines(&text), instance: None }).await
            }
            Action::Resolve { text } => {
                perform(instance, ResolveTask { id, evidence: unix_lines(&text), instance: None })
                    .await
            }
        }
    };
    acted.await.map_err(|setback: Setback| setback.on(TaskId(id)))
}

/// A browser sends a text area's line ends as CR LF.
fn unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n")
}

#[derive(Template)]
#[template(path = "import.html")]
struct ImportForm;

#[derive(Deserialize)]
struct Import {
    name: Option<String>,
    log: Option<String>,
}

pub(super) async fn import_form() -> Page {
    render(&ImportForm)
}

pub(super) async fn import_pasted(
    State(instance): State<Arc<Instance>>,
    body: Body,
) -> Result<Redirect, Setback> {
    let Import { name, log } = arguments::in_form(body, MAX_CALL).await?;
    perform(instance, ImportLog { name, log, ..ImportLog::default() }).await
}

pub(super) async fn import_file(
    State(instance): State<Arc<Instance>>,
    RawQuery(query): RawQuery,
    body: Body,
) -> Result<Redirect, Setback> {
    let Import { name, .. } = arguments::in_query(&query.unwrap_or_default(), None)?;
    let file = arguments::read_body(body, LARGEST_UPLOAD).await?;
    let diagnosis = Some(instance.diagnose_file(file.to_vec()).await?);
    perform(instance, ImportLog { name, diagnosis, ..ImportLog::default() }).await
}
