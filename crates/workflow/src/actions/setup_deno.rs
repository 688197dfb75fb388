//! denoland/setup-deno.

use super::{Action, Inputs, Translated, Translation, from_npm};

pub(super) const ACTION: Action = (&["denoland/setup-deno"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let version = inputs
        .version("deno-version")
        .or_else(|| inputs.version_in(&inputs.get("deno-version-file")?, &["deno"]));
    Ok(Translation::installing(from_npm("deno", version)))
}
