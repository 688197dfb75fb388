//! The REST API: one handler for all operations, and the one list of them.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::routing::{MethodFilter, on};
use axum::{Json, Router};
use ci_heal_ops::Error;
use ci_heal_ops::api::{self, Instance, Method, Operation, Problem, ProblemKind};

use crate::answer::Refusal;
use crate::arguments::{self, MAX_CALL};

/// Something that is made from the list of operations: the router, or its description.
pub(crate) trait Catalogue: Sized {
    fn with<O: Operation>(self) -> Self;

    fn with_all(self) -> Self {
        self.with::<api::ListChecks>()
            .with::<api::GetStatus>()
            .with::<api::CreateWatch>()
            .with::<api::ReadWatch>()
            .with::<api::DeleteWatch>()
            .with::<api::ListEvents>()
            .with::<api::DiagnoseLog>()
            .with::<api::ListTasks>()
            .with::<api::GetTask>()
            .with::<api::ApproveTask>()
            .with::<api::CancelTask>()
            .with::<api::RetryTask>()
            .with::<api::ImportLog>()
            .with::<api::NoteTask>()
            .with::<api::ResolveTask>()
            .with::<api::GetInstance>()
    }
}

impl Catalogue for Router<Arc<Instance>> {
    fn with<O: Operation>(self) -> Self {
        let method = match O::ROUTE.method {
            Method::Get => MethodFilter::GET,
            Method::Post => MethodFilter::POST,
            Method::Delete => MethodFilter::DELETE,
        };
        self.route(O::ROUTE.path, on(method, handle::<O>))
    }
}

pub(crate) fn router(instance: &Arc<Instance>) -> Router {
    Router::new().with_all().with_state(Arc::clone(instance))
}

async fn handle<O: Operation>(
    State(instance): State<Arc<Instance>>,
    id: Result<Option<Path<i64>>, PathRejection>,
    request: Request,
) -> Result<Json<O::Answer>, Refusal> {
    let id = id.map_err(|_| arguments::wrong("the id in the path is not a number"))?.map(|id| id.0);
    let (head, body) = request.into_parts();
    let query = head.uri.query().unwrap_or_default();
    if O::ROUTE.method != Method::Post {
        return Ok(Json(in_time(instance.call(arguments::in_query::<O>(query, id)?)).await?));
    }
    let operation: O = arguments::in_body(&arguments::read_body(body, MAX_CALL).await?, query, id)?;
    Ok(Json(to_its_end(instance, operation).await?))
}

/// A change runs to its end even if its caller hangs up.
pub(crate) async fn to_its_end<O: Operation>(
    instance: Arc<Instance>,
    operation: O,
) -> Result<O::Answer, Problem> {
    let change = tokio::spawn(async move { instance.call(operation).await });
    let answer = in_time(async {
        change
            .await
            .unwrap_or_else(|error| Err(ProblemKind::Internal.because(error.to_string()).into()))
    });
    answer.await
}

/// Gives up on an answer after ten minutes. A huge log from slow storage may take several.
pub(crate) async fn in_time<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Problem> {
    let late = |_| ProblemKind::Upstream.because("there was no answer within ten minutes");
    Ok(tokio::time::timeout(Duration::from_secs(600), work).await.map_err(late)??)
}
