//! Waiting on a condition, with a deadline that only a fault reaches.

use std::time::{Duration, Instant};

/// Waits until something that another process brings about is there. Looks grow rarer, since each may start a process.
#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(180), "gave up waiting for {what}");
        std::thread::sleep(
            (started.elapsed() / 10).clamp(Duration::from_millis(20), Duration::from_millis(500)),
        );
    }
}

/// Waits until something holds.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(&format!("this: {what}"), || holds().then_some(()));
}
