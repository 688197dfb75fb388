//! The REST API: authentication, paging and conditional requests around one match of routes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::objects::CHECK_RUN_OFFSET;
use super::{Hub, TOKEN, smart_http};

type Parameters = BTreeMap<String, String>;

enum Answer {
    One(Value),
    /// The items of a list, and the object and field that wrap them, if any do.
    Many(Vec<Value>, Option<(Value, &'static str)>),
    Redirect(String),
    Refusal(u16, &'static str),
}

pub(super) fn router(hub: &Arc<Mutex<Hub>>) -> Router {
    Router::new()
        .route("/{*path}", any(serve))
        .layer(axum::extract::DefaultBodyLimit::disable())
        .with_state(Arc::clone(hub))
}

async fn serve(
    State(hub): State<Arc<Mutex<Hub>>>,
    method: Method,
    uri: Uri,
    Path(path): Path<String>,
    Query(query): Query<Parameters>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let mut hub = hub.lock().unwrap();
    let header =
        |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let response = if path.contains(".git/") {
        smart_http::serve(&hub.root, &method, &uri, header, &body)
    } else {
        let answer = match hub.faults.iter().find(|(part, _)| path.contains(part)) {
            _ if header("user-agent").is_empty() => {
                Answer::Refusal(403, "Request forbidden by administrative rules.")
            }
            _ if !["Bearer", "token"]
                .iter()
                .any(|scheme| header("authorization") == format!("{scheme} {TOKEN}")) =>
            {
                Answer::Refusal(401, "Bad credentials")
            }
            Some((_, 403)) => {
                Answer::Refusal(403, "Resource not accessible by personal access token")
            }
            Some((_, status)) => Answer::Refusal(*status, "Server Error"),
            None => hub
                .route(&path.split('/').collect::<Vec<_>>(), &query)
                .filter(|_| method == Method::GET)
                .unwrap_or(Answer::Refusal(404, "Not Found")),
        };
        respond(answer, &format!("{}{}", hub.api, uri.path()), &query, header("if-none-match"))
    };
    hub.requests.push(format!("{} /{path}", response.status().as_u16()));
    response
}

fn respond(answer: Answer, url: &str, query: &Parameters, known_tag: &str) -> Response {
    let mut headers = HeaderMap::new();
    let body = match answer {
        Answer::Redirect(location) => {
            return (StatusCode::FOUND, [("location", location)]).into_response();
        }
        Answer::Refusal(status, message) => {
            let body = json!({"message": message, "documentation_url": "https://docs.github.com/rest", "status": status.to_string()});
            return (StatusCode::from_u16(status).unwrap(), Json(body)).into_response();
        }
        Answer::One(object) => object,
        Answer::Many(items, wrapper) => {
            let number = |name: &str, default: usize| {
                query.get(name).map_or(default, |text| text.parse().unwrap())
            };
            let (size, page) = (number("per_page", 30).min(100), number("page", 1));
            if items.len() > size * page {
                let others: String = query
                    .iter()
                    .filter(|(name, _)| *name != "page")
                    .map(|(name, value)| format!("{name}={value}&"))
                    .collect();
                headers.insert(
                    "link",
                    format!("<{url}?{others}page={}>; rel=\"next\"", page + 1).parse().unwrap(),
                );
            }
            let shown: Value = items.iter().skip(size * (page - 1)).take(size).cloned().collect();
            wrapper.map_or(shown.clone(), |(mut object, field)| {
                (object["total_count"], object[field]) = (items.len().into(), shown);
                object
            })
        }
    };
    let tag = format!("W/\"{}\"", hex::encode(Sha256::digest(body.to_string())));
    headers.insert("etag", tag.parse().unwrap());
    if tag == known_tag {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else {
        (headers, Json(body)).into_response()
    }
}

impl Hub {
    fn route(&mut self, path: &[&str], query: &Parameters) -> Option<Answer> {
        let wrapped = |items: Vec<Value>, field| Answer::Many(items, Some((json!({}), field)));
        let ["repos", "acme", "app", rest @ ..] = path else {
            let limit = json!({"limit": 5000, "remaining": 5000, "reset": 0, "used": 0});
            return (path == ["rate_limit"]).then(|| {
                Answer::One(json!({"rate": limit, "resources": {"core": limit, "search": limit}}))
            });
        };
        Some(match rest {
            [] => Answer::One(self.repository_object("acme")),
            ["pulls", "1"] => Answer::One(self.pull_object()),
            ["pulls"] => {
                let is_listed = |pull: &Value| {
                    pull["state"] == "open"
                        && query.get("head").is_none_or(|head| pull["head"]["label"] == **head)
                };
                Answer::Many([self.pull_object()].into_iter().filter(is_listed).collect(), None)
            }
            ["branches", name @ ..] => {
                Answer::One(self.branch_object(&name.join("/"), &self.tip(&name.join("/"))?))
            }
            ["rules", "branches", name @ ..] => {
                let checks: Vec<Value> =
                    self.required.iter().map(|name| json!({"context": name})).collect();
                let parameters = json!({"required_status_checks": checks, "strict_required_status_checks_policy": false});
                let rule = (name == ["main"] && !checks.is_empty())
                    .then(|| json!({"type": "required_status_checks", "parameters": parameters}));
                Answer::Many(rule.into_iter().collect(), None)
            }
            ["commits", commit, "status"] => Answer::Many(
                self.status_objects(),
                Some((self.combined_status_object(commit), "statuses")),
            ),
            ["commits", commit, "check-runs"] => {
                let runs = self.runs_on(commit);
                wrapped(
                    runs.iter()
                        .flat_map(|run| {
                            run.jobs.iter().map(|job| self.check_run_object(run, job, commit))
                        })
                        .collect(),
                    "check_runs",
                )
            }
            ["check-runs", id, "annotations"] => {
                let job = self.jobs().find(|job| (job.id + CHECK_RUN_OFFSET).to_string() == *id)?;
                Answer::Many(
                    job.annotations.iter().map(|message| self.annotation_object(message)).collect(),
                    None,
                )
            }
            ["actions", "runs"] => {
                let commit = query.get("head_sha")?;
                wrapped(
                    self.runs_on(commit).iter().map(|run| self.run_object(run, commit)).collect(),
                    "workflow_runs",
                )
            }
            ["actions", "runs", id, "jobs"] | ["actions", "runs", id, "attempts", "1", "jobs"] => {
                let (commit, run) = self.runs.iter().find_map(|(commit, runs)| {
                    Some((commit, runs.iter().find(|run| run.id.to_string() == *id)?))
                })?;
                wrapped(
                    run.jobs.iter().map(|job| self.job_object(run, job, commit)).collect(),
                    "jobs",
                )
            }
            ["actions", "jobs", id, "logs"] => {
                match self.jobs().find(|job| job.id.to_string() == *id)?.log {
                    Some(_) => Answer::Redirect(format!("{}/{id}?sig=signed", self.storage)),
                    None => Answer::Refusal(410, "Server Error"),
                }
            }
            _ => return None,
        })
    }
}
