//! Python projects under bubblewrap, with real tools from PyPI.

use ci_heal_testkit::{PULL_REQUEST, Project, Reply, World};
use serde_json::json;

use crate::verify::verify;
use crate::world;

const SET_UP: &str = "uses: actions/setup-python@v6";
const MANIFEST: &str = "[build-system]\nrequires = [\"setuptools\"]\nbuild-backend = \"setuptools.build_meta\"\n\n\
                        [project]\nname = \"shop\"\nversion = \"1\"\nrequires-python = \">=3.9\"\ndependencies = []\n";
const TESTS: &str = "import unittest\n\nfrom shop import total\n\n\nclass Totals(unittest.TestCase):\n    \
                     def test_adds(self):\n        self.assertEqual(total([2, 3]), 5)\n";

fn sandboxed() -> World {
    world().in_sandbox("bubblewrap")
}

fn shop(steps: &[&str]) -> Project {
    let project =
        Project::default().with("pyproject.toml", MANIFEST).with("tests/test_total.py", TESTS);
    project
        .with("src/shop/__init__.py", "def total(prices):\n    return sum(prices)\n")
        .running(&[&[SET_UP], steps].concat())
}

fn broken(project: &Project) -> Project {
    project.clone().edited("src/shop/__init__.py", "sum", "max")
}

#[test]
#[ignore = "needs bubblewrap, Python and PyPI"]
fn the_patched_code_is_what_runs_however_the_project_is_installed() {
    let tox = "[testenv]\ncommands = python -m unittest discover tests\n";
    let ways: [&[&str]; 6] = [
        &["PYTHONPATH=src python -m unittest discover tests"],
        &["pip install .", "python -m unittest discover tests"],
        &["pip install pytest . && pytest"],
        &[
            "uses: astral-sh/setup-uv@v7",
            "uv sync --no-editable",
            "uv run --no-sync python -m unittest discover tests",
        ],
        &["uses: astral-sh/setup-uv@v7", "uvx --with tox-uv tox -e py"],
        &["pip install tox", "tox -e py"],
    ];
    for steps in ways {
        let project = shop(steps).with("tox.ini", tox);
        verify(&sandboxed(), &project, &broken(&project), &[])
            .exits(3)
            .has("/jobs/0/status", "passing")
            .mentions("/violations", "breaks-check");
    }
}

#[test]
#[ignore = "needs bubblewrap, Python and PyPI"]
fn the_inventory_is_compared_for_unittest_and_pytest() {
    for runner in ["python -m unittest discover tests", "pip install pytest && pytest"] {
        let tests = TESTS.replace(
            "    def test_adds",
            "    @unittest.skipIf(total([]) == 1, 'odd')\n    def test_adds",
        );
        let project = broken(&shop(&[&format!("export PYTHONPATH=src; {runner}")]))
            .with("tests/test_total.py", tests);
        let (world, source) = (sandboxed().with_model(), "src/shop/__init__.py");
        world.model.will([
            Reply::edit(source, "max(prices + [0])", "max(prices + [1])"),
            Reply::edit(source, "max(prices + [0])", "sum(prices)"),
        ]);
        let ran = world
            .heal(&project.edited(source, "max(prices)", "max(prices + [0])"))
            .ends("verified")
            .has("/checked/0/testsAfter/passed", 1);
        ran.mentions("/attempts/0/violations/0/rule", "test-");
    }
}

#[test]
#[ignore = "needs bubblewrap, Python and PyPI"]
fn each_linter_and_formatter_fixes_in_its_own_scope() {
    let tox = "[testenv:lint]\nskip_install = true\ndeps = black\ncommands =\n    black --check {posargs:src}\n";
    let ways: [(&[&str], &str); 5] = [
        (&["pip install ruff", "ruff check src && ruff format --check src"], "import os\nx=1\n"),
        (&["uses: astral-sh/ruff-action@v3, with: {src: src}"], "import os\n"),
        (
            &["pip install isort", "python -m isort --check-only --diff src"],
            "import sys\nimport os\n",
        ),
        (&["pip install tox", "tox -e lint"], "x=1\n"),
        (
            &[
                "pipx install clang-format",
                "find src -name '*.py' -exec clang-format --dry-run -Werror {} +",
            ],
            "int  x ;\n",
        ),
    ];
    for (steps, source) in ways {
        let project = shop(steps)
            .with("tox.ini", tox)
            .with("src/shop/__init__.py", "")
            .with("src/shop/extra.py", source)
            .with("docs/drifted.py", source);
        sandboxed()
            .heal(&project)
            .ends("verified")
            .has("/method", "fixer")
            .has("/changedFiles", json!(["src/shop/extra.py"]));
    }
}

#[test]
#[ignore = "needs bubblewrap, Python and PyPI"]
fn what_pre_commit_reformats_in_preparation_is_put_back_and_becomes_the_fix() {
    let hooks = "repos:\n- repo: local\n  hooks:\n  - {id: black, name: black, entry: black, language: python, additional_dependencies: [black], types: [python]}\n";
    let project = shop(&["uses: pre-commit/action@v3.0.1"])
        .with(".pre-commit-config.yaml", hooks)
        .with("src/shop/extra.py", "x=1\n");
    sandboxed()
        .heal(&project)
        .ends("verified")
        .has("/jobs/0/status", "reproduced")
        .has("/changedFiles", json!(["src/shop/extra.py"]));
}

#[test]
#[ignore = "needs bubblewrap, Python and PyPI"]
fn a_stale_uv_or_poetry_lockfile_is_refreshed() {
    let uv = "version = 1\nrequires-python = \">=3.9\"\n\n[[package]]\nname = \"shop\"\nversion = \"1\"\nsource = { editable = \".\" }\n";
    let poetry = "package = []\n\n[metadata]\nlock-version = \"2.1\"\npython-versions = \">=3.9\"\ncontent-hash = \"0\"\n";
    let ways: [(&[&str], &str, &str); 2] = [
        (
            &["uses: astral-sh/setup-uv@v7", "uv sync --locked", "uv run python -c 'import six'"],
            "uv.lock",
            uv,
        ),
        (
            &[
                "uses: snok/install-poetry@v1",
                "poetry install --no-root",
                "poetry run python -c 'import six'",
            ],
            "poetry.lock",
            poetry,
        ),
    ];
    for (steps, path, lockfile) in ways {
        let project = shop(steps).with(path, lockfile).edited(
            "pyproject.toml",
            "dependencies = []",
            "dependencies = [\"six\"]",
        );
        sandboxed().heal(&project).ends("verified").has("/changedFiles", json!([path]));
    }
}

#[test]
#[ignore = "needs bubblewrap, Python and PyPI"]
fn an_unpinned_tool_is_held_to_the_version_in_cis_log() {
    let script = "if [ -n \"$ON_FAKE_CI\" ]; then echo Successfully installed pyflakes-3.0.1; else pip install -q pyflakes; fi";
    let project = shop(&[
        script,
        "echo \"error: found by $(test -n \"$ON_FAKE_CI\" && echo 3.0.1 || pyflakes --version | cut -d' ' -f1)\"; false",
    ]);
    let world = sandboxed();
    world.github.open(&project, &project.clone().with("changed", ""));
    world
        .run(&["reproduce", PULL_REQUEST])
        .exits(0)
        .mentions("/jobs/0/here/excerpt", "found by 3.0.1");
}
