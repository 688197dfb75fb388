//! The shell's own commands, common utilities, system package managers and scripts in the repository.

use super::{Call, Effect, Reading, Script, is_publishing_program};

const NEUTRAL: &[&str] = &[
    "echo", "printf", "cd", "pushd", "popd", "export", "unset", "set", "shopt", "true", ":", "pwd",
    "sleep", "date", "which", "type", "printenv", "uname", "nproc", "df", "free", "whoami", "id",
    "dirname", "basename", "for", "local", "declare", "readonly", "read", "trap", "ulimit",
    "umask", "hash", "tee", "tr", "cut", "head", "tail", "sort", "mktemp", "mkdir",
];
const PLUMBING: &[&str] = &[
    "cat",
    "ls",
    "cp",
    "mv",
    "rm",
    "ln",
    "chmod",
    "chown",
    "touch",
    "tar",
    "unzip",
    "gunzip",
    "install",
    "sed",
    "awk",
    "jq",
    "sha256sum",
    "shasum",
];
const INSTALLERS: &[&str] = &[
    "apt",
    "apt-get",
    "apt-key",
    "add-apt-repository",
    "dpkg",
    "apk",
    "yum",
    "dnf",
    "brew",
    "choco",
    "snap",
    "corepack",
    "nvm",
    "virtualenv",
    "update-alternatives",
    "locale-gen",
    "sysctl",
];

pub(super) fn read(program: &str, call: &Call<'_>, is_piped: bool) -> Reading {
    let first = call.arguments.first().map_or("", |word| word.text.as_str());
    Reading::Does(match call.tool {
        "sudo" | "time" | "nice" | "exec" | "xvfb-run" | "cross-env" | "nyc" | "c8" => {
            return call.launches(0, &["-u"], false);
        }
        "xargs" => return call.launches(0, &["-n", "-P", "-I", "-d", "-L"], false),
        "find" => match call.arguments.iter().position(|word| word.text == "-exec") {
            Some(flag) if flag + 1 < call.arguments.len() => {
                return Reading::Launches { at: flag + 1, fetches: false };
            }
            _ => Effect::Plumbing,
        },
        "timeout" => return call.launches(1, &["-s", "-k"], false),
        "env" if !call.operands(&[]).is_empty() => return call.launches(0, &["-u"], false),
        "coverage" if first == "run" && call.has(&["-m"]) => {
            let at = call.arguments.iter().take_while(|word| word.text != "-m").count() + 1;
            return if at < call.arguments.len() {
                Reading::Launches { at, fetches: false }
            } else {
                Reading::Does(Effect::Check)
            };
        }
        "source" | "." if first.contains("activate") || first.starts_with(['$', '~', '/']) => {
            Effect::Neutral
        }
        "bash" | "sh" | "zsh" if is_piped || first.starts_with("<(") => Effect::Plumbing,
        "bash" | "sh" | "zsh" | "source" | "." => {
            let operand =
                call.operands(&["-o", "-eo", "-euo"]).first().map_or("", |(_, word)| *word);
            return if call.has(&["-c", "-lc", "-ec"]) {
                runs(operand.to_owned())
            } else {
                script_file(operand, call)
            };
        }
        "node" | "ruby" | "tsx" if is_publishing_program(first) && !first.starts_with('-') => {
            Effect::Publish
        }
        "exit" if first == "0" => Effect::Neutral,
        "[" | "[[" | "test" | "grep" if call.is_condition => Effect::Neutral,
        "command" | "env" => Effect::Neutral,
        "playwright" | "cypress" | "bundle" | "gem" | "composer" | "conda"
            if first.starts_with("install") =>
        {
            Effect::Fetch
        }
        _ if program.contains('/') && call.file(program).is_some() => {
            return script_file(program, call);
        }
        "cp" | "mv" | "install"
            if call.arguments.iter().any(|word| call.file(&word.text).is_some()) =>
        {
            Effect::Build
        }
        tool if NEUTRAL.contains(&tool) => Effect::Neutral,
        tool if PLUMBING.contains(&tool) => Effect::Plumbing,
        tool if INSTALLERS.contains(&tool) => Effect::Fetch,
        _ if is_publishing_program(program) => Effect::Publish,
        _ => Effect::Check,
    })
}

fn runs(text: String) -> Reading {
    Reading::runs(vec![Script { text, is_program: true, ..Script::default() }])
}

fn script_file(path: &str, call: &Call<'_>) -> Reading {
    if is_publishing_program(path) {
        return Reading::Does(Effect::Publish);
    }
    let is_shell = |text: &String| {
        text.lines().next().is_some_and(|first| !first.starts_with("#!") || first.contains("sh"))
    };
    match call.file(path).filter(is_shell) {
        // Scripts find the repository from their own path.
        Some(text) => runs(
            ["${BASH_SOURCE[0]}", "${0}", "$0"]
                .iter()
                .fold(text, |text, own_path| text.replace(own_path, path)),
        ),
        None => Reading::Does(Effect::Check),
    }
}
