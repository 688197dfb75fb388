//! A go-between for the fake GitHub and its log storage, which can edit answers and prove that requests overlap.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use tokio::sync::watch;

use crate::{FakeGitHub, Server};

/// What a relay does to the traffic.
#[derive(Default)]
pub struct Relay {
    /// The sizes of the first waves of requests. No request is answered until its whole wave has arrived, so a client
    /// that would make them one after another is refused in the end.
    pub waves: Vec<usize>,
    /// Changes each JSON answer, given its path.
    pub edit: Option<fn(&str, &mut Value)>,
    /// Replaces this text in each path with that, as when one pull request stands in for another.
    pub alias: Option<(&'static str, &'static str)>,
    /// Makes storage one that serves no ranges.
    pub drops_ranges: bool,
}

struct Running {
    relay: Relay,
    github: String,
    arrived: watch::Sender<usize>,
}

impl Relay {
    /// Starts it. Its URL takes the place of the fake's.
    pub fn before(self, github: &FakeGitHub) -> Server {
        let running = Running {
            relay: self,
            github: github.url().to_owned(),
            arrived: watch::Sender::new(0),
        };
        Server::start(|_| Router::new().fallback(pass_on).with_state(Arc::new(running)))
    }
}

async fn pass_on(State(running): State<Arc<Running>>, request: Request) -> Response {
    let Running { relay, github, arrived } = &*running;
    arrived.send_modify(|count| *count += 1);
    let (place, mut arrivals) = (*arrived.borrow(), arrived.subscribe());
    let mut ends = (1..=relay.waves.len()).map(|waves| relay.waves[..waves].iter().sum::<usize>());
    let end = ends.find(|end| *end >= place).unwrap_or(0);
    if tokio::time::timeout(Duration::from_secs(40), arrivals.wait_for(|count| *count >= end))
        .await
        .is_err()
    {
        return (StatusCode::BAD_REQUEST, r#"{"message": "the rest of the wave never came"}"#)
            .into_response();
    }

    let (uri, mut headers) = (request.uri().to_string(), request.headers().clone());
    let uri = relay.alias.map_or(uri.clone(), |(alias, real)| uri.replace(alias, real));
    let target = match uri.strip_prefix("/port/") {
        Some(rest) => format!("http://127.0.0.1:{rest}"),
        None => format!("{github}{uri}"),
    };
    for name in ["host", "if-none-match"].into_iter().chain(relay.drops_ranges.then_some("range")) {
        headers.remove(name);
    }
    let answer = crate::api::client().get(target).headers(headers).send().await.unwrap();
    let (status, mut headers) = (answer.status(), answer.headers().clone());
    if let Some(location) = headers.get_mut("location") {
        *location =
            location.to_str().unwrap().replace("http://127.0.0.1:", "/port/").parse().unwrap();
    }
    let is_json = headers
        .get("content-type")
        .is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
    let body = match relay.edit.filter(|_| is_json) {
        Some(edit) => {
            let mut json = answer.json().await.unwrap();
            edit(request.uri().path(), &mut json);
            headers.remove("content-length");
            Body::from(json.to_string())
        }
        None => Body::from_stream(answer.bytes_stream()),
    };
    (status, headers, body).into_response()
}
