//! jidicula/clang-format-action.

use super::{Action, Inputs, Translated, Translation, from_pypi};
use crate::shell::quote;

pub(super) const ACTION: Action = (&["jidicula/clang-format-action"], translate);

const SOURCES: &str = r"\.(c|cc|cpp|cxx|h|hh|hpp|hxx|ino|proto|cu)$";

fn translate(inputs: &Inputs<'_>) -> Translated {
    let check = format!(
        "git ls-files -- {} | grep -E {} | grep -vE {} | xargs clang-format --dry-run --Werror --fallback-style={}",
        quote(&inputs.or("check-path", ".")),
        quote(&inputs.or("include-regex", SOURCES)),
        quote(&inputs.or("exclude-regex", "^$")),
        quote(&inputs.or("fallback-style", "llvm")),
    );
    Ok(Translation::checking(
        from_pypi("clang-format", Some(inputs.or("clang-format-version", "13"))),
        check,
    ))
}
