//! Starting, reading and ending a watch.

use std::time::Duration;

use ci_heal_checks::gate::{DropReason, Watcher};
use ci_heal_state::{LoggedEvent, NewWatch};
use ci_heal_types::RepoName;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep_until};

use super::watching::{Depth, TICK};
use super::{Event, Instance, Method, Operation, ProblemKind, Route};
use crate::Error;

const USUAL_IDLE_SECONDS: u32 = 3600;
const MAX_IDLE_SECONDS: u32 = 7 * 24 * 3600;
const MAX_NAME: usize = 200;
const MAX_TEMPLATE: usize = 8192;
const PAGE: u32 = 100;

/// Starts a watch on a pull request, with the failures that already stand. While it lives, the built-in healer keeps
/// off that pull request.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CreateWatch {
    /// OWNER/REPO#N or a URL; or a number or a branch, with `repo` or `workItem`.
    #[serde(rename = "ref")]
    pub reference: String,
    /// The repository for a number or a branch, as OWNER/REPO.
    #[schemars(with = "Option<String>")]
    pub repo: Option<RepoName>,
    /// An issue that supplies the repository, as github:OWNER/REPO#N. Events echo it.
    #[schemars(length(max = MAX_NAME))]
    pub work_item: Option<String>,
    /// The text that each prompt starts with. It may hold {event}, {pullRequest}, {workItem}, {check}, {conclusion},
    /// {headSha}, {url}, {attempt} and {maxAttempts}.
    #[schemars(length(max = MAX_TEMPLATE))]
    pub prompt_template: Option<String>,
    /// If the pull request has a live watch of this name, that one is resumed.
    #[schemars(length(max = MAX_NAME), regex(pattern = r"^[A-Za-z0-9._-]*$"))]
    pub name: Option<String>,
    /// How long the watch lives without being read: an hour unless given.
    #[schemars(range(min = 1, max = MAX_IDLE_SECONDS))]
    pub idle_seconds: Option<u32>,
    /// The member that keeps the watch, on a manager.
    pub instance: Option<String>,
}

/// A watch.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Watch {
    /// Its number.
    pub id: i64,
    /// As `OWNER/REPO#N`.
    pub pull_request: String,
    /// The `after` with which to go on: the last event that a reader has moved past.
    pub cursor: i64,
}

impl CreateWatch {
    fn validate(&self) -> Result<(), Error> {
        let fits =
            |text: &Option<String>, limit| text.iter().all(|text| text.chars().count() <= limit);
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
        let problem = if !fits(&self.prompt_template, MAX_TEMPLATE) {
            format!("promptTemplate may have {MAX_TEMPLATE} characters at most")
        } else if !fits(&self.work_item, MAX_NAME) || !fits(&self.name, MAX_NAME) {
            format!("workItem and name may have {MAX_NAME} characters at most")
        } else if !self.name.iter().flat_map(|name| name.chars()).all(is_plain) {
            "a watch's name is made of letters, digits, dots, dashes and underscores".to_owned()
        } else if self.idle_seconds.is_some_and(|idle| !(1..=MAX_IDLE_SECONDS).contains(&idle)) {
            "a watch may stay unread for one second at least, and seven days at most".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::Usage(problem))
    }
}

impl Operation for CreateWatch {
    type Answer = Watch;
    const ROUTE: Route =
        Route { method: Method::Post, path: "/api/v1/watches", name: "createWatch" };

    fn take_instance(&mut self) -> Option<String> {
        self.instance.take()
    }

    async fn perform(self, instance: &Instance) -> Result<Watch, Error> {
        self.validate()?;
        let Self { reference, repo, work_item, prompt_template, name, idle_seconds, .. } = self;
        let (store, reference) =
            (instance.store(), instance.pull_request(reference, repo, work_item.clone()).await?);
        let new = NewWatch {
            pull_request: &reference,
            name: name.as_deref(),
            idle: Duration::from_secs(idle_seconds.unwrap_or(USUAL_IDLE_SECONDS).into()),
            poll_in: instance.ops().settings.config.poll.interval,
        };
        let watcher = |known: Option<Watcher>| {
            let mut watcher = known.unwrap_or_else(|| Watcher::new(reference.clone()));
            watcher.work_item = work_item.or(watcher.work_item);
            watcher.prompt_template = prompt_template.or(watcher.prompt_template);
            watcher
        };
        // The watch comes before the reading, so that no webhook falls between the two.
        let (watch, is_new) = store.open_watch(new, watcher).await?.ok_or_else(|| {
            ProblemKind::Busy.because("there are too many watches; delete some, or let them expire")
        })?;
        // A watch that exists has its events, whatever GitHub says just now.
        let reading = match is_new {
            true => instance.read(&reference, Depth::Checks).await.map(Some),
            false => instance.try_read(&reference, Depth::Checks).await,
        };
        if reading.is_err() && is_new {
            store.delete_watch(watch.id).await?;
        }
        if let Some(reading) = reading? {
            instance
                .pass_gate(&reference, Some(&reading), &reading.events(&reference), None)
                .await?;
            // What a webhook has brought since the reading began is newer than the reading.
            let is_outdated = |event: &LoggedEvent| {
                !is_new
                    && event.at < reading.at
                    && reading.outdates(&event.kind, &Event::from(event.clone()).notice)
            };
            for Event { notice, .. } in
                store.withdraw_events(watch.id, is_outdated).await?.into_iter().map(Event::from)
            {
                let has_moved = notice.head_sha.as_ref() != Some(&reading.head);
                instance
                    .log_drop(
                        if has_moved { DropReason::StaleHead } else { DropReason::Superseded },
                        notice,
                    )
                    .await?;
            }
        }
        Ok(Watch { id: watch.id, pull_request: reference.to_string(), cursor: watch.acknowledged })
    }
}

