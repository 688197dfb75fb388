//! Which files are protected by their path alone.

mod conventions;
mod tables;

use ci_heal_types::RepoPath;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::Error;
use conventions::Conventions;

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
    /// It is a test's code.
    Test,
}

/// The built-in protected paths, with a repository's own.
#[derive(Clone, Debug)]
pub struct Rules {
    editable: GlobSet,
    protected: GlobSet,
    conventions: Conventions,
}

impl Rules {
    /// Adds a repository's globs. `editable` narrows what may change; it never opens a protected file.
    pub fn new(editable: &[String], protected: &[String]) -> Result<Self, Error> {
        Ok(Self {
            editable: policy_globs(editable)?,
            protected: policy_globs(protected)?,
            conventions: Conventions::new()?,
        })
    }

    /// Why `path` is protected, if it is. A test or a lockfile is named as such even where the
    /// policy protects it too.
    pub fn protection(&self, path: &RepoPath) -> Option<Protection> {
        let by_policy = || self.policy_forbids(path).then_some(Protection::Policy);
        self.conventions.protection(path).or_else(by_policy)
    }

    /// Whether a file lies among the source, and only an ambiguous name marks it as a test.
    pub(crate) fn may_be_source(&self, path: &RepoPath) -> bool {
        self.conventions.may_be_source(path)
    }

    pub(crate) fn policy_forbids(&self, path: &str) -> bool {
        self.protected.is_match(path) || !(self.editable.is_empty() || self.editable.is_match(path))
    }
}

fn policy_globs(patterns: &[String]) -> Result<GlobSet, Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(GlobBuilder::new(pattern).literal_separator(true).case_insensitive(true).build()?);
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
