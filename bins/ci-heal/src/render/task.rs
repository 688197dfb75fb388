//! One task's story: the cause, the patch, what was checked, and the outcome.

use std::collections::HashSet;

use anstyle::Style;
use ci_heal_engine::Attempt;
use ci_heal_ops::api::TaskView;
use ci_heal_proof::{CheckedJob, JobEvidence};
use ci_heal_state::{Note, Usage};
use ci_heal_types::{Diagnosis, Method, Outcome};
use serde::Deserialize;

use super::evidence::{BRIEF, checked, excerpt, headline, left_to_ci};
use super::{BAD, CAUTION, DIM, GOOD, PLAIN, Page};
use crate::exit::Status;

const MOST_CAUSES: usize = 3;

/// The evidence that is shown. It is read from a task's JSON, which may have come from a server.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Evidence {
    patch: Option<String>,
    verified: bool,
    explanation: Option<String>,
    failures: Vec<FailedJob>,
    jobs: Vec<JobEvidence>,
    checked: Vec<CheckedJob>,
    attempts: Vec<Attempt>,
    usage: Usage,
    log: Option<String>,
    earlier: Vec<EarlierTask>,
    notes: Vec<Note>,
    evidence: Option<String>,
}

#[derive(Deserialize)]
struct EarlierTask {
    task: i64,
    subject: String,
    outcome: Option<Outcome>,
}

#[derive(Deserialize)]
struct FailedJob {
    name: String,
    diagnosis: Option<Diagnosis>,
}

pub(super) fn outcome_style(outcome: Option<Outcome>) -> Style {
    match (Status::of_outcome(outcome), outcome) {
        (Status::Success, _) => GOOD,
        (Status::Pending, _) | (_, Some(Outcome::Partial | Outcome::NeedsApproval)) => CAUTION,
        _ => BAD,
    }
}

pub(crate) fn task(page: &mut Page, summary: &TaskView) {
    let report = Evidence::deserialize(&summary.details).unwrap_or_else(|_| {
        page.line(&[(
            CAUTION,
            "This version cannot show the server's evidence. --json prints it.",
        )]);
        Evidence::default()
    });
    let in_ci = report
        .failures
        .iter()
        .filter_map(|failure| Some((&failure.name, failure.diagnosis.as_ref()?)));
    let here = report
        .jobs
        .iter()
        .filter(|job| job.ci.is_none())
        .filter_map(|job| Some((&job.name, job.here.as_ref()?)));
    let mut seen = HashSet::new();
    for (job, diagnosis) in in_ci
        .chain(here)
        .filter(|(_, diagnosis)| seen.insert(&diagnosis.signature))
        .take(MOST_CAUSES)
    {
        page.heading("Cause", &format!("{job} › {}", headline(diagnosis)));
        excerpt(page, diagnosis, BRIEF);
    }
    let is_chosen = |diff: &String| Some(diff) == report.patch.as_ref();
    for attempt in report
        .attempts
        .iter()
        .filter(|attempt| !is_chosen(&attempt.diff) && attempt.method > Method::Fixer)
    {
        page.heading("Rejected", &format!("a candidate from the {}", attempt.method));
        attempt
            .violations
            .iter()
            .take(5)
            .for_each(|violation| page.paragraph(CAUTION, &violation.to_string()));
    }
    if let Some((patch, method)) = report.patch.as_ref().zip(summary.method) {
        let explanation = report.explanation.as_deref().unwrap_or_default();
        let author = match method {
            Method::Fixer => format!("by {explanation}"),
            Method::Remembered => "remembered from the same failure before".to_owned(),
            Method::Model | Method::Agent => format!("by the {method}"),
        };
        page.heading(if report.verified { "Patch" } else { "Unverified patch" }, &author);
        page.paragraph(PLAIN, if method > Method::Fixer { explanation } else { "" });
        for left_out in report
            .attempts
            .iter()
            .filter(|attempt| is_chosen(&attempt.diff))
            .flat_map(|attempt| &attempt.left_out)
        {
            page.paragraph(CAUTION, &format!("left out: {left_out}"));
        }
        page.diff(patch);
    }
    checked(page, &report.checked, &report.jobs);
    left_to_ci(page, &report.jobs);
    if report.log.is_some() && !report.earlier.is_empty() {
        page.heading("Seen before", "");
        for EarlierTask { task, subject, outcome } in &report.earlier {
            let state = outcome.map_or("open".to_owned(), |outcome| outcome.to_string());
            page.paragraph(PLAIN, &format!("task {task}, {subject}: {state}"));
        }
    }
    let notes = report.notes.iter().map(|note| ("Note", &note.text));
    for (heading, text) in notes.chain(report.evidence.iter().map(|text| ("Evidence", text))) {
        page.heading(heading, "");
        page.paragraph(PLAIN, text);
    }
    let state = match summary.outcome {
        Some(outcome) => outcome.to_string(),
        None if report.log.is_some() => "open".to_owned(),
        None => format!("open, at {}", summary.stage),
    };
    page.line(&[]);
    page.line(&[
        (outcome_style(summary.outcome).bold(), &state),
        (PLAIN, "  "),
        (PLAIN, summary.message.as_deref().unwrap_or_default()),
    ]);
    let usage = report.usage;
    let cost = (usage.input_tokens > 0).then(|| {
        format!("{} tokens in, {} out, ${:.2}", usage.input_tokens, usage.output_tokens, usage.usd)
    });
    let footer: Vec<String> =
        [Some(format!("task {}", summary.task)), summary.pull_request.clone(), cost]
            .into_iter()
            .flatten()
            .collect();
    page.line(&[(DIM, &footer.join(" · "))]);
}
