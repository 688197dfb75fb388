//! Trades the API token for the cookie, and keeps everyone else off the pages.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Request, State};
use axum::http::header::{SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use ci_heal_ops::api::ProblemKind;
use serde::Deserialize;
use url::form_urlencoded;

use super::page::{Setback, render};
use crate::access::Access;
use crate::arguments;

const LARGEST_FORM: usize = 1 << 20;

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    next: &'a str,
    was_wrong: bool,
}

#[derive(Deserialize)]
struct Form {
    token: String,
    #[serde(default)]
    next: String,
}

fn ask(next: &str, was_wrong: bool) -> Response {
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], render(&SignIn { next, was_wrong }))
        .into_response()
}

fn trade(access: &Access, token: &str, next: &str, headers: &HeaderMap) -> Response {
    // A browser takes `//host` and `/\host` for another site.
    let is_here = next.starts_with('/')
        && !next.starts_with("//")
        && next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    let next = if is_here { next } else { "/" };
    if !access.accepts(token.trim()) {
        return ask(next, true);
    }
    ([(SET_COOKIE, access.cookie.granted(headers))], Redirect::to(next)).into_response()
}

pub(super) async fn require(
    State(access): State<Arc<Access>>,
    request: Request,
    next: Next,
) -> Response {
    let (uri, is_read) = (request.uri(), request.method().is_safe());
    let (tokens, others): (Vec<_>, Vec<_>) =
        form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
            .partition(|(name, _)| name == "token");
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(others).finish();
    let place = format!("{}{}{query}", uri.path(), if query.is_empty() { "" } else { "?" });
    match tokens.first() {
        // In an address, a token's own `+` reads as a space.
        Some((_, token)) if is_read => {
            trade(&access, &token.replace(' ', "+"), &place, request.headers())
        }
        _ if access.admits(&request, true) => next.run(request).await,
        _ if access.cookie.admits(&axum::http::Method::GET, request.headers(), true) => {
            Setback::from(
                ProblemKind::Forbidden
                    .because("a change must come from one of this server's own pages"),
            )
            .into_response()
        }
        _ => ask(if is_read { &place } else { "/" }, false),
    }
}

pub(super) async fn submit(
    State(access): State<Arc<Access>>,
    request: Request,
) -> Result<Response, Setback> {
    let (head, body) = request.into_parts();
    let Form { token, next } = arguments::in_form(body, LARGEST_FORM).await?;
    Ok(trade(&access, &token, &next, &head.headers))
}

pub(super) async fn sign_out(
    State(access): State<Arc<Access>>,
    headers: HeaderMap,
) -> impl IntoResponse {
    ([(SET_COOKIE, access.cookie.withdrawn(&headers))], Redirect::to("/"))
}
