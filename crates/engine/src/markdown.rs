//! What we write on GitHub. Whatever came from a log, a repository or a model stands in a code block, where nothing
//! is markup, a link or a mention.

use std::collections::HashSet;

use ci_heal_types::{Method, Outcome, TaskId};

use crate::{Ending, TaskState, count};

/// With these, a whole text stays below GitHub's 65,536 characters.
const MOST_CAUSES: usize = 3;
const BLOCK: usize = 4_000;
const PATCH: usize = 30_000;
const WIDTH: usize = 100;

fn block(language: &str, text: &str, most: usize) -> String {
    let text = ci_heal_diagnose::redact(text);
    let mut shown = String::new();
    let mut backticks = 0;
    for character in
        text.chars().filter(|character| !character.is_control() || "\n\t".contains(*character))
    {
        if shown.len() >= most {
            shown.push_str("\n[cut here]");
            break;
        }
        // No run of backticks gets as long as the fence.
        backticks = if character == '`' { backticks + 1 } else { 0 };
        if backticks == 6 {
            shown.push('\u{200b}');
            backticks = 1;
        }
        shown.push(character);
    }
    format!("``````{language}\n{}\n``````\n\n", shown.trim_end_matches('\n'))
}

/// A code block does not wrap by itself.
fn prose(text: &str) -> String {
    block("text", &textwrap::fill(text, WIDTH), BLOCK)
}

fn headline(ending: &Ending) -> &'static str {
    match ending.outcome {
        Outcome::Healed => "Resolved: GitHub confirms the fix",
        _ if ending.is_green() => "Resolved: the checks pass now",
        Outcome::Partial => "Part of the failure is fixed",
        Outcome::NeedsApproval => "A person must decide",
        Outcome::PublishRefused => "There is a fix, but it could not be pushed",
        Outcome::Flaky | Outcome::NotReproduced => "The failure did not repeat",
        Outcome::Infrastructure => "The failure is not in the code",
        Outcome::BaseBroken => "The base branch has the same failure",
        Outcome::NoChecks => "CI has given no verdict",
        Outcome::BudgetExhausted | Outcome::Expired => "Stopped: the budget is used up",
        Outcome::Superseded | Outcome::Cancelled => "Stopped",
        _ => "No fix",
    }
}

fn cause(state: &TaskState) -> String {
    let mut seen = HashSet::new();
    let distinct = state.failures.iter().filter(|failure| seen.insert(failure.identity()));
    let mut text = "#### Cause\n\n".to_owned();
    for failure in distinct.take(MOST_CAUSES) {
        let step =
            failure.failed_step().map(|step| format!(" › {}", step.name)).unwrap_or_default();
        let lines = match &failure.diagnosis {
            Some(diagnosis) => {
                diagnosis.excerpt.iter().map(|line| format!("{}\n", line.text)).collect()
            }
            None => "GitHub no longer has this job's log.".to_owned(),
        };
        text += &block("text", &format!("{}{step}\n\n{lines}", failure.name), BLOCK);
    }
    if state.failures.is_empty() { String::new() } else { text }
}

fn fix(state: &TaskState) -> String {
    let Some(attempt) = state.chosen() else { return String::new() };
    let author = match attempt.method {
        Method::Remembered => "Remembered from the same failure before",
        Method::Fixer => "Made by the project's own tools",
        Method::Model => "Written by a model",
        Method::Agent => "Written by a coding agent",
    };
    let left_out = attempt.left_out.iter().map(|change| format!("\nLeft out: {change}"));
    let about =
        prose(&[attempt.explanation.clone()].into_iter().chain(left_out).collect::<String>());
    let patch =
        if state.commit.is_none() { block("diff", &attempt.diff, PATCH) } else { String::new() };
    format!(
        "#### Fix\n\n{author}, in {}:\n\n{about}{patch}",
        count(attempt.changed_files.len(), "file")
    )
}

fn proof(state: &TaskState) -> String {
    let Some(patch) = &state.verified else { return String::new() };
    let checked = patch.checked().iter().map(|job| {
        let verdict = match (job.was_failing, job.passes) {
            (true, true) => "failed before, passes now",
            (false, true) => "still passes",
            (_, false) => "still fails",
        };
        let (before, after) = (job.tests_before.passed, job.tests_after.passed);
        let tests = (before + after > 0)
            .then(|| format!("; passing tests: {before} before, {after} after"));
        format!("{}: {verdict}{}\n", job.name, tests.unwrap_or_default())
    });
    let left = state
        .jobs
        .iter()
        .flat_map(|job| &job.left_to_ci)
        .map(|what| format!("Left to CI: {what}\n"));
    let jobs = block("text", &checked.chain(left).collect::<String>(), BLOCK);
    format!(
        "#### Proof\n\nThe failure was reproduced, and these jobs were run again with the patch:\n\n{jobs}"
    )
}

fn story(state: &TaskState) -> String {
    [cause(state), fix(state), proof(state)].concat()
}

/// Our comment: where the task stands, and unless a description tells it already, its story.
pub(crate) fn comment(task: TaskId, state: &TaskState) -> String {
    let standing = match (&state.ending, &state.commit) {
        (Some(ending), _) => format!("{}\n\n{}", headline(ending), prose(&ending.message)),
        (None, Some(commit)) => {
            format!("A fix is pushed as {commit}\n\nOnly CI can confirm it.\n\n")
        }
        (None, None) => "At work\n\n".to_owned(),
    };
    let is_described =
        state.repair.as_ref().is_some_and(|repair| Some(&repair.red) == state.head.as_ref());
    let is_moot =
        state.ending.as_ref().is_some_and(|ending| ending.outcome == Outcome::AlreadyGreen);
    let story = if is_described || is_moot { String::new() } else { story(state) };
    let head = state.head.as_ref().map(|head| format!(", on {head}")).unwrap_or_default();
    format!("### {standing}{story}<sub>ci-heal task {task}{head}</sub>")
}

/// The description of a repair pull request.
pub(crate) fn description(state: &TaskState) -> String {
    let head = state.head.as_ref().map(ToString::to_string).unwrap_or_default();
    let ways =
        "Close this pull request to decline the fix. Push to it, and ci-heal leaves it to you.";
    format!("CI fails on {head}.\n\n{}{ways}", story(state))
}
