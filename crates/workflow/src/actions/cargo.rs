//! actions-rs/cargo, and the actions that run one cargo command.

use super::{Action, Inputs, Translated, Translation};

pub(super) const ACTION: Action = (
    &[
        "actions-rs/cargo",
        "clechasseur/rs-cargo",
        "actions-rs/clippy-check",
        "clechasseur/rs-clippy-check",
        "actions-rust-lang/rustfmt",
    ],
    translate,
);

fn translate(inputs: &Inputs<'_>) -> Translated {
    let command = match inputs.name {
        name if name.ends_with("clippy-check") => "clippy".to_owned(),
        name if name.ends_with("rustfmt") => "fmt --all --check".to_owned(),
        _ => inputs.or("command", "build"),
    };
    let toolchain = inputs.get("toolchain").map(|name| format!("+{name} ")).unwrap_or_default();
    let check = format!("cargo {toolchain}{command} {}", inputs.or("args", "").replace('\n', " "));
    Ok(Translation::checking(String::new(), check))
}
