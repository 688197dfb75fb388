//! Actions that only make a hosted runner faster or safer. Nothing stands in for them.

use super::{Action, Inputs, Translated, Translation};

pub(super) const ACTION: Action = (
    &[
        "actions/cache",
        "swatinem/rust-cache",
        "mozilla-actions/sccache-action",
        "hendrikmuhs/ccache-action",
        "step-security/harden-runner",
        "jlumbroso/free-disk-space",
        "styfle/cancel-workflow-action",
        "re-actors/alls-green",
    ],
    translate,
);

fn translate(_: &Inputs<'_>) -> Translated {
    Ok(Translation::default())
}
