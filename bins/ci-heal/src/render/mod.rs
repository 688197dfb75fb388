//! Results for people. Text from a log, a repository or a model reaches a terminal only through [`safe`].

mod evidence;
mod listings;
mod task;

use std::io::{self, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use ci_heal_ops::Error;
use serde::Serialize;

pub(crate) use evidence::{diagnosis, reproduction, verification};
pub(crate) use listings::{derived, doctor, task_list};
pub(crate) use task::task;

use crate::exit::Status;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default();
const CAUTION: Style = AnsiColor::Yellow.on_default();
const ACCENT: Style = AnsiColor::Cyan.on_default();

/// Text with its control characters, and those that reorder text, spelt out.
pub(crate) fn safe(text: &str) -> String {
    let is_active = |letter: char| {
        (letter.is_control() && !"\n\t".contains(letter))
            || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars()
        .map(|letter| {
            if is_active(letter) { letter.escape_default().to_string() } else { letter.to_string() }
        })
        .collect()
}

pub(crate) fn one_line(text: &str) -> String {
    safe(&text.replace('\n', " "))
}

/// Prints a command's result on standard output.
pub(crate) struct Printer {
    pub(crate) json: bool,
}

/// A result as it is being laid out.
pub(crate) struct Page {
    text: String,
    has_colour: bool,
    is_terminal: bool,
}

impl Printer {
    pub(crate) fn print<T: Serialize>(
        &self,
        result: &T,
        lay_out: impl FnOnce(&mut Page, &T),
    ) -> Result<(), Error> {
        let stdout = io::stdout();
        let mut page = Page {
            text: String::new(),
            has_colour: AutoStream::choice(&stdout) != ColorChoice::Never,
            is_terminal: stdout.is_terminal(),
        };
        if self.json {
            page.text = terminal_safe(&serde_json::to_string_pretty(result).unwrap_or_default());
        } else {
            lay_out(&mut page, result);
        }
        write_out(&page.text).map(drop)
    }
}

/// Prints one line of JSON, and says whether anybody still reads.
pub(crate) fn json_line(value: &impl Serialize) -> Result<bool, Error> {
    write_out(&terminal_safe(&serde_json::to_string(value).unwrap_or_default()))
}

/// JSON escapes the old control characters, and leaves the newer ones to us.
fn terminal_safe(json: &str) -> String {
    let mut text = String::with_capacity(json.len() + 1);
    for letter in json.chars().chain(['\n']) {
        match letter {
            '\u{7f}'..='\u{9f}' => text.push_str(&format!("\\u{:04x}", letter as u32)),
            _ => text.push(letter),
        }
    }
    text
}

pub(crate) fn sentence(page: &mut Page, words: &str) {
    page.line(&[(PLAIN, words)]);
}

pub(crate) fn write_out(text: &str) -> Result<bool, Error> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(source) if source.kind() != io::ErrorKind::BrokenPipe => Err(Error::Unwritable {
            path: "standard output".into(),
            source,
            advice: "Send it somewhere with room.",
        }),
        written => Ok(written.is_ok()),
    }
}

impl Page {
    /// One line, from parts with a style each.
    fn line(&mut self, parts: &[(Style, &str)]) {
        for (style, text) in parts {
            let style = if self.has_colour { *style } else { PLAIN };
            self.text.push_str(&format!("{style}{}{style:#}", one_line(text)));
        }
        self.text.push('\n');
    }

    /// Indented lines.
    fn paragraph(&mut self, style: Style, text: &str) {
        text.lines().for_each(|line| self.line(&[(PLAIN, "  "), (style, line)]));
    }

    fn heading(&mut self, title: &str, subject: &str) {
        self.text.push('\n');
        self.line(&[
            (BOLD, title),
            (PLAIN, if subject.is_empty() { "" } else { "  " }),
            (PLAIN, subject),
        ]);
    }

    /// Off a terminal the patch is written byte for byte, so that `git apply` takes the whole page.
    fn diff(&mut self, diff: &str) {
        if !self.is_terminal && !self.has_colour {
            return self.text.push_str(diff);
        }
        let mut in_hunk = false;
        for line in diff.lines() {
            in_hunk = line.starts_with("@@") || (in_hunk && !line.starts_with("diff "));
            let style = match line.as_bytes().first() {
                _ if !in_hunk => DIM,
                Some(b'+') => GOOD,
                Some(b'-') => BAD,
                Some(b'@') => ACCENT,
                _ => PLAIN,
            };
            self.line(&[(style, line)]);
        }
    }
}

/// Says something on standard error.
pub(crate) fn notice(text: &str) {
    let _ = writeln!(anstream::stderr(), "{CAUTION}{}{CAUTION:#}", safe(text));
}

pub(crate) fn error(message: &str, status: Status) -> Status {
    let style = BAD.bold();
    let _ = writeln!(anstream::stderr(), "{style}error:{style:#} {}", safe(message));
    status
}

/// What a shell in the sandbox prints, without the escapes that would act on the terminal.
#[derive(Default)]
pub(crate) struct ShellOutput(anstream::adapter::StripBytes);

impl ci_heal_sandbox::Output for ShellOutput {
    fn push(&mut self, bytes: &[u8]) {
        let mut stdout = io::stdout().lock();
        let _ = self
            .0
            .strip_next(bytes)
            .try_for_each(|text| stdout.write_all(text))
            .and_then(|()| stdout.flush());
    }
}
