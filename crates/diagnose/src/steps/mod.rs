//! Divides a log into steps, and keeps only those that may explain its failure.

mod actions;
mod travis;

use crate::clean::{Framed, printable, skip_leading_escapes};
use crate::transcript::{Line, Transcript};

const FAILED_STEPS_KEPT: usize = 3;
const SCRIPT_LINES: usize = 200;
const SCRIPT_LINE_BYTES: usize = 1000;
/// A step that prints no more than this may only be passing on an earlier step's result.
const TERSE_BYTES: usize = 200;

/// What the log's structure says of a step, from the weakest sign of failure to the strongest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    /// Nothing; only its output can tell.
    #[default]
    Unstated,
    /// It printed an error annotation, which a step can do and still pass.
    Annotated,
    /// It was stopped from outside.
    Cancelled,
    /// It failed while reporting on, or cleaning up after, the real work.
    FailedAfterwards,
    Failed,
}

#[derive(Debug, Default)]
pub(crate) struct Step {
    pub(crate) name: Option<String>,
    /// The line that opens the step.
    pub(crate) heading: Option<Line>,
    /// The script as the runner echoed it.
    pub(crate) script: Vec<Line>,
    pub(crate) output: Transcript,
    pub(crate) exit_code: Option<i32>,
    pub(crate) verdict: Verdict,
    /// It runs a script, so its failure would be stated with an exit code.
    has_shell: bool,
    is_cleanup: bool,
}

impl Step {
    pub(crate) fn command(&self) -> Option<String> {
        let lines: Vec<&str> = self.script.iter().map(|line| line.text.as_str()).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    pub(crate) fn push_script(&mut self, number: u64, text: &str) {
        if self.script.len() < SCRIPT_LINES {
            let text = crate::redact(text);
            let text = text[..text.floor_char_boundary(SCRIPT_LINE_BYTES)].to_owned();
            self.script.push(Line { number, text });
        }
    }

    fn is_terse(&self) -> bool {
        self.output.recent_bytes() <= TERSE_BYTES
    }
}

/// The step to blame, and what else of the log bears on it.
pub(crate) struct Suspects {
    pub(crate) step: Step,
    /// Other steps that failed.
    pub(crate) others: Vec<Step>,
    /// The line that names the job.
    pub(crate) job: Option<Line>,
}

#[derive(Debug, Default)]
pub(crate) struct StepReader {
    number: u64,
    label: Vec<u8>,
    current: Step,
    failed: Vec<Step>,
    job: Option<Line>,
    /// The job's end was seen, so a failure would have been stated.
    is_complete: bool,
    actions: actions::State,
    travis: travis::State,
}

impl StepReader {
    #[inline]
    pub(crate) fn read(&mut self, line: &[u8]) {
        self.number += 1;
        let Framed { label, body } = Framed::parse_after(line, &self.label);
        if !label.is_empty() && label != self.label {
            self.relabel(label);
        }
        let start = skip_leading_escapes(body);
        let is_structure = (self.actions.may_concern(start) && actions::read(self, body))
            || (self.travis.may_concern(start) && travis::read(self, body));
        if !is_structure {
            self.current.output.push(self.number, body);
        }
    }

    /// Reads a line of a single step's bare output, in which nothing is structure.
    pub(crate) fn read_bare(&mut self, line: &[u8]) {
        self.number += 1;
        self.current.output.push(self.number, line);
    }

    /// Follows `gh`'s prefix to another step or job.
    fn relabel(&mut self, label: &[u8]) {
        let job = |label: &[u8]| label.split(|&byte| byte == b'\t').next().map(<[u8]>::to_vec);
        let is_other_job = !self.label.is_empty() && job(label) != job(&self.label);
        label.clone_into(&mut self.label);
        self.start_step();
        self.actions = actions::State::default();
        self.actions.is_later_job = is_other_job;
    }

    fn start_step(&mut self) {
        let name = self.label.split(|&byte| byte == b'\t').nth(1).map(printable);
        let name = name.filter(|name| name != "UNKNOWN STEP");
        let mut step = std::mem::replace(&mut self.current, Step { name, ..Step::default() });
        actions::settle(&mut step);
        if step.verdict != Verdict::Unstated {
            self.keep(step);
        }
    }

    fn keep(&mut self, step: Step) {
        self.failed.push(step);
        let blamed = self.blamed();
        if self.failed.len() > FAILED_STEPS_KEPT
            && let Some(weakest) = (0..self.failed.len())
                .filter(|&index| index != blamed)
                .min_by_key(|&index| self.failed[index].verdict)
        {
            self.failed.remove(weakest);
        }
        let blamed = self.blamed();
        for (_, step) in self.failed.iter_mut().enumerate().filter(|(index, _)| *index != blamed) {
            step.output.shrink();
        }
    }

    /// Actions stops at a failure, so one that ordinary work follows was allowed, and the last is to
    /// blame. Travis runs every command of its script, so there the first is.
    fn blamed(&self) -> usize {
        let first_wins = self.travis.is_travis || self.label_changed_job();
        let rank = |&index: &usize| {
            let step = &self.failed[index];
            let is_late = step.verdict == Verdict::Failed && !first_wins;
            (
                step.verdict,
                !step.is_terse(),
                if is_late { index } else { FAILED_STEPS_KEPT - index },
            )
        };
        (0..self.failed.len()).max_by_key(rank).unwrap_or(0)
    }

    fn label_changed_job(&self) -> bool {
        self.actions.is_later_job
    }

    pub(crate) fn into_bare_step(self) -> Step {
        self.current
    }

    /// Nothing, when the job ran to its end and no step failed.
    pub(crate) fn finish(mut self) -> Option<Suspects> {
        if self.current.verdict == Verdict::Annotated && !self.is_complete {
            // The log stops before the runner could state an exit code.
            self.current.has_shell = false;
        }
        if self.failed.is_empty() && self.current.verdict == Verdict::Unstated {
            let suspects = Suspects { step: self.current, others: Vec::new(), job: self.job };
            return (!self.is_complete).then_some(suspects);
        }
        self.start_step();
        let blamed = self.blamed();
        let step = (blamed < self.failed.len()).then(|| self.failed.remove(blamed))?;
        let is_travis = self.travis.is_travis;
        self.failed.retain(|other| other.verdict == Verdict::Failed && is_travis);
        Some(Suspects { step, others: self.failed, job: self.job })
    }
}
