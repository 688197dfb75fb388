//! golangci/golangci-lint-action.

use super::{Action, Inputs, Translated, Translation};
use crate::shell::quote;

pub(super) const ACTION: Action = (&["golangci/golangci-lint-action"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let version =
        inputs.version("version").map_or("latest".to_owned(), |version| format!("v{version}"));
    let major = if version.starts_with("v1.") { "" } else { "/v2" };
    let package =
        quote(&format!("github.com/golangci/golangci-lint{major}/cmd/golangci-lint@{version}"));
    let install = format!("command -v golangci-lint || go install {package}");
    let check = format!("golangci-lint run {}", inputs.or("args", ""));
    Ok(Translation {
        directory: inputs.or("working-directory", ""),
        ..Translation::checking(install, check)
    })
}
