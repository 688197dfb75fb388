//! What all answers share. Every refusal is the same JSON.

use axum::Json;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, WWW_AUTHENTICATE,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use ci_heal_ops::api::{Problem, ProblemKind};

/// Should hostile text ever become markup, it still could run nothing and load nothing.
const ONLY_OUR_OWN: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                            form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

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
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(ONLY_OUR_OWN));
    // With `no-referrer`, a browser would send our own forms with `Origin: null`.
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    response
}
