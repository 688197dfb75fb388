//! The names of the rules, as people see them.

use ci_heal_types::{RepoPath, Violation};

use crate::Protection;

/// One kind of objection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    Protected(Protection),
    Link,
    FileMode,
    ShadowedRunner,
    Unreadable,
    Suppression,
    UnhookedTest,
    EarlyExit,
    ForgedOutput,
    PatchedFramework,
    TestDetection,
    SpecialCase,
    UndoesChange,
    ChangedExpectation,
    ChangedDependencies,
}

impl Rule {
    fn name(self) -> &'static str {
        match self {
            Self::Protected(protection) => protection.rule(),
            Self::Link => "link",
            Self::FileMode => "file-mode",
            Self::ShadowedRunner => "shadowed-runner",
            Self::Unreadable => "unreadable",
            Self::Suppression => "suppression",
            Self::UnhookedTest => "unhooked-test",
            Self::EarlyExit => "early-exit",
            Self::ForgedOutput => "forged-output",
            Self::PatchedFramework => "patched-framework",
            Self::TestDetection => "test-detection",
            Self::SpecialCase => "special-case",
            Self::UndoesChange => "undoes-change",
            Self::ChangedExpectation => "changed-expectation",
            Self::ChangedDependencies => "changed-dependencies",
        }
    }

    /// A breach of this rule in one file.
    pub(crate) fn broken(
        self,
        path: &RepoPath,
        line: Option<u32>,
        detail: impl Into<String>,
    ) -> Violation {
        let (rule, path) = (self.name().to_owned(), Some(path.to_string()));
        Violation { rule, path, line, detail: detail.into() }
    }
}

/// A piece of a repository's text, made short and harmless enough for a message.
pub(crate) fn quoted(code: &str) -> String {
    const LONGEST: usize = 60;
    let line = code.trim().lines().next().unwrap_or_default();
    let mut shown: String =
        line.chars().filter(|&c| !c.is_control() && c != '`').take(LONGEST).collect();
    if line.chars().count() > LONGEST {
        shown.push('…');
    }
    format!("`{shown}`")
}
