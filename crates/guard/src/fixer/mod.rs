//! The rules for a patch by the project's own formatter, linter, package manager or generator.

mod expectations;
mod layout;

use ci_heal_types::{Patch, Violation};

use crate::edit::{Edit, first_changed_line, surplus};
use crate::pattern::Pattern;
use crate::rule::Rule;
use crate::rules::{files, suppressions};
use crate::syntax::Source;
use crate::{Context, Judgement, Protection};

/// The lines of a `go.mod` that `go mod tidy` writes.
const TIDY_LINE: Pattern = Pattern(
    r"^(?: (?:require\s+)? \S+\s+v\d\S* (?:\s*//\s*indirect)? | require\s*\( | \) | go\s+\S+ | toolchain\s+\S+ | )$",
);

pub(crate) fn judge(patch: &Patch, context: &Context<'_>) -> Judgement {
    let mut judgement = Judgement::default();
    for (path, change) in patch.changes() {
        if let Some(violation) = files::forbidden_to_all(path, change, context.rules) {
            judgement.violations.push(violation);
            continue;
        }
        let protection = context.rules.protection(path);
        if protection == Some(Protection::Lockfile) {
            continue;
        }
        let edit = Edit::new(path, change);
        match protection {
            Some(Protection::Test) => judgement.approvals.extend(expectations::in_test_file(&edit)),
            None => judgement.approvals.extend(expectations::in_source_file(&edit)),
            Some(_) if layout::is_all_that_changed(&edit) => {}
            Some(Protection::Expectation) => {
                judgement.approvals.push(files::protected(path, change, Protection::Expectation))
            }
            Some(protection) => match tidied_modules(&edit) {
                Some(approval) => judgement.approvals.push(approval),
                None => judgement.violations.push(files::protected(path, change, protection)),
            },
        }
        // Each file stands alone, as the caller may drop any of them.
        judgement.violations.extend(suppressions::check(&[edit]));
    }
    judgement
}

fn tidied_modules(edit: &Edit<'_>) -> Option<Violation> {
    if edit.path.file_name() != "go.mod" {
        return None;
    }
    let lines = |source: &Source| {
        source.text.lines().map(|line| line.trim().to_owned()).collect::<Vec<_>>()
    };
    let (old, new) = (lines(&edit.before), lines(&edit.after));
    let mut changed =
        surplus(&old, &new, |line| line).into_iter().chain(surplus(&new, &old, |line| line));
    let detail = "this changes which modules the project requires";
    changed.all(|line| TIDY_LINE.is_in(line)).then(|| {
        Rule::ChangedDependencies.broken(edit.path, first_changed_line(edit.change), detail)
    })
}
