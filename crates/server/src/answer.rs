//! What all answers share. Every refusal is the same JSON.

use axum::Json;
use axum::http::header::{CACHE_CONTROL, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use ci_heal_ops::api::{Problem, ProblemKind};

pub(crate) struct Refusal(Problem);

impl<E: Into<Problem>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(problem) = self;
        if problem.error == ProblemKind::Internal {
            tracing::error!("{problem}");
        }
        let status = StatusCode::from_u16(problem.error.status())
            .unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let challenge =
            (status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, Json(problem)).into_response()
    }
}

pub(crate) async fn no_route() -> Refusal {
    ProblemKind::NotFound.because("there is no such route; /openapi.json lists them").into()
}

pub(crate) async fn wrong_method() -> Refusal {
    ProblemKind::MethodNotAllowed
        .because("this route takes another method; /openapi.json says which")
        .into()
}

pub(crate) async fn with_safe_headers(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
