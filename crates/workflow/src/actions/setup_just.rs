//! extractions/setup-just.

use super::{Action, Inputs, Translated, Translation, from_pypi};

pub(super) const ACTION: Action = (&["extractions/setup-just"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    Ok(Translation::installing(from_pypi("rust-just", inputs.version("just-version"))))
}
