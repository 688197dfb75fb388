//! The `ci-heal` command: it parses flags, calls `ops` and prints.

mod arguments;
mod commands;
mod exit;
mod progress;
mod render;

use std::process::ExitCode;
use std::time::Duration;

use ci_heal_ops::Stop;
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

/// How long file work may take to finish once the command has. A read of the terminal never would.
const LAST_WORK: Duration = Duration::from_secs(2);

fn main() -> ExitCode {
    ci_heal_sandbox::run_agent_if_asked();
    let arguments = arguments::Arguments::parse();
    let filter = EnvFilter::try_from_env("CI_HEAL_LOG").unwrap_or_else(|_| EnvFilter::new("warn"));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(false)
        .init();
    let runtime =
        match tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build() {
            Ok(runtime) => runtime,
            Err(error) => {
                return render::error(&format!("could not start: {error}"), exit::Status::Failed)
                    .into();
            }
        };
    let status = runtime.block_on(async {
        let stop = Stop::default();
        // `diagnose` has nothing to clean up, and may be blocked on its input: a signal should simply end it.
        if !matches!(arguments.command, arguments::Command::Diagnose(_)) {
            stop_on_signals(&stop);
        }
        commands::execute(arguments, &stop).await.unwrap_or_else(|error| {
            render::error(&error.to_string(), exit::Status::of_error(&error))
        })
    });
    runtime.shutdown_timeout(LAST_WORK);
    status.into()
}

/// The first signal asks for a tidy stop. A second one does not wait for it.
fn stop_on_signals(stop: &Stop) {
    for mut signals in
        [SignalKind::interrupt(), SignalKind::terminate()].into_iter().flat_map(signal)
    {
        let stop = stop.clone();
        tokio::spawn(async move {
            signals.recv().await;
            stop.request();
            signals.recv().await;
            std::process::exit(exit::Status::Interrupted as i32);
        });
    }
}
