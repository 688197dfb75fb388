//! The event log.

use ci_heal_checks::gate::{Decision, DropReason, Notice};
use ci_heal_state::LoggedEvent;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Instance, Method, Operation, Route};
use crate::Error;

const PAGE: u32 = 500;
/// The kinds whose details are a [`Notice`].
const NOTICE_PREFIXES: [&str; 5] = ["ci.", "pr.", "dispatch.", "poll.", "watch."];

/// The event log, oldest first: what each watch was told, every dropped event with its reason, and each task's stages.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListEvents {
    /// List only events with a higher id. Give the last id of one page to get the next.
    #[serde(default)]
    pub after: i64,
    /// The most events to list, up to 500.
    pub limit: Option<u32>,
    /// The member to ask, on a manager.
    pub instance: Option<String>,
}

/// A page of events.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Events {
    /// Oldest first.
    pub events: Vec<Event>,
}

/// Something that happened.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// A rising number.
    pub id: i64,
    /// Its kind, such as `ci.check_failed`.
    pub event: String,
    /// When, in milliseconds since 1970.
    pub at: i64,
    /// Its details.
    #[serde(flatten)]
    pub notice: Notice,
    /// The task that it happened to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<i64>,
    /// The details of an event of a task or a worker.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
}

impl From<LoggedEvent> for Event {
    fn from(LoggedEvent { id, at, kind, task, data }: LoggedEvent) -> Self {
        let is_notice = NOTICE_PREFIXES.iter().any(|prefix| kind.starts_with(prefix));
        let notice = Notice::deserialize(&data).ok().filter(|_| is_notice && task.is_none());
        let data = notice.is_none().then_some(data);
        Self {
            id,
            event: kind,
            at,
            notice: notice.unwrap_or_default(),
            task: task.map(|task| task.0),
            data,
        }
    }
}

impl Operation for ListEvents {
    type Answer = Events;
    const ROUTE: Route = Route { method: Method::Get, path: "/api/v1/events", name: "listEvents" };

    fn take_instance(&mut self) -> Option<String> {
        self.instance.take()
    }

    async fn perform(self, instance: &Instance) -> Result<Events, Error> {
        let page =
            instance.store().event_log(self.after, self.limit.unwrap_or(PAGE).min(PAGE)).await?;
        Ok(Events { events: page.into_iter().map(Event::from).collect() })
    }
}

impl Instance {
    pub(super) async fn log(&self, kind: &'static str, notice: Notice) -> Result<(), Error> {
        Ok(self.store().log_event(kind, &json!(notice)).await?)
    }

    pub(super) async fn log_drop(&self, reason: DropReason, notice: Notice) -> Result<(), Error> {
        self.log(Decision::DROPPED, notice.dropped(reason)).await
    }
}
