//! Reads a request's body and arguments, within bounds.

use std::fmt::Display;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use ci_heal_ops::api::{Problem, ProblemKind};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::Deserializer;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use url::form_urlencoded;

use crate::answer::Refusal;

/// The most bytes in a call, be it REST or MCP.
pub(crate) const MAX_CALL: usize = 8 << 20;
pub(crate) const BODY_PATIENCE: Duration = Duration::from_secs(30);

pub(crate) async fn read_body(body: Body, limit: usize) -> Result<Bytes, Problem> {
    let too_large =
        || ProblemKind::TooLarge.because(format!("the body is larger than {} MiB", limit >> 20));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_PATIENCE, Limited::new(body, limit).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => Err(wrong(format!("the body cannot be read: {error}"))),
        Err(_) => Err(ProblemKind::Timeout.because("the body took more than 30 seconds to arrive")),
    }
}

/// Reads the body ahead of a service that would wait for it without end.
pub(crate) async fn with_whole_body(request: Request) -> Result<Request, Refusal> {
    let (head, body) = request.into_parts();
    Ok(Request::from_parts(head, read_body(body, MAX_CALL).await?.into()))
}

pub(crate) fn wrong(message: impl Display) -> Problem {
    ProblemKind::BadRequest.because(message.to_string())
}

/// Reads arguments. An error names the one at fault.
pub(crate) fn parse<'de, T: DeserializeOwned>(
    source: impl Deserializer<'de>,
) -> Result<T, Problem> {
    serde_path_to_error::deserialize(source)
        .map_err(|error| wrong(format!("wrong arguments: {error}")))
}

/// The arguments in a query, with the path's `id`.
pub(crate) fn in_query<T: DeserializeOwned>(query: &str, id: Option<i64>) -> Result<T, Problem> {
    let query = id.map_or(query.to_owned(), |id| format!("id={id}&{query}"));
    parse(serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes())))
}

/// The fields of a form that a page has sent.
pub(crate) async fn in_form<T: DeserializeOwned>(body: Body, limit: usize) -> Result<T, Problem> {
    let body = read_body(body, limit).await?;
    parse(serde_urlencoded::Deserializer::new(form_urlencoded::parse(&body)))
}

/// The arguments in a JSON body, which may be empty, with those of the query and the path's `id`.
pub(crate) fn in_body<T: DeserializeOwned>(
    body: &[u8],
    query: &str,
    id: Option<i64>,
) -> Result<T, Problem> {
    let mut arguments: Map<String, Value> = match body {
        [] => Map::new(),
        _ => serde_json::from_slice(body)
            .map_err(|error| wrong(format!("the body is not a JSON object: {error}")))?,
    };
    let pairs = form_urlencoded::parse(query.as_bytes())
        .map(|(name, value)| (name.into_owned(), value.into()));
    for (name, value) in pairs.chain(id.map(|id| ("id".to_owned(), id.into()))) {
        if arguments.insert(name.clone(), value).is_some() {
            return Err(wrong(format!("{name:?} is given twice")));
        }
    }
    parse(Value::Object(arguments))
}
