//! The queue: every task, filtered by what the address says.

use std::sync::Arc;

use askama::Template;
use axum::extract::{RawQuery, State};
use axum::response::{IntoResponse, Redirect, Response};
use ci_heal_ops::api::Instance;
use ci_heal_state::{Standing, TaskFilter};
use ci_heal_types::{Outcome, Stage, TaskId};
use serde::{Deserialize, Serialize};
use url::form_urlencoded;

use super::page::{Setback, render};
use super::rows::Rows;
use super::words::title;
use crate::arguments;
use crate::vocabulary::{OUTCOMES, STAGES};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Query {
    show: Option<Standing>,
    repository: Option<String>,
    stage: Option<Stage>,
    outcome: Option<Outcome>,
    signature: Option<String>,
    q: Option<String>,
    before: Option<i64>,
}

impl Query {
    /// A form sends its empty fields too.
    fn parse(text: &str) -> Result<Self, Setback> {
        let pairs =
            form_urlencoded::parse(text.as_bytes()).filter(|(_, value)| !value.trim().is_empty());
        Ok(arguments::in_query(
            &form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish(),
            None,
        )?)
    }

    fn address(&self) -> String {
        let query = serde_urlencoded::to_string(self).unwrap_or_default();
        if query.is_empty() { "/tasks".to_owned() } else { format!("/tasks?{query}") }
    }
}

struct Choice {
    value: String,
    label: String,
    is_chosen: bool,
}

fn choices<T: PartialEq + Copy + ToString>(all: &[T], chosen: Option<T>) -> Vec<Choice> {
    let choice = |one: &T| Choice {
        value: one.to_string(),
        label: title(*one),
        is_chosen: chosen == Some(*one),
    };
    all.iter().map(choice).collect()
}

#[derive(Template)]
#[template(path = "queue.html")]
struct QueuePage {
    query: Query,
    is_filtered: bool,
    standings: Vec<Choice>,
    stages: Vec<Choice>,
    outcomes: Vec<Choice>,
    repositories: Vec<String>,
    rows: Rows,
    newest: Option<String>,
    older: Option<String>,
    /// The task at which a search stopped before it had filled the page.
    searched_to: Option<TaskId>,
}

pub(super) async fn show(
    State(instance): State<Arc<Instance>>,
    RawQuery(text): RawQuery,
) -> Result<Response, Setback> {
    let query = Query::parse(&text.unwrap_or_default())?;
    let search = query.q.clone().unwrap_or_default();
    if let Some(id) =
        search.trim().strip_prefix("task ").and_then(|id| id.trim().parse::<u32>().ok())
    {
        return Ok(Redirect::to(&format!("/tasks/{id}")).into_response());
    }
    let filter = TaskFilter {
        signature: query.signature.clone(),
        standing: query.show,
        repository: query.repository.as_ref().map(|name| name.trim().to_owned()),
        stage: query.stage,
        outcome: query.outcome,
        search,
        before: query.before.map(TaskId),
    };
    let listing = instance.queue(&filter).await?;
    let from = |before| Query { before, ..query.clone() };
    let standings = [
        (Standing::Red, "red", "Red now"),
        (Standing::Person, "person", "Needs a person"),
        (Standing::Working, "working", "Being worked on"),
        (Standing::Open, "open", "Open"),
    ];
    let standing = |(standing, value, label): (_, &str, &str)| Choice {
        value: value.to_owned(),
        label: label.to_owned(),
        is_chosen: query.show == Some(standing),
    };
    let repositories = instance.ops().fleet_health().await?.repositories;
    let page = QueuePage {
        is_filtered: from(None) != Query::default(),
        standings: standings.map(standing).into(),
        stages: choices(&STAGES, query.stage),
        outcomes: choices(&OUTCOMES, query.outcome),
        repositories: repositories.into_iter().map(|repository| repository.name).collect(),
        newest: query.before.map(|_| from(None).address()),
        older: listing.next.map(|next| from(Some(next.0)).address()),
        searched_to: listing
            .next
            .filter(|next| listing.tasks.last().is_none_or(|last| last.id != *next)),
        rows: Rows::new(listing.tasks, instance.now().await?),
        query,
    };
    Ok(render(&page)?.into_response())
}