/// A watch's events, oldest first. If there is none yet, waits for one. Reading keeps the watch alive.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadWatch {
    /// The watch's number.
    pub id: i64,
    /// Give only events with a higher id. Those up to it count as dealt with.
    #[serde(default)]
    pub after: i64,
    /// How many seconds to wait for an event. It never waits longer than 60.
    #[serde(default)]
    pub wait: u32,
    /// The member that keeps the watch, on a manager.
    pub instance: Option<String>,
}

/// What a watch has to say.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct WatchEvents {
    /// The watch's number.
    pub id: i64,
    /// Up to 100 events, oldest first.
    pub events: Vec<Event>,
    /// The `after` for the next read.
    pub cursor: i64,
    /// Whether nothing will follow these, because the pull request has merged or closed.
    pub ended: bool,
}

impl ReadWatch {
    /// The longest wait, in seconds.
    pub const MAX_WAIT: u32 = 60;
}

fn no_watch(id: i64) -> Error {
    Error::NotFound(format!(
        "there is no watch {id}: it was deleted, or expired because nobody read it. Start a new one"
    ))
}

impl Operation for ReadWatch {
    type Answer = WatchEvents;
    const ROUTE: Route =
        Route { method: Method::Get, path: "/api/v1/watches/{id}/events", name: "listWatchEvents" };

    fn take_instance(&mut self) -> Option<String> {
        self.instance.take()
    }

    async fn perform(self, instance: &Instance) -> Result<WatchEvents, Error> {
        let (Self { id, after, .. }, store) = (&self, instance.store());
        let wait = Duration::from_secs(self.wait.min(Self::MAX_WAIT).into());
        let (mut deadline, mut news) = (Instant::now() + wait, instance.news.subscribe());
        store.renew_watch(*id, *after, wait).await?.ok_or_else(|| no_watch(*id))?;
        loop {
            let (watch, events) =
                store.watch_events(*id, *after, PAGE).await?.ok_or_else(|| no_watch(*id))?;
            if !events.is_empty() || watch.has_ended || Instant::now() >= deadline {
                return Ok(WatchEvents {
                    id: *id,
                    cursor: events.last().map_or(*after, |event| event.id),
                    ended: watch.has_ended && events.len() < PAGE as usize,
                    events: events.into_iter().map(Event::from).collect(),
                });
            }
            if !instance.is_server() {
                instance.poll(&watch.pull_request).await?;
            }
            // Another process on the same store brings no news, hence the tick.
            tokio::select! {
                _ = news.changed() => {}
                () = sleep_until(deadline.min(Instant::now() + TICK)) => {}
                () = instance.stop.requested() => deadline = Instant::now(),
            }
        }
    }
}

/// Ends a watch, which hands its pull request back to the built-in healer. The attempts that were used stay used.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeleteWatch {
    /// The watch's number.
    pub id: i64,
    /// The member that keeps the watch, on a manager.
    pub instance: Option<String>,
}

/// A watch that is gone.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DeletedWatch {
    /// The number that it had.
    pub id: i64,
}

impl Operation for DeleteWatch {
    type Answer = DeletedWatch;
    const ROUTE: Route =
        Route { method: Method::Delete, path: "/api/v1/watches/{id}", name: "deleteWatch" };

    fn take_instance(&mut self) -> Option<String> {
        self.instance.take()
    }

    async fn perform(self, instance: &Instance) -> Result<DeletedWatch, Error> {
        if !instance.store().delete_watch(self.id).await? {
            return Err(no_watch(self.id));
        }
        instance.news.send_replace(());
        Ok(DeletedWatch { id: self.id })
    }
}
