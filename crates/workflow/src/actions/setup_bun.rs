//! oven-sh/setup-bun.

use super::{Action, Inputs, Translated, Translation, from_npm};

pub(super) const ACTION: Action = (&["oven-sh/setup-bun"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let version = inputs
        .version("bun-version")
        .or_else(|| inputs.version_in(&inputs.get("bun-version-file")?, &["bun"]));
    Ok(Translation::installing(from_npm("bun", version)))
}
