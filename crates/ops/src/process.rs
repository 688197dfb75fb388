//! What every binary does around its work: logging, a runtime, and a tidy stop on a signal.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::Stop;

pub use ci_heal_sandbox::run_agent_if_asked;

/// How long file work may take to finish once the program has. A read of the terminal never would.
const LAST_WORK: Duration = Duration::from_secs(2);
const INTERRUPTED: i32 = 130;

/// Sends log records to standard error. `CI_HEAL_LOG` replaces the `default` filter, and `CI_HEAL_LOG_FORMAT=json`
/// makes each record a line of JSON.
pub fn log(default: &str) {
    let filter = EnvFilter::try_from_env("CI_HEAL_LOG").unwrap_or_else(|_| EnvFilter::new(default));
    let logger = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .log_internal_errors(false);
    // A program that has its own logger keeps it.
    let _ = match std::env::var("CI_HEAL_LOG_FORMAT") {
        Ok(format) if format.eq_ignore_ascii_case("json") => {
            logger.json().flatten_event(true).with_span_list(false).try_init()
        }
        _ => logger.with_ansi(false).with_target(false).try_init(),
    };
}

/// Runs `work` on a runtime of this many threads, or of one for each processor.
pub fn block_on<T>(threads: Option<usize>, work: impl Future<Output = T>) -> io::Result<T> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    threads.inspect(|threads| _ = builder.worker_threads(*threads));
    let runtime = builder.enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_timeout(LAST_WORK);
    Ok(result)
}

/// The first SIGINT or SIGTERM asks for a tidy stop. A second one does not wait for it.
pub fn stop_on_signals(stop: &Stop) {
    for mut signals in
        [SignalKind::interrupt(), SignalKind::terminate()].into_iter().flat_map(signal)
    {
        let stop = stop.clone();
        tokio::spawn(async move {
            signals.recv().await;
            stop.request();
            signals.recv().await;
            std::process::exit(INTERRUPTED);
        });
    }
}
