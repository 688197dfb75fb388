use ci_heal_workflow::Role::{Check, Prepare, Skipped};

use crate::step;

const FILES: &[(&str, &str)] = &[
    (".nvmrc", "# pinned\nv20.11.0\n"),
    (".tool-versions", "python 3.12.1\nnodejs 22\n"),
    ("go.mod", "module example.com/app\n\ngo 1.22\n"),
    ("package.json", r#"{"packageManager": "pnpm@9.1.0+sha512.abc"}"#),
    (
        "pyproject.toml",
        "[project]\nrequires-python = \">=3.9\"\ndependencies = [\"ruff == 0.6.9\"]\n",
    ),
];

#[test]
fn a_set_up_action_becomes_a_toolchain() {
    for (action, version) in [
        ("actions/setup-node@v4, with: {node-version-file: .nvmrc}", "v20.11.0"),
        ("actions/setup-node@v4, with: {node-version-file: .tool-versions}", "22"),
        ("actions/setup-python@v5, with: {python-version-file: pyproject.toml}", ">=3.9"),
        ("Actions/Setup-Go@v5, with: {go-version-file: go.mod}", "1.22"),
        ("actions/setup-java@v4, with: {java-version: 21}", "21"),
        ("astral-sh/setup-uv@v7, with: {python-version: '3.10'}", "3.10"),
        ("dtolnay/rust-toolchain@1.80.0", "1.80.0"),
        ("actions-rust-lang/setup-rust-toolchain@v1, with: {toolchain: nightly}", "nightly"),
    ] {
        let step = step(&format!("{{uses: {action}}}"), FILES);
        assert_eq!(
            (step.role, step.sets_up[0].version.as_deref()),
            (Prepare, Some(version)),
            "{action}"
        );
    }
    let pinned = step(
        "uses: dtolnay/rust-toolchain@stable",
        &[("rust-toolchain.toml", "[toolchain]\nchannel = \"1.81\"\n")],
    );
    assert_eq!(pinned.sets_up[0].version.as_deref(), Some("1.81"));
}

#[test]
fn every_other_action_becomes_its_command_or_nothing() {
    for (action, role, script) in [
        ("pnpm/action-setup@v4", Prepare, "pnpm@9.1.0"),
        ("oven-sh/setup-bun@v2", Prepare, "bun@latest"),
        ("denoland/setup-deno@v2, with: {deno-version: v2.x}", Prepare, "deno@2.x"),
        ("pdm-project/setup-pdm@v4", Prepare, "pipx install pdm"),
        ("snok/install-poetry@v1, with: {version: '1.8'}", Prepare, "poetry==1.8.*"),
        ("extractions/setup-just@v2", Prepare, "rust-just"),
        ("taiki-e/install-action@nextest", Prepare, "cargo install --locked cargo-nextest"),
        ("baptiste0928/cargo-install@v3, with: {crate: cargo-sort}", Prepare, "cargo-sort"),
        ("bahmutov/npm-install@v1", Prepare, "npm install"),
        ("astral-sh/ruff-action@v3, with: {args: format --check}", Check, "ruff==0.6.9"),
        ("psf/black@stable", Check, "black --check --diff ."),
        ("pre-commit/action@v3.0.1", Check, "--all-files"),
        ("golangci/golangci-lint-action@v8", Check, "golangci-lint run"),
        (
            "actions-rs/cargo@v1, with: {command: fmt, args: -- --check}",
            Check,
            "cargo fmt -- --check",
        ),
        ("EmbarkStudios/cargo-deny-action@v2", Check, "cargo deny"),
        ("crate-ci/typos@v1.30.0", Check, "typos==1.30.0"),
        ("jidicula/clang-format-action@v4", Check, "clang-format --dry-run"),
        ("gradle/gradle-build-action@v2, with: {arguments: check}", Check, "./gradlew check"),
        ("actions/cache/restore@v4", Skipped, ""),
    ] {
        let step = step(&format!("{{uses: {action}}}"), FILES);
        assert!(
            step.role == role && step.script.contains(script) && step.left_to_ci().is_none(),
            "{action}: {:?} {}",
            step.role,
            step.script
        );
    }
}

#[test]
fn an_upload_or_an_unknown_action_is_skipped_and_named() {
    for (action, reason) in [
        ("codecov/codecov-action@v5", "uploads"),
        ("pypa/gh-action-pypi-publish@v1", "publishes"),
        ("acme/magic@v1", "acme/magic"),
    ] {
        let step = step(&format!("uses: {action}"), FILES);
        let obstacle = step.left_to_ci().unwrap();
        assert!(
            step.role == Skipped && obstacle.reason.contains(reason) && obstacle.line == 5,
            "{obstacle}"
        );
    }
}
