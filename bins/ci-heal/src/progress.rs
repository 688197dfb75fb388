//! Each stage as it happens, on standard error: a line when it is over, and on a terminal a live one until then.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use ci_heal_ops::Progress;
use ci_heal_policy::format_duration;
use ci_heal_types::Stage;
use indicatif::{ProgressBar, ProgressStyle};

use crate::render::{BAD, BOLD, DIM, GOOD, one_line};

/// Without a terminal, the same wait is mentioned again after this long.
const HEARTBEAT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Display(Mutex<State>);

#[derive(Default)]
struct State {
    spinner: Option<ProgressBar>,
    /// The stage that is open, and since when. A wait spans several looks.
    stage: Option<(Stage, Instant)>,
    last_wait: Option<(String, Instant)>,
}

impl Display {
    pub(crate) fn show(&self, progress: Progress) {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match progress {
            Progress::Started(stage) if state.stage.is_some_and(|(open, _)| open == stage) => {}
            Progress::Started(stage) => {
                state.clear();
                state.stage = Some((stage, Instant::now()));
                state.spin("");
            }
            Progress::Activity(activity) => state.spin(&activity),
            Progress::Waiting(stage, what) => state.wait(stage, format!("waiting for {what}")),
            Progress::Finished { stage, is_good, summary, took } => {
                let took = state.stage.map_or(took, |(_, since)| since.elapsed());
                state.clear();
                let (style, mark) = if is_good { (GOOD, '✓') } else { (BAD, '✗') };
                let took = if took.as_secs() < 60 {
                    format!("{:.1}s", took.as_secs_f64())
                } else {
                    format_duration(took)
                };
                if !summary.is_empty() {
                    say(&format!(
                        "{style}{mark}{style:#} {BOLD}{:<9}{BOLD:#} {DIM}{took:>7}{DIM:#}  {}",
                        stage.to_string(),
                        one_line(&summary)
                    ));
                }
            }
        }
    }

    pub(crate) fn clear(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

impl State {
    fn clear(&mut self) {
        self.spinner.take().inspect(ProgressBar::finish_and_clear);
        (self.stage, self.last_wait) = (None, None);
    }

    fn spin(&mut self, activity: &str) {
        if !std::io::stderr().is_terminal() {
            return;
        }
        let stage = self.stage.map_or(Stage::Verify, |(stage, _)| stage);
        let spinner = self.spinner.get_or_insert_with(|| {
            let style = ProgressStyle::with_template(
                "{spinner:.cyan} {prefix:<9.bold} {elapsed:>7.dim}  {wide_msg:.dim}",
            );
            let spinner = ProgressBar::new_spinner().with_style(
                style
                    .unwrap_or_else(|_| ProgressStyle::default_spinner())
                    .tick_chars("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏ "),
            );
            spinner.enable_steady_tick(Duration::from_millis(80));
            spinner.with_prefix(stage.to_string())
        });
        spinner.set_message(one_line(activity));
    }

    fn wait(&mut self, stage: Stage, text: String) {
        self.stage.get_or_insert((stage, Instant::now()));
        self.spin(&text);
        let is_news = self
            .last_wait
            .as_ref()
            .is_none_or(|(said, when)| *said != text || when.elapsed() >= HEARTBEAT);
        if self.spinner.is_none() && is_news {
            say(&format!("… {:<9} {:>7}  {}", stage.to_string(), "", one_line(&text)));
            self.last_wait = Some((text, Instant::now()));
        }
    }
}

/// Progress that nobody reads is no reason to stop.
fn say(line: &str) {
    let _ = writeln!(anstream::stderr(), "{line}");
}
