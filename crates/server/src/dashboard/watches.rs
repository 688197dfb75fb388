//! The watches of outside agents.

use std::sync::Arc;

use askama::Template;
use axum::extract::{RawQuery, State};
use ci_heal_ops::api::{Instance, WatchList};
use serde::Deserialize;
use serde_json::Value;

use super::page::{Page, render};
use super::words::Moment;
use crate::arguments;

#[derive(Deserialize)]
struct Query {
    before: Option<i64>,
}

#[derive(Template)]
#[template(path = "watches.html")]
struct WatchesPage {
    now: i64,
    list: WatchList,
}

impl WatchesPage {
    fn moment(&self, at: &i64) -> Moment {
        Moment::new(*at, self.now)
    }

    fn attempts(&self, failures: &usize) -> (String, &'static str) {
        let most = self.list.max_attempts as usize;
        (
            format!("{} of {most}", most.min(*failures)),
            if *failures >= most { "bad" } else { "warn" },
        )
    }

    fn reason<'a>(&self, drop: &'a Value) -> &'a str {
        drop["reason"].as_str().unwrap_or_default()
    }
}

pub(super) async fn show(State(instance): State<Arc<Instance>>, RawQuery(query): RawQuery) -> Page {
    let Query { before } = arguments::in_query(&query.unwrap_or_default(), None)?;
    render(&WatchesPage { list: instance.watch_list(before).await?, now: instance.now().await? })
}
