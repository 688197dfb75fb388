//! The manual fallback's `tasks` verbs: import, note and resolve.

use ci_heal_types::TaskId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DiagnoseLog, Instance, LogDiagnosis, Method, Operation, ProblemKind, Route, TaskView};
use crate::Error;

const LONGEST_NAME: usize = 200;
const LONGEST_TEXT: usize = 10_000;
const LARGEST_DIAGNOSIS: usize = 1 << 20;

fn within<'a>(text: &'a str, most: usize, what: &str) -> Result<&'a str, Error> {
    let is_fit = (1..=most).contains(&text.trim().chars().count());
    let refusal = || Error::Usage(format!("{what} must have between 1 and {most} characters"));
    is_fit.then_some(text.trim()).ok_or_else(refusal)
}

/// Opens an investigation: a task that holds a log's diagnosis, and that no worker takes. Give `log` or `diagnosis`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportLog {
    /// The log's text. Only its diagnosis is kept.
    pub log: Option<String>,
    /// What `diagnose` said of a log that is too large to send.
    pub diagnosis: Option<LogDiagnosis>,
    /// What to call it, in at most 200 characters.
    pub name: Option<String>,
    /// The member to ask, on a manager.
    pub instance: Option<String>,
}

impl Operation for ImportLog {
    type Answer = TaskView;
    const ROUTE: Route =
        Route { method: Method::Post, path: "/api/v1/tasks/import", name: "importLog" };

    fn take_instance(&mut self) -> Option<String> {
        self.instance.take()
    }

    async fn perform(self, instance: &Instance) -> Result<TaskView, Error> {
        let name = self.name.filter(|name| !name.trim().is_empty());
        let name = within(name.as_deref().unwrap_or("Imported log"), LONGEST_NAME, "the name")?;
        let LogDiagnosis(diagnosis) =
            match (self.log.filter(|log| !log.trim().is_empty()), self.diagnosis) {
                (None, Some(diagnosis)) => diagnosis,
                (log @ Some(_), None) => {
                    let diagnose = DiagnoseLog {
                        log,
                        url: None,
                        max_lines: None,
                        max_bytes: None,
                        instance: None,
                    };
                    diagnose.perform(instance).await?
                }
                _ => {
                    return Err(Error::Usage(
                        "give either the text of a `log`, or its `diagnosis`".to_owned(),
                    ));
                }
            };
        if serde_json::to_vec(&diagnosis).is_ok_and(|json| json.len() > LARGEST_DIAGNOSIS) {
            return Err(ProblemKind::TooLarge.because("the diagnosis is larger than 1 MiB").into());
        }
        let id = instance.ops().engine.open_investigation(name.to_owned(), diagnosis).await?;
        TaskView::of(&instance.ops().task(id).await?)
    }
}

/// Adds a note to any task. It changes nothing else, and no model reads it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoteTask {
    /// The task's number.
    pub id: i64,
    /// The note, in at most 10,000 characters.
    pub text: String,
    /// The member that has the task, on a manager.
    pub instance: Option<String>,
}

impl Operation for NoteTask {
    type Answer = TaskView;
    const ROUTE: Route =
        Route { method: Method::Post, path: "/api/v1/tasks/{id}/note", name: "noteTask" };

    fn take_instance(&mut self) -> Option<String> {
        self.instance.take()
    }

    async fn perform(self, instance: &Instance) -> Result<TaskView, Error> {
        let (id, text) = (TaskId(self.id), within(&self.text, LONGEST_TEXT, "a note")?);
        instance.require_task(id).await?;
        if !instance.store().add_note(id, text).await? {
            let message = format!("task {id} has as many notes as a task can have");
            return Err(ProblemKind::Conflict.because(message).into());
        }
        TaskView::of(&instance.ops().task(id).await?)
    }
}

/// Ends an investigation as `resolved_manually`. A task of the healer's cannot be resolved this way.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResolveTask {
    /// The task's number.
    pub id: i64,
    /// What shows that it is resolved, in at most 10,000 characters.
    pub evidence: String,
    /// The member that has the task, on a manager.
    pub instance: Option<String>,
}

impl Operation for ResolveTask {
    type Answer = TaskView;
    const ROUTE: Route =
        Route { method: Method::Post, path: "/api/v1/tasks/{id}/resolve", name: "resolveTask" };

    fn take_instance(&mut self) -> Option<String> {
        self.instance.take()
    }

    async fn perform(self, instance: &Instance) -> Result<TaskView, Error> {
        let (id, evidence) =
            (TaskId(self.id), within(&self.evidence, LONGEST_TEXT, "the evidence")?);
        instance.require_task(id).await?;
        instance.ops().engine.resolve(id, evidence).await?;
        TaskView::of(&instance.ops().task(id).await?)
    }
}
