//! The processes below the agent: what they use, and how they all end.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{fs, io, thread};

use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitOptions, getpid, kill_process, kill_process_group,
    setrlimit, wait,
};

use crate::{Exit, Limits};

const WATCH_INTERVAL: Duration = Duration::from_millis(100);

static BREACH: Mutex<Option<Exit>> = Mutex::new(None);

struct Process {
    pid: Pid,
    is_our_child: bool,
    threads: u64,
    memory: u64,
}

/// Makes daemons our children when their parents exit, and keeps commands from opening our descriptors through `/proc`.
pub(super) fn adopt_orphans() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        rustix::process::set_child_subreaper(Some(getpid()))?;
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    }
    Ok(())
}

/// Ends every other process of the sandbox when together they pass a limit. Only a sandbox's first process may do that.
pub(super) fn enforce(limits: Limits) {
    if !getpid().is_init() {
        return;
    }
    // The kernel stops a fork bomb between two looks, except for root, whom it exempts. A lower hard limit stays.
    let most = Some(2 * limits.processes);
    let _ = setrlimit(Resource::Nproc, Rlimit { current: most, maximum: most });
    thread::spawn(move || {
        loop {
            thread::sleep(WATCH_INTERVAL);
            let processes = others();
            let breach = if processes.iter().map(|process| process.threads).sum::<u64>()
                > limits.processes
            {
                Exit::TooManyProcesses
            } else if processes.iter().map(|process| process.memory).sum::<u64>() > limits.memory {
                Exit::OutOfMemory
            } else {
                continue;
            };
            *BREACH.lock().unwrap_or_else(PoisonError::into_inner) = Some(breach);
            // Group 1 is `kill(-1)`: all but ourselves.
            let _ = kill_process_group(Pid::INIT, Signal::KILL);
        }
    });
}

/// How often a container's own limits have struck so far: for memory, and for processes. They lie above ours, but a
/// quick process gets there between two looks.
pub(super) fn kernel_strikes() -> [u64; 2] {
    let count = |files: [&str; 2], key: &str| {
        let text = files
            .iter()
            .find_map(|file| fs::read_to_string(format!("/sys/fs/cgroup/{file}")).ok())?;
        text.lines().find_map(|line| line.strip_prefix(key)?.parse().ok())
    };
    // Version 2 of control groups, then version 1.
    [
        count(["memory.events", "memory/memory.oom_control"], "oom_kill "),
        count(["pids.events", "pids/pids.events"], "max "),
    ]
    .map(Option::unwrap_or_default)
}

/// How a command ended that exited with `code`, given the [`kernel_strikes`] from before it.
pub(super) fn exit_of(code: i32, [memory, processes]: [u64; 2]) -> Exit {
    let struck = || match kernel_strikes() {
        _ if code == 0 || !getpid().is_init() => None,
        [now, _] if now > memory => Some(Exit::OutOfMemory),
        [_, now] => (now > processes).then_some(Exit::TooManyProcesses),
    };
    BREACH
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .take()
        .or_else(struck)
        .unwrap_or(Exit::Code(code))
}

/// Ends all that the commands started. In a namespace, our own exit does that.
pub(super) fn end_all(groups: &[u32]) {
    if getpid().is_init() {
        return;
    }
    // Without `/proc` the groups are all that can be found. Errors mean that a process is gone already.
    if !cfg!(target_os = "linux") {
        groups
            .iter()
            .filter_map(|id| Pid::from_raw(id.cast_signed()))
            .for_each(|group| _ = kill_process_group(group, Signal::KILL));
    }
    // Each round makes the next generation our children.
    while wait(WaitOptions::NOHANG).is_ok() {
        others()
            .iter()
            .filter(|process| process.is_our_child)
            .for_each(|child| _ = kill_process(child.pid, Signal::KILL));
        thread::sleep(Duration::from_millis(1));
    }
}

fn others() -> Vec<Process> {
    let read = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)
            .filter(|pid| *pid != getpid())?;
        let status = fs::read(entry.path().join("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let number = |key: &str| {
            status.lines().find_map(|line| {
                line.strip_prefix(key)?.split_whitespace().next()?.parse::<u64>().ok()
            })
        };
        Some(Process {
            pid,
            is_our_child: number("PPid:")? == u64::from(std::process::id()),
            threads: number("Threads:")?,
            memory: 1024
                * ["RssAnon:", "RssShmem:", "VmSwap:"].into_iter().filter_map(number).sum::<u64>(),
        })
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}
