//! Divides a log into steps, and keeps only those that may explain its failure.

mod actions;
mod travis;

use std::cmp::Reverse;

use crate::clean::{Framed, printable};
use crate::transcript::{Line, Transcript};

const FAILED_STEPS_KEPT: usize = 3;
const SCRIPT_LINES: usize = 200;
const SCRIPT_LINE_BYTES: usize = 1000;
/// Room for a few blank lines.
const SILENT_BYTES: usize = 8;
const TERSE_BYTES: usize = 400;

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
    /// It prints the log files of a command that failed.
    pub(crate) shows_logs: bool,
    /// It runs a script, so its failure would be stated with an exit code.
    has_shell: bool,
    is_cleanup: bool,
    /// It is a Docker action, whose failure some runner versions do not state.
    is_container: bool,
    /// Ordinary work followed its failure and passed, so the failure was allowed.
    was_survived: bool,
    job: u32,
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

    /// Whether it only passes on the result of an earlier step.
    fn is_gate(&self) -> bool {
        self.output.bytes_seen() <= TERSE_BYTES
            && self
                .script
                .iter()
                .any(|line| line.text.trim_end_matches(['}', ';', ' ']).ends_with("exit 1"))
    }

    /// An action's last annotation is lost when it lands in the middle of another line.
    fn may_have_failed_unstated(&self) -> bool {
        self.is_container || memchr::memmem::find(self.output.last_line(), b"::error::").is_some()
    }

    fn prints_files(&self) -> bool {
        self.name.as_deref().is_some_and(travis::prints_files)
    }

    fn is_silent(&self) -> bool {
        self.output.bytes_seen() <= SILENT_BYTES
    }
}

/// The step to blame, and what else of the log bears on it.
pub(crate) struct Suspects {
    pub(crate) step: Step,
    /// Other steps that failed, or that explain a step which does not explain itself.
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
    /// The last step that printed something before any failed.
    passed: Option<Step>,
    /// The output of Travis's commands after a failure, apart from those that print log files.
    afterwards: Step,
    log_files: Step,
    job: Option<Line>,
    /// Counts the jobs of a log that holds several.
    jobs_before: u32,
    /// Reporting has begun after a failure, so the steps that follow run whatever happened.
    is_winding_up: bool,
    /// The job's end was seen, so a failure would have been stated.
    is_complete: bool,
    actions: actions::State,
    travis: travis::State,
}

impl StepReader {
    #[inline(always)]
    pub(crate) fn read(&mut self, line: &[u8]) {
        self.number += 1;
        let Framed { label, body } = Framed::parse_after(line, &self.label);
        if !label.is_empty() && label != self.label {
            self.relabel(label);
        }

        let is_structure = (self.actions.may_concern(body) && actions::read(self, body))
            || (self.travis.may_concern(body) && travis::read(self, body));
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
    #[cold]
    fn relabel(&mut self, label: &[u8]) {
        let job_length = label.iter().position(|&byte| byte == b'\t').unwrap_or(0);
        let is_new_job = self.label.get(..=job_length) != label.get(..=job_length);
        self.jobs_before += u32::from(is_new_job);
        label.clone_into(&mut self.label);
        self.actions = actions::State::default();
        self.start_step();
        self.is_winding_up &= !is_new_job;
    }

    fn start_step(&mut self) {
        let name = self.label.split(|&byte| byte == b'\t').nth(1).map(printable);
        let name = name.filter(|name| name != "UNKNOWN STEP");
        let next = Step { name, job: self.jobs_before, ..Step::default() };
        let mut step = std::mem::replace(&mut self.current, next);
        actions::settle(&mut step, self.is_winding_up);
        self.is_winding_up |= actions::is_aftermath(&step)
            && self.failed.iter().any(|failed| {
                failed.job == step.job && failed.verdict == Verdict::Failed && !failed.was_survived
            });
        if step.verdict != Verdict::Unstated {
            return self.keep(step);
        }
        if step.heading.is_none() {
            return;
        }
        if !self.travis.is_travis && !self.is_winding_up && !actions::is_aftermath(&step) {
            let of_this_job = self.failed.iter_mut().filter(|failed| failed.job == step.job);
            of_this_job.for_each(|failed| failed.was_survived = true);
        }
        let shows_logs = self.travis.is_travis && step.prints_files();
        if self.failed.is_empty() && !step.is_silent() && !shows_logs {
            (self.passed, self.log_files) = (Some(step), Step::default());
        } else if shows_logs || (!self.failed.is_empty() && self.travis.is_travis) {
            let later = if shows_logs { &mut self.log_files } else { &mut self.afterwards };
            for line in step.output.into_lines() {
                later.output.push(line.number, line.text.as_bytes());
            }
            later.output.shrink();
        }
    }

    fn keep(&mut self, step: Step) {
        self.failed.push(step);
        let blamed = self.blamed();
        let weakest = (0..self.failed.len())
            .filter(|&index| index != blamed)
            .min_by_key(|&index| self.failed[index].verdict);
        if let Some(weakest) = weakest.filter(|_| self.failed.len() > FAILED_STEPS_KEPT) {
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
        let rank = |&index: &usize| {
            let step = &self.failed[index];
            let is_last_to_blame = step.verdict == Verdict::Failed && !self.travis.is_travis;
            let order = if is_last_to_blame { index } else { FAILED_STEPS_KEPT - index };
            (step.verdict, !step.is_gate(), Reverse(step.job), order)
        };
        (0..self.failed.len()).max_by_key(rank).unwrap_or(0)
    }

    pub(crate) fn into_bare_step(self) -> Step {
        self.current
    }

    /// Nothing, when the job ran to its end and no step failed.
    pub(crate) fn finish(mut self) -> Option<Suspects> {
        let is_travis = self.travis.is_travis;
        if !self.is_complete {
            // The log stops before the runner could state an exit code.
            self.current.has_shell = false;
            if is_travis && self.failed.is_empty() {
                // A build may keep a command's status, print its reports, and only then give up.
                if self.current.prints_files()
                    && self.current.verdict == Verdict::Unstated
                    && let Some(reported) = self.passed.take()
                {
                    self.start_step();
                    self.current = reported;
                }
                self.current.verdict = Verdict::Failed;
            }
        }
        if self.failed.is_empty() && self.current.verdict == Verdict::Unstated {
            let step = if self.is_complete {
                self.passed.filter(Step::may_have_failed_unstated)?
            } else {
                self.current
            };
            return Some(Suspects { step, others: Vec::new(), job: self.job });
        }
        self.start_step();
        let blamed = self.blamed();
        let step = (blamed < self.failed.len()).then(|| self.failed.remove(blamed))?;
        let mut others = self.failed;
        others.retain(|other| {
            other.verdict == Verdict::Failed && !other.was_survived && other.job == step.job
        });
        // A Travis command's exit code is that of its last line, so an earlier one may hide a failure.
        if let Some(mut passed) = self.passed.filter(|_| step.is_gate() || is_travis) {
            passed.output.shrink();
            others.push(passed);
        }
        others.extend([self.afterwards, Step { shows_logs: true, ..self.log_files }]);
        Some(Suspects { step, others, job: self.job })
    }
}
