//! The structure that Travis CI gives a log.

use memchr::memmem::find;

use super::{StepReader, Verdict};
use crate::clean::{printable, skip_leading_escapes};
use crate::transcript::Line;

const VERDICT: &str = "The command \"";
/// How Travis announces that it stopped a job.
const STOPPED: &[&str] =
    &["No output has been received", "The job exceeded the maximum", "The log length has exceeded"];

#[derive(Debug, Default)]
pub(super) struct State {
    pub(super) is_travis: bool,
    /// A timer has started, so the next `$ ` opens a command and is not some tool's output.
    awaits_command: bool,
    /// A command of several lines is being quoted, and its exit code follows.
    in_verdict: bool,
}

impl State {
    #[inline]
    pub(super) fn may_concern(&self, body: &[u8]) -> bool {
        if !self.is_travis {
            return body.starts_with(b"travis_") || body.starts_with(VERDICT.as_bytes());
        }
        let start = skip_leading_escapes(body);
        self.in_verdict
            || matches!(start.first(), Some(b't' | b'T' | b'D' | b'N' | b'$'))
            || memchr::memchr(b'\r', start.trim_ascii_end()).is_some()
    }
}

/// Returns whether the line is structure, and so no part of a step's output.
#[inline(never)]
pub(super) fn read(reader: &mut StepReader, body: &[u8]) -> bool {
    let text = printable(body);
    let (number, state) = (reader.number, &mut reader.travis);
    state.is_travis |= find(body, b"travis_").is_some();
    state.awaits_command |= find(body, b"travis_time:start").is_some();
    if let Some(command) = text.strip_prefix("$ ").filter(|_| state.awaits_command) {
        (state.awaits_command, state.in_verdict) = (false, false);
        reader.start_step();
        reader.current.name = Some(command.to_owned());
        reader.current.push_script(number, command);
        reader.current.heading = Some(Line { number, text });
    } else if text.starts_with("Done. Your build exited with") {
        reader.is_complete = text.ends_with(" 0.");
    } else if text.starts_with(VERDICT) || state.in_verdict {
        let Some(exit_code) = exit_code(&text) else {
            state.in_verdict |= state.is_travis
                && text.strip_prefix(VERDICT).is_some_and(|quoted| {
                    !quoted.contains("\" ") || Some(quoted) == reader.current.name.as_deref()
                });
            return state.in_verdict;
        };
        state.in_verdict = false;
        if exit_code != 0 {
            reader.current.output.push(number, body);
            reader.current.exit_code = Some(exit_code);
            reader.current.verdict = Verdict::Failed;
        }
        reader.start_step();
    } else if STOPPED.iter().any(|phrase| text.starts_with(phrase)) {
        reader.current.verdict = Verdict::Failed;
        return false;
    } else {
        return text.starts_with("travis_");
    }
    true
}

/// As in `cat test-suite.log` or a loop over such files, where many builds keep the report of a failure.
pub(super) fn prints_files(command: &str) -> bool {
    command.split([' ', ';']).any(|word| matches!(word, "cat" | "tail" | "logs"))
        && (command.contains("log")
            || ["for ", "find "].iter().any(|start| command.starts_with(start)))
}

fn exit_code(text: &str) -> Option<i32> {
    let (_, code) =
        text.rsplit_once("\" exited with ").or(text.rsplit_once("\" failed and exited with "))?;
    code.split([' ', '.']).next()?.parse().ok()
}
