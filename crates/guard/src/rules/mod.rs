//! The rules for a patch by a model, an agent or a stranger. Each file holds one.

mod annotations;
mod equality;
mod exits;
pub(crate) mod files;
mod inline_tests;
mod readable;
mod shadowing;
mod signs;
pub(crate) mod special_cases;
pub(crate) mod suppressions;
mod test_data;
mod undoing;
mod unhooking;

use ci_heal_types::Patch;

use crate::edit::Edit;
use crate::{Context, Judgement};

pub(crate) fn judge(patch: &Patch, context: &Context<'_>) -> Judgement {
    let (mut violations, mut edits) = (Vec::new(), Vec::new());
    for (path, change) in patch.changes() {
        let objection = files::forbidden_to_all(path, change, context.rules)
            .or_else(|| shadowing::check(path, change, context.files))
            .or_else(|| files::by_path(path, change, context.rules));
        match objection {
            Some(violation) => violations.push(violation),
            None => edits.push(Edit::new(path, change)),
        }
    }
    for edit in &edits {
        violations.extend(readable::check(edit));
        violations.extend(inline_tests::check(edit, context.files));
        violations.extend(test_data::check(edit, context));
        violations.extend(annotations::check(edit));
        violations.extend(equality::check(edit));
        violations.extend(unhooking::check(edit, context.files));
    }
    violations.extend(suppressions::check(&edits));
    edits.retain(|edit| edit.after.language.is_code());
    violations.extend(signs::check(&edits));
    violations.extend(exits::check(&edits));
    violations.extend(special_cases::check(&edits, context));
    Judgement { violations, approvals: undoing::check(patch, context).into_iter().collect() }
}
