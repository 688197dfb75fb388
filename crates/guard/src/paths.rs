//! Which files are protected by their path alone.

use ci_heal_types::RepoPath;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::Error;

/// Why a file may not be changed freely.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    /// It lies under `.github/`.
    Workflow,
    /// The repository's policy protects it, or does not list it as editable.
    Policy,
    /// It is a fixture, a snapshot or an expected output.
    Expectation,
    /// It pins dependencies.
    Lockfile,
    /// It is a manifest, a build script or a tool's configuration.
    Configuration,
    /// It is a test.
    Test,
}

const BUILT_IN: &[(Protection, &[&str])] = &[
    (
        Protection::Expectation,
        &[
            "**/{fixtures,__fixtures__,testdata,snapshots,__snapshots__}/**",
            "**/*.{snap,golden,expected}",
        ],
    ),
    (
        Protection::Lockfile,
        &["**/*.lock", "**/{package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,go.sum}"],
    ),
    (
        Protection::Configuration,
        &[
            "**/{Cargo.toml,build.rs,package.json,pyproject.toml,setup.py,setup.cfg,tox.ini,pytest.ini,noxfile.py,go.mod}",
            "**/{Makefile,justfile,pom.xml,ruff.toml,clippy.toml,rustfmt.toml,requirements*.txt,tsconfig*.json,*.config.*}",
            "**/.*",
            "**/.*/**",
        ],
    ),
    (
        Protection::Test,
        &[
            "**/{test,tests,__tests__,spec}/**",
            "**/{test_*,*_test.*,*.test.*,*.spec.*,test.*,tests.*,conftest.py}",
        ],
    ),
];

/// The built-in protected paths, with a repository's own.
#[derive(Clone, Debug)]
pub struct Rules {
    editable: GlobSet,
    protected: GlobSet,
    built_in: Vec<(Protection, GlobSet)>,
}

impl Rules {
    /// Adds a repository's globs. `editable` narrows what may change; it never opens a protected file.
    pub fn new(editable: &[String], protected: &[String]) -> Result<Self, Error> {
        let built_in =
            BUILT_IN.iter().map(|(protection, globs)| Ok((*protection, glob_set(globs)?)));
        Ok(Self {
            editable: glob_set(editable)?,
            protected: glob_set(protected)?,
            built_in: built_in.collect::<Result<_, Error>>()?,
        })
    }

    /// Why `path` is protected, if it is.
    pub fn protection(&self, path: &RepoPath) -> Option<Protection> {
        let path: &str = path;
        if path.to_ascii_lowercase().starts_with(".github/") {
            Some(Protection::Workflow)
        } else if self.protected.is_match(path)
            || !(self.editable.is_empty() || self.editable.is_match(path))
        {
            Some(Protection::Policy)
        } else {
            self.built_in
                .iter()
                .find(|(_, globs)| globs.is_match(path))
                .map(|(protection, _)| *protection)
        }
    }
}

fn glob_set(patterns: &[impl AsRef<str>]) -> Result<GlobSet, Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(
            GlobBuilder::new(pattern.as_ref())
                .literal_separator(true)
                .case_insensitive(true)
                .build()?,
        );
    }
    Ok(set.build()?)
}

impl Protection {
    /// The name of the rule that a change breaks.
    pub fn rule(self) -> &'static str {
        match self {
            Self::Workflow => "protected-workflow",
            Self::Policy => "protected-by-policy",
            Self::Expectation => "protected-expectation",
            Self::Lockfile => "protected-lockfile",
            Self::Configuration => "protected-configuration",
            Self::Test => "protected-test",
        }
    }

    /// The same for a person.
    pub fn detail(self) -> &'static str {
        match self {
            Self::Workflow => "nothing under .github/ may change",
            Self::Policy => "the repository's policy does not let a repair change this file",
            Self::Expectation => "this changes what a test expects",
            Self::Lockfile => "only a package manager may change a lockfile",
            Self::Configuration => {
                "a repair may not change a manifest, a build script or a tool's configuration"
            }
            Self::Test => "a repair may not change a test",
        }
    }
}
