//! The structure that the GitHub Actions runner gives a log.

use super::{Step, StepReader, Verdict};
use crate::clean::printable;
use crate::transcript::Line;

/// A heading that runs longer than this has lost its end marker.
const HEADING_LINES: u64 = 2000;

/// Words in a step's first line that show it to report on the work, not to do it.
const AFTERMATH: &[&str] = &[
    "upload",
    "codecov",
    "coveralls",
    "report",
    "publish-unit-test",
    "slack",
    "notify",
    "comment",
    "docker logs",
    "compose logs",
    "compose down",
    "kubectl logs",
    "cleanup",
    "clean-up",
    "run cat ",
    "run tail ",
    "run rm ",
    "summary",
];

#[derive(Debug, Default)]
pub(super) struct State {
    part: Part,
    opening: Option<Line>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Part {
    #[default]
    Output,
    /// The first line after `##[group]Run …`, which tells a step from a group that a tool printed.
    Opening,
    Script,
    Settings,
}

impl State {
    #[inline]
    pub(super) fn may_concern(&self, body: &[u8]) -> bool {
        self.part != Part::Output
            || match body.first() {
                Some(b'#') => body.starts_with(b"##["),
                Some(b'P') => body.starts_with(b"Post job cleanup"),
                Some(b'C') => {
                    body.starts_with(b"Complete job") || body.starts_with(b"Cleaning up orph")
                }
                Some(b'E') => body.starts_with(b"Error: Process completed"),
                _ => false,
            }
    }
}

/// Returns whether the line is structure, and so no part of a step's output.
#[inline(never)]
pub(super) fn read(reader: &mut StepReader, body: &[u8]) -> bool {
    if reader.actions.part == Part::Output
        && body.starts_with(b"##[")
        && let Some(is_structure) = read_common_marker(reader, body)
    {
        return is_structure;
    }
    let text = printable(body);
    let number = reader.number;
    if let Some(title) = text.strip_prefix("##[group]").filter(|title| title.starts_with("Run ")) {
        reader.actions.opening = Some(Line { number, text: title.to_owned() });
        reader.actions.part = Part::Opening;
    } else if reader.actions.part != Part::Output {
        return read_heading(reader, body, &text);
    } else if text.starts_with("Complete job name: ") {
        if reader.failed.is_empty() {
            reader.job = Some(Line { number, text });
        }
        reader.is_complete = false;
    } else if text == "Post job cleanup." || text == "Cleaning up orphan processes" {
        reader.start_step();
        reader.current.is_cleanup = true;
        reader.is_complete = true;
    } else if let Some(message) = text.strip_prefix("##[error]").or(text.strip_prefix("Error: ")) {
        read_error(reader, message, body);
    } else {
        return false;
    }
    true
}

/// Settles the markers that can fill a log, without cleaning them.
fn read_common_marker(reader: &mut StepReader, body: &[u8]) -> Option<bool> {
    let marker = &body[3..];
    if let Some(message) = marker.strip_prefix(b"error]") {
        let is_from_runner = message.starts_with(b"Process ") || message.starts_with(b"The ");
        reader.current.verdict = reader.current.verdict.max(Verdict::Annotated);
        return (!is_from_runner).then_some(false);
    }
    reader.current.is_container |= marker.starts_with(b"command]/usr/bin/docker run ");
    let silent: [&[u8]; 4] = [b"endgroup]", b"debug]", b"start-action", b"end-action"];
    (!marker.starts_with(b"group]Run ")).then(|| silent.iter().any(|name| marker.starts_with(name)))
}

fn read_heading(reader: &mut StepReader, body: &[u8], text: &str) -> bool {
    if let Some(heading) = reader.actions.opening.take() {
        let repeats_title = heading.text.strip_prefix("Run ").map(str::trim) == Some(text.trim());
        let is_step = repeats_title
            || is_coloured_as_script(body)
            || matches!(text, "with:" | "env:" | "##[endgroup]");
        if !is_step {
            reader.actions.part = Part::Output;
            reader.current.output.push(heading.number, heading.text.as_bytes());
            return read(reader, body);
        }
        reader.start_step();
        reader.current.name.get_or_insert_with(|| heading.text.clone());
        reader.current.heading = Some(heading);
        reader.actions.part = Part::Script;
    }
    let opened = reader.current.heading.as_ref().map_or(0, |heading| heading.number);
    if text == "##[endgroup]" {
        reader.actions.part = Part::Output;
    } else if text.starts_with("##[error]") || reader.number - opened > HEADING_LINES {
        reader.actions.part = Part::Output;
        return read(reader, body);
    } else if reader.actions.part == Part::Script {
        let is_script = is_coloured_as_script(body);
        reader.current.has_shell = !is_script && text.starts_with("shell: ");
        if !is_script && (reader.current.has_shell || matches!(text, "with:" | "env:")) {
            reader.actions.part = Part::Settings;
        } else {
            reader.current.push_script(reader.number, text);
        }
    }
    true
}

fn is_coloured_as_script(body: &[u8]) -> bool {
    body.starts_with(b"\x1b[36;1m") || body.starts_with(b"^[[36;1m")
}

fn read_error(reader: &mut StepReader, message: &str, body: &[u8]) {
    let step = &mut reader.current;
    step.output.push(reader.number, body);
    let exit_code = message
        .strip_prefix("Process completed with exit code ")
        .and_then(|code| code.trim_end_matches('.').parse::<i64>().ok());
    if let Some(code) = exit_code {
        // Windows statuses are printed signed or unsigned.
        step.exit_code = Some(code as i32);
        step.verdict = Verdict::Failed;
    } else if message.starts_with("The operation was canceled") {
        step.verdict = step.verdict.max(Verdict::Cancelled);
    } else if ["has timed out", "exceeded the maximum", "runner has received", "lost communication"]
        .iter()
        .any(|phrase| message.contains(phrase))
    {
        step.verdict = Verdict::Failed;
    }
}

/// Decides what a finished step's annotations amount to.
pub(super) fn settle(step: &mut Step, is_winding_up: bool) {
    if step.verdict == Verdict::Annotated {
        // An action fails by printing an error; a script that fails is given an exit code.
        step.verdict = if step.has_shell { Verdict::Unstated } else { Verdict::Failed };
    }
    // A reporting action may be made of others, whose names say nothing of reports.
    let is_part_of_report = is_winding_up && !step.has_shell;
    if step.verdict == Verdict::Failed
        && (step.is_cleanup || is_part_of_report || is_aftermath(step))
    {
        step.verdict = Verdict::FailedAfterwards;
    }
}

pub(super) fn is_aftermath(step: &Step) -> bool {
    let Some(heading) = &step.heading else { return false };
    // Flags are left out: `pytest --cov-report` is the work itself.
    let title = heading.text.split(" -").next().unwrap_or_default().to_ascii_lowercase();
    AFTERMATH.iter().any(|word| title.contains(word))
}
