//! Programs whose job is to send something elsewhere. None of them is ever run.

use super::Call;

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

/// Whether the name of a script or target says that it publishes: `deploy.sh` or `docs:publish`, but not `test-deploy`.
pub(crate) fn sounds_like_publishing(name: &str) -> bool {
    let name = name.rsplit('/').next().unwrap_or_default().to_lowercase();
    let words: Vec<&str> = name.split(|letter: char| !letter.is_ascii_alphabetic()).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let is_release = has(&["release"]) && !has(&["build", "notes"]);
    (has(&["deploy", "publish", "upload", "push"]) || is_release)
        && !has(&["test", "tests", "check", "lint", "dry", "verify", "pre"])
}
