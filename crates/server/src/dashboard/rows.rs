//! A list of tasks, as every page shows it.

use askama::Template;
use ci_heal_state::{Concern, ListedTask};

use super::words::{Badge, Moment};

#[derive(Template)]
#[template(path = "rows.html")]
pub(super) struct Rows {
    rows: Vec<Row>,
}

impl askama::filters::HtmlSafe for Rows {}

struct Row {
    task: ListedTask,
    badge: Badge,
    changed: Moment,
}

impl Rows {
    pub(super) fn new(tasks: Vec<ListedTask>, now: i64) -> Self {
        let row = |task: ListedTask| Row {
            badge: Badge::of_task(task.outcome, task.stage, task.concern == Some(Concern::Person)),
            changed: Moment::new(task.updated_at, now),
            task,
        };
        Self { rows: tasks.into_iter().map(row).collect() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}
