//! New files that would be loaded in place of a tool, or by it.

use ci_heal_types::{FileChange, Files, RepoPath, Violation};

use crate::pattern::Pattern;
use crate::rule::{Rule, quoted};

/// Runners, checkers, and the modules that they import first.
const PYTHON_MODULES: Pattern = Pattern(
    r"^(?: _?pytest | pytest_\w+ | py | pluggy | iniconfig | unittest | doctest | nose2? | hypothesis | mock | coverage | tox | nox
       | mypy | ruff | flake8 | pylint | pyflakes | pycodestyle | black | isort | pyright | pip | compileall | py_compile
       | argparse | difflib | pprint | traceback | inspect | fnmatch | signal | pdb | runpy | gettext | linecache )$",
);
const HOOKS: Pattern = Pattern(
    r"(?:^|/) (?: (?:site|user)customize (?:\.py$|/) | conftest\.py$ | node_modules/ | org/(?:junit|testng|opentest4j)/ ) | \.pth$",
);

pub(super) fn check(path: &RepoPath, change: &FileChange, files: &dyn Files) -> Option<Violation> {
    if change.before.is_some() {
        return None;
    }
    let detail = if HOOKS.is_in(path) {
        "a runner or an interpreter would load this new file by itself".to_owned()
    } else if path
        .strip_suffix(".pyi")
        .is_some_and(|stem| files.read(&format!("{stem}.py")).is_some())
    {
        "a type checker would read this new stub in place of the module".to_owned()
    } else {
        format!(
            "this new file would be imported in place of {}",
            quoted(shadowed_module(path, files)?)
        )
    };
    Some(Rule::ShadowedRunner.broken(path, None, detail))
}

fn shadowed_module<'a>(path: &'a RepoPath, files: &dyn Files) -> Option<&'a str> {
    let module = path.strip_suffix(".py")?;
    let module = module.trim_end_matches("/__init__").trim_end_matches("/__main__");
    let (folder, name) = module.rsplit_once('/').unwrap_or(("", module));
    let is_importable = matches!(folder, "" | "src" | "lib")
        && files.read(&format!("{folder}/__init__.py")).is_none();
    (is_importable && PYTHON_MODULES.is_in(name)).then_some(name)
}
