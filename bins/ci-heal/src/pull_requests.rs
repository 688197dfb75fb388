//! The `pr` commands. They print JSON, always.

use std::time::Duration;

use ci_heal_ops::api::{
    CreateWatch, DeleteWatch, GetStatus, ListChecks, ReadWatch, Service, WatchEvents,
};
use ci_heal_ops::{Error, PullRequestName};
use tokio::time::Instant;

use crate::arguments::{Pr, PullRequest, Watch};
use crate::exit::Status;
use crate::render::{self, Printer};

/// How many times, a second apart, a watch asks a server that may be restarting.
const RECONNECTIONS: u32 = 120;
const FIRST_LOOK: Duration = Duration::from_secs(10);

pub(crate) async fn execute(service: &Service, command: Pr) -> Result<Status, Error> {
    let printer = Printer { json: true };
    match command {
        Pr::Status(pull_request) => {
            let CreateWatch { reference, repo, work_item, instance, .. } =
                named(service, pull_request).await?;
            let status = service.call(GetStatus { reference, repo, work_item, instance }).await?;
            printer.print(&status, |_, _| ())?;
        }
        Pr::Checks { pull_request, failing, log_lines } => {
            let CreateWatch { reference, repo, work_item, instance, .. } =
                named(service, pull_request).await?;
            let checks = ListChecks { reference, failing, log_lines, repo, work_item, instance };
            printer.print(&service.call(checks).await?, |_, _| ())?;
        }
        Pr::Watch(arguments) => return watch(service, arguments).await,
        Pr::Unwatch { pull_request, name } => {
            let watch = CreateWatch { name: Some(name), ..named(service, pull_request).await? };
            let (instance, id) = (watch.instance.clone(), service.call(watch).await?.id);
            printer.print(&service.call(DeleteWatch { id, instance }).await?, |_, _| ())?;
        }
    }
    Ok(Status::Success)
}

/// The pull request in words that mean the same to a server, which cannot see this checkout.
async fn named(service: &Service, given: PullRequest) -> Result<CreateWatch, Error> {
    let PullRequest { text, repo, work_item, instance } = given;
    let name = PullRequestName { text, repository: repo, work_item };
    let PullRequestName { text, repository, work_item } =
        name.in_checkout(service.settings()).await?;
    let reference = text.unwrap_or_default();
    Ok(CreateWatch { reference, repo: repository, work_item, instance, ..CreateWatch::default() })
}

async fn watch(service: &Service, arguments: Watch) -> Result<Status, Error> {
    let Watch { pull_request, follow, timeout, name, prompt_template } = arguments;
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let watch =
        CreateWatch { name: Some(name), prompt_template, ..named(service, pull_request).await? };
    // Even with no time to wait, there is a moment to ask what stands.
    let (instance, patience) =
        (watch.instance.clone(), timeout.map_or(Duration::MAX, |timeout| timeout.max(FIRST_LOOK)));
    let Ok(watch) = tokio::time::timeout(patience, service.call(watch)).await else {
        render::notice("GitHub did not answer in time. The same command tries again.");
        return Ok(Status::Pending);
    };
    let watch = watch?;
    let mut read = ReadWatch { id: watch.id, after: watch.cursor, wait: 0, instance };
    let mut page = service.call(read.clone()).await?;
    if page.events.is_empty() && watch.cursor > 0 {
        render::notice(
            "Waiting for news since the last call. `ci-heal pr status` says how things stand.",
        );
    }
    loop {
        for event in page.events.iter().take(if follow { usize::MAX } else { 1 }) {
            if !render::json_line(event)? {
                return Ok(Status::Success);
            }
            read.after = event.id;
        }
        if page.ended || (!follow && !page.events.is_empty()) {
            // Reading on from the new cursor stores it, so that the next call starts after this event.
            return service.call(ReadWatch { wait: 0, ..read }).await.map(|_| Status::Success);
        }
        read.wait = ReadWatch::MAX_WAIT;
        let time_left =
            deadline.map_or(Duration::MAX, |deadline| deadline.duration_since(Instant::now()));
        let Ok(next) = tokio::time::timeout(time_left, next_page(service, &read)).await else {
            if follow {
                service.call(ReadWatch { wait: 0, ..read }).await?;
            }
            render::notice("Nothing more happened in time. The same command goes on waiting.");
            return Ok(Status::Pending);
        };
        page = next?;
    }
}

/// The watch is in the store, so it can be read on once its server is back.
async fn next_page(service: &Service, read: &ReadWatch) -> Result<WatchEvents, Error> {
    for attempt in 0..RECONNECTIONS {
        match service.call(read.clone()).await {
            Err(error @ Error::NoAnswer { .. }) if attempt == 0 => {
                render::notice(&format!("{error}. Trying again."))
            }
            Err(Error::NoAnswer { .. }) => {}
            answer => return answer,
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    service.call(read.clone()).await
}
