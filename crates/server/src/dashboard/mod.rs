//! The dashboard: pages rendered here, from templates and assets inside the binary.

mod actions;
mod charts;
mod listings;
mod overview;
mod page;
mod queue;
mod rows;
mod sign_in;
mod task;
mod watches;
mod words;

use std::sync::Arc;

use axum::http::header::CONTENT_TYPE;
use axum::routing::{get, post};
use axum::{Router, middleware};
use ci_heal_ops::api::Instance;

use crate::access::Access;

const ASSETS: [(&str, &str, &str); 3] = [
    (
        "/assets/dashboard.css",
        "text/css; charset=utf-8",
        include_str!("../../assets/dashboard.css"),
    ),
    (
        "/assets/dashboard.js",
        "text/javascript; charset=utf-8",
        include_str!("../../assets/dashboard.js"),
    ),
    ("/assets/icon.svg", "image/svg+xml", include_str!("../../assets/icon.svg")),
];

pub(crate) fn router(instance: &Arc<Instance>, access: &Arc<Access>) -> Router {
    let pages = Router::new()
        .route("/", get(overview::show))
        .route("/tasks", get(queue::show))
        .route("/tasks/{id}", get(task::show))
        .route("/tasks/{id}/patch", get(task::patch))
        .route("/tasks/{id}/actions", post(actions::act))
        .route("/watches", get(watches::show))
        .route("/import", get(actions::import_form).post(actions::import_pasted))
        .route("/import/file", post(actions::import_file))
        .with_state(Arc::clone(instance))
        .route("/sign-out", post(sign_in::sign_out).with_state(Arc::clone(access)))
        .route_layer(middleware::from_fn_with_state(Arc::clone(access), sign_in::require))
        .route("/sign-in", post(sign_in::submit).with_state(Arc::clone(access)));
    // The sign-in page needs them too, and they are the same on every server.
    ASSETS.into_iter().fold(pages, |router, (path, kind, content)| {
        router.route(path, get(async move || ([(CONTENT_TYPE, kind)], content)))
    })
}
