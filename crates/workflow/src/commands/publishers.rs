//! Programs whose job is to send something elsewhere. None of them is ever run.

use super::{Call, Effect, Reading};

const ALWAYS: &[&str] = &[
    "codecov",
    "codecovcli",
    "coveralls",
    "goveralls",
    "cc-test-reporter",
    "sonar-scanner",
    "semantic-release",
    "release-it",
    "release-plz",
    "pkg-pr-new",
    "gh-pages",
    "ghp-import",
    "vercel",
    "netlify",
    "surge",
    "chromatic",
    "flyctl",
    "heroku",
    "scp",
    "sftp",
    "ssh",
    "cosign",
    "smokeshow",
    "ansible-playbook",
];
/// Programs that also do harmless things, told apart by one of [`VERBS`] among their arguments.
const SOMETIMES: &[&str] = &[
    "twine",
    "maturin",
    "gem",
    "lerna",
    "changeset",
    "vsce",
    "ovsx",
    "jsr",
    "deno",
    "dotnet",
    "nuget",
    "mkdocs",
    "mike",
    "goreleaser",
    "helm",
    "kubectl",
    "terraform",
    "tofu",
    "pulumi",
    "aws",
    "gcloud",
    "gsutil",
    "az",
    "firebase",
    "wrangler",
    "serverless",
    "cdk",
    "gh",
    "dart",
    "flutter",
    "mix",
    "oras",
    "ko",
    "buf",
    "wasm-pack",
    "sentry-cli",
];
const VERBS: &[&str] = &[
    "upload",
    "publish",
    "push",
    "deploy",
    "gh-deploy",
    "release",
    "apply",
    "destroy",
    "up",
    "upgrade",
    "sync",
    "cp",
    "create",
    "edit",
    "delete",
    "comment",
    "merge",
    "close",
    "review",
    "rollout",
];

pub(super) fn publishes(call: &Call<'_>) -> bool {
    match call.tool {
        "rsync" => call.operands(&[]).last().is_some_and(|(_, target)| target.contains(':')),
        "gh" if call.has(&["api", "workflow"]) => call.has(&["run", "-X", "--method", "-f", "-F"]),
        tool if SOMETIMES.contains(&tool) => {
            call.has(VERBS) && !call.has(&["--dry-run", "--snapshot", "download"])
        }
        tool => ALWAYS.contains(&tool),
    }
}

/// Whether the name of a target or package script says that it publishes: `docs:publish`, but not `test-deploy`.
pub(super) fn sounds_like_publishing(name: &str) -> bool {
    is_named(name, &["deploy", "publish", "upload", "push"])
}

/// The same for a program or an action. A target called `release` is as often a build, and its commands tell.
pub(crate) fn is_publishing_program(name: &str) -> bool {
    sounds_like_publishing(name)
        || (is_named(name, &["release"]) && !is_named(name, &["build", "notes"]))
}

/// What a command comes to if any of its goals publishes.
pub(super) fn publishing_among(goals: &[&str]) -> Option<Reading> {
    match goals.iter().filter(|goal| sounds_like_publishing(goal)).count() {
        0 => None,
        count if count == goals.len() => Some(Reading::Does(Effect::Publish)),
        _ => Some(Reading::ChecksAndPublishes),
    }
}

fn is_named(name: &str, wanted: &[&str]) -> bool {
    let name = name.rsplit('/').next().unwrap_or_default().to_lowercase();
    let has = |wanted: &[&str]| {
        name.split(|letter: char| !letter.is_ascii_alphabetic()).any(|word| wanted.contains(&word))
    };
    has(wanted)
        && !has(&["test", "tests", "spec", "check", "lint", "dry", "verify", "validate", "pre"])
}
