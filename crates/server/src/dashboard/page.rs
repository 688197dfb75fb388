//! Turns a template, or a failure, into a page.

use askama::Template;
use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use ci_heal_ops::api::{Problem, ProblemKind};
use ci_heal_types::TaskId;

pub(super) type Page = Result<Html<String>, Setback>;

pub(super) fn render(template: &impl Template) -> Page {
    Ok(Html(template.render().map_err(|error| ProblemKind::Internal.because(error.to_string()))?))
}

pub(super) fn task_in(path: Result<Path<i64>, PathRejection>) -> Result<TaskId, Problem> {
    path.map(|id| TaskId(id.0))
        .map_err(|_| ProblemKind::NotFound.because("that is not a task's number"))
}

/// A failure, told to a person.
#[derive(Template)]
#[template(path = "setback.html")]
pub(super) struct Setback {
    problem: Problem,
    task: Option<TaskId>,
}

impl Setback {
    pub(super) fn on(self, task: TaskId) -> Self {
        Self { task: Some(task).filter(|_| self.problem.error != ProblemKind::NotFound), ..self }
    }

    fn title(&self) -> &'static str {
        match self.problem.error {
            ProblemKind::NotFound => "Not found",
            _ if self.problem.error.status() < 500 => "That was not done",
            _ => "Something failed",
        }
    }
}

impl<E: Into<Problem>> From<E> for Setback {
    fn from(error: E) -> Self {
        Self { problem: error.into(), task: None }
    }
}

impl IntoResponse for Setback {
    fn into_response(self) -> Response {
        if self.problem.error == ProblemKind::Internal {
            tracing::error!("{}", self.problem);
        }
        let status = StatusCode::from_u16(self.problem.error.status());
        (
            status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
            Html(self.render().unwrap_or_default()),
        )
            .into_response()
    }
}
