//! One command inside the sandbox: its output as frames, then its exit.

use std::collections::BTreeMap;
use std::io::{self, PipeReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::mpsc::Receiver;
use std::thread;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{WaitOptions, wait};

use super::processes;
use super::protocol::{EXIT_FRAME, MAX_FRAME, OUTPUT_FRAME};
use crate::Exit;

/// A shell's status for a program that it cannot find.
const NOT_FOUND: i32 = 127;

/// Starts a command in a process group of its own, and gives that group.
pub(super) fn start(
    arguments: &[String],
    directory: &str,
    env: BTreeMap<String, String>,
    input: Option<Receiver<Vec<u8>>>,
) -> io::Result<Option<u32>> {
    let (program, arguments) = arguments.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let ((output, writer), strikes) = (io::pipe()?, processes::kernel_strikes());
    let spawned = std::process::Command::new(program)
        .args(arguments)
        .current_dir(directory)
        .env_clear()
        .envs(env)
        .stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() })
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .process_group(0)
        .spawn();
    let mut child = match spawned {
        Ok(child) => child,
        Err(error) => {
            send(
                OUTPUT_FRAME,
                format!("error: cannot start {program} in {directory}: {error}\n").as_bytes(),
            )?;
            return send_exit(Exit::Code(NOT_FOUND)).map(|()| None);
        }
    };
    if let (Some(input), Some(mut stdin)) = (input, child.stdin.take()) {
        thread::spawn(move || input.iter().try_for_each(|bytes| stdin.write_all(&bytes)));
    }
    let id = child.id();
    thread::spawn(move || follow(id, output, strikes));
    Ok(Some(id))
}

/// Forwards output until the command exits. A server that it left running keeps the pipe, so the pipe's end is no sign.
fn follow(id: u32, mut output: PipeReader, strikes: [u64; 2]) -> io::Result<()> {
    let (exited, exit_signal) = io::pipe()?;
    let reaper = thread::spawn(move || {
        let _closed_on_return = exit_signal;
        reap_until(id)
    });
    let mut buffer = vec![0; MAX_FRAME];
    let mut forward = |output: &mut PipeReader| {
        let length = output.read(&mut buffer)?;
        send(OUTPUT_FRAME, &buffer[..length]).map(|()| length)
    };
    loop {
        let mut sources =
            [PollFd::new(&output, PollFlags::IN), PollFd::new(&exited, PollFlags::IN)];
        if matches!(poll(&mut sources, None), Err(Errno::INTR)) {
            continue;
        }
        if !sources[1].revents().is_empty() || forward(&mut output)? == 0 {
            break;
        }
    }
    let code = reaper.join().unwrap_or(NOT_FOUND);
    let mut unread = rustix::io::ioctl_fionread(&output)?;
    while unread > 0 {
        unread = unread.saturating_sub(forward(&mut output)?.max(1) as u64);
    }
    send_exit(processes::exit_of(code, strikes))?;
    io::copy(&mut output, &mut io::sink()).map(drop)
}

/// Orphans are ours to reap too.
fn reap_until(id: u32) -> i32 {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid.as_raw_pid().cast_unsigned() == id => {
                return status
                    .exit_status()
                    .unwrap_or_else(|| 128 + status.terminating_signal().unwrap_or(0));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return NOT_FOUND,
        }
    }
}

fn send_exit(exit: Exit) -> io::Result<()> {
    send(EXIT_FRAME, &serde_json::to_vec(&exit)?)
}

fn send(kind: u8, payload: &[u8]) -> io::Result<()> {
    let mut host = io::stdout().lock();
    host.write_all(&[&[kind][..], &(payload.len() as u32).to_be_bytes(), payload].concat())?;
    host.flush()
}
