//! Gradle's own actions. The project's wrapper does the rest.

use super::{Action, Inputs, Translated, Translation};

pub(super) const ACTION: Action = (
    &["gradle/actions", "gradle/gradle-build-action", "gradle/wrapper-validation-action"],
    translate,
);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let check = inputs
        .get("arguments")
        .map(|arguments| format!("./gradlew {}", arguments.replace('\n', " ")));
    Ok(Translation::checking(String::new(), check.unwrap_or_default()))
}
