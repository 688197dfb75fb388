//! The structure that Travis CI gives a log.

use super::{StepReader, Verdict};
use crate::clean::printable;
use crate::transcript::Line;

/// How Travis announces that it stopped a job.
const STOPPED: &[&str] =
    &["No output has been received", "The job exceeded the maximum", "The log length has exceeded"];

#[derive(Debug, Default)]
pub(super) struct State {
    pub(super) is_travis: bool,
}

impl State {
    #[inline]
    pub(super) fn may_concern(&self, start: &[u8]) -> bool {
        match start.first() {
            Some(b't') => start.starts_with(b"travis_"),
            Some(b'T') => start.starts_with(b"The command \"") || self.is_travis,
            Some(b'D' | b'N') => self.is_travis,
            _ => false,
        }
    }
}

/// Returns whether the line is structure, and so no part of a step's output.
pub(super) fn read(reader: &mut StepReader, body: &[u8]) -> bool {
    let text = printable(body);
    let number = reader.number;
    reader.travis.is_travis |= memchr::memmem::find(body, b"travis_").is_some();
    if let Some(command) = text.strip_prefix("$ ") {
        reader.start_step();
        reader.current.name = Some(command.to_owned());
        reader.current.push_script(number, command);
        reader.current.heading = Some(Line { number, text });
    } else if let Some(exit_code) = exit_code(&text) {
        if exit_code != 0 {
            reader.current.output.push(number, body);
            reader.current.exit_code = Some(exit_code);
            reader.current.verdict = Verdict::Failed;
        }
        reader.start_step();
    } else if STOPPED.iter().any(|phrase| text.starts_with(phrase)) {
        reader.current.verdict = Verdict::Failed;
        return false;
    } else if text.starts_with("Done. Your build exited with 0") {
        reader.is_complete = true;
    } else {
        return text.starts_with("travis_");
    }
    true
}

fn exit_code(text: &str) -> Option<i32> {
    let (_, code) = text.strip_prefix("The command \"")?.rsplit_once(" exited with ")?;
    code.split([' ', '.']).next()?.parse().ok()
}
