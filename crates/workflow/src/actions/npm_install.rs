//! bahmutov/npm-install.

use super::{Action, Inputs, Translated, Translation};

pub(super) const ACTION: Action = (&["bahmutov/npm-install"], translate);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let directory = inputs.or("working-directory", "");
    let has = |lockfile: &str| inputs.file(&format!("{directory}/{lockfile}")).is_some();
    let default = match () {
        () if has("yarn.lock") => "yarn --frozen-lockfile",
        () if has("package-lock.json") => "npm ci",
        () => "npm install",
    };
    Ok(Translation {
        directory,
        ..Translation::checking(String::new(), inputs.or("install-command", default))
    })
}
