//! curl and wget: an upload, a download, or a check of some server.

use super::{Call, Effect, Reading};

pub(super) fn read(call: &Call<'_>) -> Reading {
    let sends = call.has(&[
        "-T",
        "--upload-file",
        "-F",
        "--form",
        "-d",
        "--data",
        "--data-binary",
        "--json",
        "-XPOST",
        "-XPUT",
    ]);
    let is_saving_flag = |flag: &str| {
        flag == "--output"
            || flag == "--remote-name"
            || (is_short(flag) && flag.contains(['o', 'O']))
    };
    let saves =
        call.arguments.iter().any(|word| is_saving_flag(&word.text)) && !call.has(&["/dev/null"]);
    effect(call, sends, saves)
}

pub(super) fn read_wget(call: &Call<'_>) -> Reading {
    let prints = call
        .arguments
        .iter()
        .any(|word| word.text == "-" || (is_short(&word.text) && word.text.ends_with("O-")));
    effect(
        call,
        call.has(&["--post-data", "--post-file"]),
        !prints && !call.has(&["--spider", "/dev/null"]),
    )
}

fn is_short(flag: &str) -> bool {
    flag.starts_with('-') && !flag.starts_with("--")
}

fn effect(call: &Call<'_>, sends: bool, saves: bool) -> Reading {
    let mentions = |names: [&str; 2]| {
        call.arguments.iter().any(|word| names.iter().any(|name| word.text.contains(name)))
    };
    Reading::Does(if mentions(["localhost", "127.0.0.1"]) {
        Effect::Check
    } else if sends
        || call.has(&["POST", "PUT", "PATCH", "DELETE"])
        || mentions(["codecov.io", "coveralls.io"])
    {
        Effect::Publish
    } else if saves || call.is_captured {
        Effect::Download
    } else {
        Effect::Check
    })
}
