//! A worker that runs beside the test.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use rustix::process::{Pid, Signal, kill_process};

/// It is killed when this is dropped.
pub(crate) struct Worker {
    child: Child,
    log: Arc<Mutex<String>>,
}

impl Worker {
    pub(crate) fn start(command: Command) -> Self {
        Self::killed_by(command, |_| false)
    }

    /// Starts one that is killed as soon as it logs a line that `is_fatal` picks.
    pub(crate) fn killed_by(
        mut command: Command,
        mut is_fatal: impl FnMut(&str) -> bool + Send + 'static,
    ) -> Self {
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let (lines, pid) =
            (BufReader::new(child.stderr.take().unwrap()).lines(), Pid::from_child(&child));
        let log = Arc::new(Mutex::new(String::new()));
        let written = Arc::clone(&log);
        std::thread::spawn(move || {
            let mut is_alive = true;
            for line in lines.map_while(Result::ok) {
                if is_fatal(&line) && std::mem::take(&mut is_alive) {
                    let _ = kill_process(pid, Signal::KILL);
                }
                written.lock().unwrap().push_str(&format!("{line}\n"));
            }
        });
        Self { child, log }
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub(crate) fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub(crate) fn is_alive(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Asks it to stop, and gives its exit status.
    pub(crate) fn terminate(&mut self) -> Option<i32> {
        kill_process(self.pid(), Signal::TERM).unwrap();
        self.child.wait().unwrap().code()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("{}", self.log());
        }
    }
}
