//! Decides the kind of a failure, and tells infrastructure from code.

mod command;
mod phrases;

use ci_heal_types::Category;

use self::command::Script;
use self::phrases::{
    DISK_FULL, OUT_OF_TIME, OUTAGE, RUNNER_LOST, TEST_FAILED, TEST_TIMED_OUT, category_in,
    holds_any,
};
use crate::alarm::Alarm;
use crate::evidence::Evidence;
use crate::finding::Role;
use crate::network::UNREACHABLE;
use crate::steps::Verdict;

/// The runner speaks in the last lines of a step.
const RUNNER_LINES: usize = 8;
const CLOSING_LINES: usize = 25;
const CLOSING_ERRORS: usize = 15;
/// The exit codes of `timeout`, and of a shell that finds no such command.
const TIMEOUT_STATUS: i32 = 124;
const NOT_FOUND_STATUS: i32 = 127;

/// How installers say that they finished. Whatever went wrong before was overcome.
const RECOVERED: &[&str] = &["Successfully installed", "added ", "Done in ", "Installed "];
const RUNNER_OPENINGS: &[&str] = &["The ", "No output ", "Failed to download action"];

/// When tools disagree, the outer one is right: a test may print a compiler's error, and an
/// installer may run a compiler.
const PRECEDENCE: &[Category] = &[
    Category::Timeout,
    Category::Test,
    Category::Dependency,
    Category::Compile,
    Category::Type,
    Category::Lint,
    Category::Format,
    Category::Config,
];

/// What the runner itself says ended the step.
pub(crate) fn of_runner(evidence: &Evidence) -> Option<Category> {
    let closing = evidence
        .texts
        .iter()
        .rev()
        .take(RUNNER_LINES)
        .map(|text| text.trim_start_matches("Error: "));
    // A test's name or message may hold the same words, but does not open like the runner's sentences.
    let closing = lowercase(
        closing.filter(|text| RUNNER_OPENINGS.iter().any(|opening| text.starts_with(opening))),
    );
    if holds_any(&closing, RUNNER_LOST) {
        Some(Category::Infrastructure)
    } else {
        holds_any(&closing, OUT_OF_TIME).then_some(Category::Timeout)
    }
}

/// What the log says of a step besides its output.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub(crate) command: Option<&'a str>,
    pub(crate) name: &'a str,
    pub(crate) verdict: Verdict,
    pub(crate) exit_code: Option<i32>,
    pub(crate) is_action: bool,
}

/// `Infrastructure` and `Dependency` stop a repair, so they need more than a hint.
pub(crate) fn of_output(evidence: &Evidence, setting: Setting) -> Category {
    let script = Script::parse(setting.command.unwrap_or_default());
    let said = LastWords::of(evidence);
    let of_tools = of_tools(evidence);
    let of_ending = match (setting.verdict, setting.exit_code) {
        (Verdict::Cancelled, _) | (_, Some(TIMEOUT_STATUS)) => Some(Category::Timeout),
        (_, Some(NOT_FOUND_STATUS)) => Some(Category::Config),
        _ => None,
    };

    // A test or a source line may print anything, so the network is blamed only without those.
    let blames_code = of_tools.map_or(said.any(TEST_FAILED), |kind| kind != Category::Dependency);
    let may_fill_disk = !blames_code || of_tools == Some(Category::Compile);
    let blames_machine = (may_fill_disk && said.any(DISK_FULL))
        || (!blames_code && (said.any(OUTAGE) || said.any(UNREACHABLE)));
    if blames_machine && !script.only_shows_files() {
        return Category::Infrastructure;
    }
    if script.runs_no_tool() {
        return of_tools.or(of_ending).unwrap_or(Category::Unknown);
    }
    if of_tools == Some(Category::Test) && have_all_timed_out(evidence, &said) {
        return Category::Timeout;
    }
    let of_purpose = (of_echoed_command(evidence))
        .or_else(|| script.purpose())
        .or_else(|| of_name(setting))
        // Formatters are checked by a `git diff` that follows them.
        .filter(|&purpose| {
            purpose == Category::Format || !script.ends_with_utility() || !said.mentions.is_empty()
        });
    let is_testing = of_purpose == Some(Category::Test) && said.any(TEST_FAILED);
    of_tools
        .or(of_ending)
        .or_else(|| {
            category_in(&said.errors, |kind| {
                !is_testing
                    || matches!(kind, Category::Test | Category::Timeout | Category::Compile)
            })
        })
        .or_else(|| category_in(&said.very_last, is_hint))
        .or(of_purpose)
        .or_else(|| {
            (script.only_installs() && !said.errors.is_empty()).then_some(Category::Dependency)
        })
        .or_else(|| category_in(&said.mentions, is_hint))
        .or_else(|| (!script.ends_with_utility()).then(|| guess(&said, setting)).flatten())
        .unwrap_or(Category::Unknown)
}

