//! Actions that send something elsewhere.

use super::{Action, Inputs, Translated};

pub(super) const ACTION: Action = (
    &[
        "actions/upload-artifact",
        "actions/upload-pages-artifact",
        "actions/deploy-pages",
        "actions/attest",
        "actions/attest-build-provenance",
        "codecov/codecov-action",
        "codecov/test-results-action",
        "coverallsapp/github-action",
        "github/codeql-action",
        "docker/login-action",
        "docker/build-push-action",
        "peaceiris/actions-gh-pages",
        "peter-evans/create-pull-request",
        "stefanzweifel/git-auto-commit-action",
        "autofix-ci/action",
    ],
    translate,
);

fn translate(_: &Inputs<'_>) -> Translated {
    Err("it publishes, deploys or uploads".to_owned())
}
