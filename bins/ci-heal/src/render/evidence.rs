//! Diagnoses, and what was run.

use std::collections::HashSet;

use ci_heal_ops::{ReproductionReport, VerifyReport};
use ci_heal_proof::{CheckedJob, JobEvidence, JobStatus};
use ci_heal_types::Diagnosis;

use super::{BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, Page};

/// How much of an excerpt is shown where it is not the result itself.
pub(super) const BRIEF: usize = 24;
const MOST_LEFT_TO_CI: usize = 12;

/// At most `most` lines: the first of the excerpt and its last, with every gap marked.
pub(super) fn excerpt(page: &mut Page, diagnosis: &Diagnosis, most: usize) {
    let lines = &diagnosis.excerpt;
    let (head, tail) = if lines.len() > most {
        (most - most / 4, lines.len() - most / 4)
    } else {
        (lines.len(), lines.len())
    };
    let width = lines.last().map_or(1, |last| last.line.to_string().len());
    let mut previous = None;
    for line in lines[..head].iter().chain(&lines[tail..]) {
        // A gap of one line is most often a blank one.
        if previous.replace(line.line).is_some_and(|previous| line.line > previous + 2) {
            page.line(&[(DIM, &format!("  {:>width$} ┆", "…"))]);
        }
        page.line(&[(DIM, &format!("  {:>width$} │ ", line.line)), (PLAIN, &line.text)]);
    }
}

pub(super) fn headline(diagnosis: &Diagnosis) -> String {
    let exit = diagnosis.exit_code.map(|code| format!(", exit code {code}")).unwrap_or_default();
    format!(
        "{} ({}{exit})",
        diagnosis.step.as_deref().unwrap_or("an unnamed step"),
        diagnosis.category
    )
}

pub(crate) fn diagnosis(page: &mut Page, diagnosis: &Diagnosis) {
    let Some(signature) = &diagnosis.signature else {
        return page.line(&[(PLAIN, "This log shows no failure.")]);
    };
    let place = |location: &ci_heal_types::Location| {
        location.line.map_or(location.path.clone(), |line| format!("{}:{line}", location.path))
    };
    let fields = [
        ("Failed", headline(diagnosis)),
        ("Tests", diagnosis.failed_tests.iter().take(10).cloned().collect::<Vec<_>>().join(", ")),
        ("Places", diagnosis.locations.iter().take(10).map(place).collect::<Vec<_>>().join(", ")),
        ("Signature", signature.to_string()),
    ];
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_empty()) {
        page.line(&[(BOLD, &format!("{name:<10}")), (PLAIN, value)]);
    }
    page.line(&[]);
    excerpt(page, diagnosis, usize::MAX);
}

pub(super) fn checked(page: &mut Page, checked: &[CheckedJob], jobs: &[JobEvidence]) {
    if !checked.is_empty() {
        page.heading("Checked", "");
    }
    for job in checked {
        let (before, after) = (job.tests_before, job.tests_after);
        let tests = (after.executed() > 0).then(|| {
            format!(
                "{} of {} tests pass ({} did before)",
                after.passed,
                after.executed(),
                before.passed
            )
        });
        let evidence = jobs.iter().filter(|evidence| evidence.name == job.name).take(1);
        let tools = evidence.flat_map(|evidence| {
            evidence
                .tools
                .iter()
                .map(ToString::to_string)
                .chain(evidence.sandbox.map(|sandbox| sandbox.to_string()))
        });
        let details = tests.into_iter().chain(tools).collect::<Vec<_>>().join(", ");
        page.line(&[
            if job.passes { (GOOD, "  ✓ ") } else { (BAD, "  ✗ ") },
            (PLAIN, &job.name),
            (DIM, "  "),
            (DIM, &details),
        ]);
        job.steps.iter().for_each(|step| page.line(&[(DIM, "      "), (DIM, step)]));
    }
}

pub(super) fn left_to_ci(page: &mut Page, jobs: &[JobEvidence]) {
    let mut seen = HashSet::new();
    let is_open =
        |job: &JobEvidence| !matches!(job.status, JobStatus::Passing | JobStatus::Reproduced);
    let items = jobs.iter().flat_map(|job| {
        job.reason
            .iter()
            .filter(|_| is_open(job))
            .chain(&job.left_to_ci)
            .map(move |item| (job, item))
    });
    let items: Vec<_> = items
        .filter(|(job, item)| seen.insert((is_open(job).then_some(&job.name), *item)))
        .collect();
    if !items.is_empty() {
        page.heading("Left to CI", "");
    }
    items.iter().take(MOST_LEFT_TO_CI).for_each(|(job, item)| {
        page.line(&[(PLAIN, "  · "), (PLAIN, &job.name), (DIM, "  "), (DIM, item)])
    });
    if items.len() > MOST_LEFT_TO_CI {
        page.paragraph(
            DIM,
            &format!("and {} more, which --json lists", items.len() - MOST_LEFT_TO_CI),
        );
    }
}

pub(crate) fn reproduction(page: &mut Page, report: &ReproductionReport) {
    for job in report.jobs.iter().filter(|job| job.sandbox.is_some() || job.failed_in_ci) {
        let status = match job.status {
            JobStatus::Passing => "passes here",
            JobStatus::Reproduced => "reproduced",
            JobStatus::NotReproduced => "not reproduced",
            JobStatus::Flaky => "flaky",
            JobStatus::Unsupported => "cannot be judged here",
        };
        page.heading(&job.name, status);
        for (side, diagnosis) in [("CI", &job.ci), ("Here", &job.here)] {
            let Some(diagnosis) = diagnosis else { continue };
            let signature =
                diagnosis.signature.as_ref().map(ToString::to_string).unwrap_or_default();
            page.line(&[
                (BOLD, &format!("  {side:<5}")),
                (PLAIN, &headline(diagnosis)),
                (DIM, "  "),
                (DIM, &signature),
            ]);
            excerpt(page, diagnosis, BRIEF);
        }
    }
    left_to_ci(page, &report.jobs);
    if let Some((outcome, message)) = report.outcome.zip(report.message.as_ref()) {
        page.heading(&outcome.to_string(), message);
    }
}

pub(crate) fn verification(page: &mut Page, report: &VerifyReport) {
    checked(page, &report.checked, &report.jobs);
    left_to_ci(page, &report.jobs);
    page.line(&[]);
    match (report.accepted, report.jobs.is_empty()) {
        (true, true) => {
            page.line(&[(GOOD.bold(), "accepted"), (PLAIN, "  by the guard. Nothing was run.")])
        }
        (true, false) => page.line(&[(GOOD.bold(), "accepted")]),
        (false, _) => page.line(&[(BAD.bold(), "rejected")]),
    }
    report.violations.iter().for_each(|violation| page.paragraph(CAUTION, &violation.to_string()));
}
