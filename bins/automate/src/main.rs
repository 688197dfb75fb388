//! `automate`, the unattended worker: it parses flags, calls `ops` and logs.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use ci_heal_ops::{Error, Ops, Settings, Shift, Stop, process};
use ci_heal_policy::Backend;
use clap::Parser;

/// Keeps the branches and pull requests of the configured repositories green.
#[derive(Parser)]
#[command(name = "automate", version)]
struct Arguments {
    /// Collect, do all that is due now, and exit
    #[arg(long)]
    once: bool,
    /// The operator's configuration [default: CI_HEAL_CONFIG, else ci-heal.toml in your configuration folder]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// What isolates a project's code: auto, bubblewrap, docker or trusted-local
    #[arg(long, value_name = "BACKEND")]
    sandbox: Option<Backend>,
}

fn main() -> ExitCode {
    process::run_agent_if_asked();
    let arguments = Arguments::parse();
    process::log("warn,ci_heal_engine=info,automate=info");
    let (message, status) = match process::block_on(None, work(arguments)) {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        Ok(Err(error)) => (error.to_string(), if error.is_usage() { 2 } else { 1 }),
        Err(error) => (format!("could not start: {error}"), 1),
    };
    let message =
        message.replace(|character: char| character.is_control() && character != '\n', " ");
    let _ = writeln!(std::io::stderr(), "error: {message}");
    ExitCode::from(status)
}

async fn work(arguments: Arguments) -> Result<(), Error> {
    let stop = Stop::default();
    process::stop_on_signals(&stop);
    let mut settings = Settings::load(arguments.config.as_deref())?;
    settings.config.sandbox.backend = arguments.sandbox.unwrap_or(settings.config.sandbox.backend);
    let (repositories, backend) =
        (settings.config.repository.len(), settings.config.sandbox.backend);
    let ops = Ops::open(settings, Arc::new(drop)).await?;
    ops.check_worker(!arguments.once).await?;
    if backend == Backend::TrustedLocal {
        tracing::warn!(
            "trusted-local isolates nothing: each project's code runs as you, with your files and network"
        );
    }
    tracing::info!(repositories, "started");
    ops.work(if arguments.once { Shift::Once } else { Shift::Forever }, &stop).await
}
