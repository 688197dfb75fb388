//! The first page: what needs a person, what is being worked on, and how things have gone.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use ci_heal_ops::FleetHealth;
use ci_heal_ops::api::{Instance, Overview};
use ci_heal_state::{Listing, Recurrence};

use super::charts::{Chart, charts};
use super::page::{Page, render};
use super::rows::Rows;
use super::words::{Moment, count, grouped};
use crate::vocabulary::rate_limit;

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage {
    now: i64,
    has_tasks: bool,
    red: Tally,
    for_a_person: Brief,
    at_work: Brief,
    rate_limit: Option<(String, Option<Moment>)>,
    charts: [Chart; 4],
    signatures: Vec<Recurrence>,
    flaky_tests: Vec<Recurrence>,
    fleet: FleetHealth,
}

struct Tally {
    text: String,
    is_zero: bool,
}

impl Tally {
    fn new(count: u32) -> Self {
        let more = if count < Overview::MOST_COUNTED { "" } else { "+" };
        Self { text: format!("{count}{more}"), is_zero: count == 0 }
    }
}

struct Brief {
    tally: Tally,
    rows: Rows,
    has_more: bool,
}

impl OverviewPage {
    fn moment(&self, at: &i64) -> Moment {
        Moment::new(*at, self.now)
    }

    fn tasks(&self, number: &u64) -> String {
        count(*number, "task")
    }

    fn lacks_a_worker(&self) -> bool {
        !self.fleet.repositories.is_empty()
            && !self.fleet.workers.iter().any(|worker| worker.is_alive)
    }

    fn unreadable_repositories(&self) -> usize {
        self.fleet.repositories.iter().filter(|repository| repository.error.is_some()).count()
    }
}

pub(super) async fn show(State(instance): State<Arc<Instance>>) -> Page {
    let (overview, now) = (instance.overview().await?, instance.now().await?);
    let brief = |(count, listing): (u32, Listing)| Brief {
        tally: Tally::new(count),
        has_more: listing.next.is_some(),
        rows: Rows::new(listing.tasks, now),
    };
    render(&OverviewPage {
        now,
        has_tasks: overview.has_tasks,
        red: Tally::new(overview.red),
        for_a_person: brief(overview.for_a_person),
        at_work: brief(overview.at_work),
        rate_limit: rate_limit(&overview.fleet)
            .map(|(left, resets_at)| (grouped(left), resets_at.map(|at| Moment::new(at, now)))),
        charts: charts(&overview.days),
        signatures: overview.signatures,
        flaky_tests: overview.flaky_tests,
        fleet: overview.fleet,
    })
}