fn of_name(setting: Setting) -> Option<Category> {
    if setting.is_action {
        return command::purpose(setting.name);
    }
    // A name that opens with `Run` only repeats the command.
    let is_given = !setting.name.starts_with("Run ") && Some(setting.name) != setting.command;
    command::purpose(setting.name).filter(|&kind| is_given && is_hint(kind))
}

/// Whether a category may be given on a hint alone.
fn is_hint(category: Category) -> bool {
    category != Category::Dependency
}

fn guess(said: &LastWords, setting: Setting) -> Option<Category> {
    let is_checker = [setting.command.unwrap_or(setting.name), &said.closing]
        .into_iter()
        .any(command::speaks_of_checking);
    category_in(&said.closing, is_hint)
        .or_else(|| is_checker.then_some(Category::Lint))
        // An action that fails without running any tool objects to its inputs or permissions.
        .or_else(|| setting.is_action.then_some(Category::Config))
}

/// The end of the output in lower case, without diffs and without trouble that was overcome.
struct LastWords {
    errors: String,
    mentions: String,
    closing: String,
    very_last: String,
}

impl LastWords {
    fn of(evidence: &Evidence) -> Self {
        let texts = &evidence.texts;
        let has_recovered = |text: &&str| RECOVERED.iter().any(|start| text.starts_with(start));
        let start = texts.iter().rposition(has_recovered).unwrap_or(0);
        let last = |alarm, count| {
            let own = evidence.reaching(alarm).rev().take_while(|&index| index >= start);
            let own = own.filter(|&index| !evidence.in_diff[index]).map(|index| texts[index]);
            lowercase(own.filter(|text| !text.contains("Process completed with")).take(count))
        };
        Self {
            errors: last(Alarm::Error, CLOSING_ERRORS),
            mentions: last(Alarm::Mention, CLOSING_ERRORS),
            closing: last(Alarm::None, CLOSING_LINES),
            very_last: last(Alarm::None, RUNNER_LINES),
        }
    }

    fn any(&self, phrases: &[&str]) -> bool {
        holds_any(&self.errors, phrases) || holds_any(&self.closing, phrases)
    }
}

/// Whether every failed test ran out of time, as opposed to failing an assertion.
fn have_all_timed_out(evidence: &Evidence, said: &LastWords) -> bool {
    let timeouts = said.errors.lines().filter(|line| holds_any(line, TEST_TIMED_OUT)).count();
    timeouts >= evidence.failed_tests.len().max(1)
}

/// npm, pnpm and yarn print the command behind a script's name.
fn of_echoed_command(evidence: &Evidence) -> Option<Category> {
    let own = evidence.texts.iter().zip(&evidence.in_diff).filter(|(_, in_diff)| !**in_diff);
    let texts: Vec<&str> = own.map(|(text, _)| *text).collect();
    let echoed = texts.windows(2).rev().find_map(|pair| {
        let is_npm = pair[0].starts_with("> ") && pair[0].contains('@');
        pair[1].strip_prefix("> ").filter(|_| is_npm).or(pair[1].strip_prefix("$ "))
    });
    Script::parse(echoed?).purpose().filter(|&purpose| purpose != Category::Dependency)
}

fn of_tools(evidence: &Evidence) -> Option<Category> {
    let first_among = |roles: &[Role]| {
        PRECEDENCE.iter().copied().find(|&category| {
            (category == Category::Test && !evidence.failed_tests.is_empty())
                || evidence
                    .findings
                    .iter()
                    .any(|(_, found)| found.category == category && roles.contains(&found.role))
        })
    };
    first_among(&[Role::Cause]).or_else(|| first_among(&[Role::Symptom, Role::Summary]))
}

fn lowercase<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.collect::<Vec<_>>().join("\n").to_ascii_lowercase()
}
