//! Lists: of tasks, of derived jobs, and of the doctor's findings.

use ci_heal_ops::api::TaskView;
use ci_heal_ops::{Derived, Examination, Health, Role};

use super::task::outcome_style;
use super::{BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, Page};

pub(crate) fn task_list(page: &mut Page, tasks: &[TaskView]) {
    if tasks.is_empty() {
        page.line(&[(PLAIN, "There are no tasks yet. `ci-heal run` starts one.")]);
    }
    for task in tasks {
        let open = if task.details.contains_key("log") {
            "open".to_owned()
        } else {
            task.stage.to_string()
        };
        let state = task.outcome.map_or(open, |outcome| outcome.to_string());
        let place =
            ["repository", "branch", "folder", "log"].map(|key| task.details.get(key)?.as_str());
        let place = place.into_iter().flatten().collect::<Vec<_>>().join(" ");
        let target = task.pull_request.as_ref().unwrap_or(&place);
        let method = task.method.map(|method| format!("  {method}")).unwrap_or_default();
        page.line(&[
            (BOLD, &format!("{:>5}  ", task.task.0)),
            (outcome_style(task.outcome), &format!("{state:<18}")),
            (PLAIN, target),
            (DIM, &method),
        ]);
    }
}

pub(crate) fn derived(page: &mut Page, derived: &Derived) {
    if derived.jobs.is_empty() {
        page.line(&[(PLAIN, "There is no workflow in .github/workflows.")]);
    }
    for job in &derived.jobs {
        page.heading(&job.name, &job.workflow);
        job.reason
            .iter()
            .for_each(|reason| page.paragraph(CAUTION, &format!("not reproducible: {reason}")));
        for step in job.steps.iter().filter(|_| job.reproducible) {
            let role = match step.role {
                Role::Prepare => (PLAIN, "  prepare  "),
                Role::Check => (GOOD, "  check    "),
                Role::Skipped => (DIM, "  skipped  "),
            };
            page.line(&[
                role,
                (PLAIN, &step.name),
                (
                    DIM,
                    &step.reason.as_ref().map(|reason| format!("  {reason}")).unwrap_or_default(),
                ),
            ]);
        }
    }
}

pub(crate) fn doctor(page: &mut Page, checks: &[Examination]) {
    for check in checks {
        let mark = match check.status {
            Health::Ok => (GOOD, "✓ "),
            Health::Warning => (CAUTION, "! "),
            Health::Error => (BAD, "✗ "),
        };
        let (first, rest) = check.detail.split_once('\n').unwrap_or((&check.detail, ""));
        page.line(&[mark, (BOLD, &format!("{:<12}", check.name)), (PLAIN, first)]);
        page.paragraph(PLAIN, rest);
    }
}
