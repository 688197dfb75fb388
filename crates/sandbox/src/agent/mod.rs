//! The agent: the first process inside a sandbox. It runs commands for the host, and ends them all when the host goes.

mod command;
mod processes;
pub(crate) mod protocol;
mod relay;

use std::io::{self, BufRead, Write};
use std::sync::mpsc;

use protocol::{AGENT_FLAG, Request};

/// Becomes the agent, and never returns, if this program was started as one. Call it before anything else.
pub fn run_agent_if_asked() {
    if std::env::args_os().nth(1).is_none_or(|flag| flag != AGENT_FLAG) {
        return;
    }
    let mut groups = Vec::new();
    let served = serve(&mut groups);
    processes::end_all(&groups);
    if let Err(error) = &served {
        // Standard error is the only way left to tell the host.
        let _ = writeln!(io::stderr(), "{error}");
    }
    std::process::exit(i32::from(served.is_err()));
}

/// Serves until the host closes our input, which it also does by being killed.
fn serve(groups: &mut Vec<u32>) -> io::Result<()> {
    processes::adopt_orphans()?;
    let mut input: Option<mpsc::Sender<Vec<u8>>> = None;
    for line in io::stdin().lock().lines() {
        match serde_json::from_str(&line?)? {
            Request::Start { limits, relays, awaited_ports } => {
                awaited_ports.into_iter().for_each(relay::wait_for);
                relays.into_iter().try_for_each(relay::open)?;
                limits.into_iter().for_each(processes::enforce);
            }
            Request::Run { arguments, directory, env, takes_input } => {
                let (sender, receiver) = mpsc::channel();
                input = Some(sender);
                groups.extend(command::start(
                    &arguments,
                    &directory,
                    env,
                    takes_input.then_some(receiver),
                )?);
            }
            Request::Input(bytes) if bytes.is_empty() => input = None,
            // A command that has closed its input does not want more.
            Request::Input(bytes) => drop(input.as_ref().map(|input| input.send(bytes))),
        }
    }
    Ok(())
}
