//! Holds unpinned tools to the versions that CI resolved. Today's linter objects to things that CI's did not.

use std::collections::BTreeMap;

use ci_heal_sandbox::Workspace;
use ci_heal_types::{Failure, Files, Language, Toolchain};

const CONSTRAINTS: &str = ".ci-heal/constraints.txt";
/// Only tools that judge are held. Holding libraries too would fail wherever CI's platform differs from ours.
const PYTHON_TOOLS: &[&str] = &[
    "autoflake",
    "bandit",
    "basedpyright",
    "black",
    "codespell",
    "coverage",
    "docformatter",
    "flake8",
    "hypothesis",
    "isort",
    "mypy",
    "pre-commit",
    "pycodestyle",
    "pydocstyle",
    "pyflakes",
    "pylint",
    "pyright",
    "pytest",
    "pyupgrade",
    "ruff",
    "tox",
    "ty",
    "types",
    "yapf",
];

/// Variables under which installers resolve as they did in CI: to the versions in its log, or as of its time.
pub(crate) fn variables(
    failure: &Failure,
    committed: i64,
    files: &dyn Files,
    workspace: &Workspace,
    has_mirror: bool,
) -> std::io::Result<BTreeMap<String, String>> {
    let mut variables = BTreeMap::new();
    let manifests: String = ["pyproject.toml", "setup.cfg", "setup.py"]
        .iter()
        .filter_map(|name| files.text(name))
        .collect();
    let manifests = manifests.replace([' ', '"', '\''], "").replace('_', "-").to_lowercase();
    let is_the_project = |name: &str| {
        manifests.lines().any(|line| line.trim_end_matches(',').strip_prefix("name=") == Some(name))
    };
    let is_tool = |name: &str| {
        PYTHON_TOOLS.iter().any(|tool| {
            name.strip_prefix(tool).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
        })
    };
    let tools = failure
        .facts
        .python_packages
        .iter()
        .filter(|(name, _)| is_tool(name) && !is_the_project(name));
    let constraints: String = tools.map(|(name, version)| format!("{name}=={version}\n")).collect();
    if !constraints.is_empty() {
        workspace.write_home(CONSTRAINTS, constraints.as_bytes())?;
        variables.extend(
            ["PIP_CONSTRAINT", "UV_CONSTRAINT"]
                .map(|name| (name.to_owned(), workspace.in_home(CONSTRAINTS))),
        );
    }
    let started = failure.started_at.as_ref().and_then(|time| time.parse::<jiff::Timestamp>().ok());
    if let Some(started) = started.filter(|started| started.as_second() >= committed) {
        variables.insert("npm_config_before".to_owned(), started.to_string());
        // A cut-off would make a lockfile look stale, and a mirror need not say when its files were uploaded.
        if !has_mirror && files.paths().all(|path| path.file_name() != "uv.lock") {
            variables.insert("UV_EXCLUDE_NEWER".to_owned(), started.to_string());
        }
    }
    Ok(variables)
}

/// A request for a moving target such as `stable`, as the version that it meant in CI.
pub(crate) fn toolchain(request: &Toolchain, failure: Option<&Failure>) -> Toolchain {
    let asked = request.version.as_deref().unwrap_or("stable");
    let moves = !asked.starts_with(|first: char| first.is_ascii_digit()) || asked == "3.x";
    let is_channel = ["nightly", "beta", "pypy"].iter().any(|channel| asked.starts_with(channel));
    let logged = failure
        .and_then(|failure| failure.facts.toolchains.get(&request.language.to_string()))
        .filter(|_| moves && !is_channel);
    let parts = if request.language == Language::Node { 1 } else { 2 };
    let series = logged.map(|version| version.split('.').take(parts).collect::<Vec<_>>().join("."));
    Toolchain { language: request.language, version: series.or_else(|| request.version.clone()) }
}
