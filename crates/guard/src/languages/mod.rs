//! What the rules need to know of each language. A language is a file here and a row in [`of`].

mod common;
mod doctests;
mod go;
mod java;
mod javascript;
mod other;
mod python;
pub(crate) mod rust;

use std::ops::Range;

use ci_heal_types::RepoPath;

use crate::pattern::Pattern;
use crate::rule::Rule;
use crate::syntax::Source;

pub(crate) use common::SIGNS as COMMON_SIGNS;
pub(crate) use doctests::in_prose as doctests_in_prose;

pub(crate) struct Language {
    /// Languages of one family test each other.
    pub(crate) family: &'static str,
    pub(crate) grammar: Option<fn() -> &'static tree_sitter::Language>,
    pub(crate) line_comments: &'static [&'static str],
    /// A lone `'` need not open a string.
    pub(crate) has_lifetimes: bool,
    /// `a["b"]` means `a.b`.
    pub(crate) indexes_properties: bool,
    /// The kinds of node that define a function.
    pub(crate) functions: &'static [&'static str],
    /// The kinds of node that import something.
    pub(crate) import_statements: &'static [&'static str],
    /// Each imported name, with the path that it stands for.
    pub(crate) imports: fn(&Source) -> Vec<(String, String)>,
    pub(crate) inline_tests: fn(&Source) -> Vec<InlineTest>,
    /// Matches the start of a call that ends the process, up to its status.
    pub(crate) exits: Pattern,
    pub(crate) signs: &'static [Sign],
}

/// Code that a repair has no honest reason to add, as a pattern over its plain spelling.
pub(crate) struct Sign {
    pub(crate) rule: Rule,
    /// What such code does, to follow the code in a sentence.
    pub(crate) effect: &'static str,
    pub(crate) pattern: Pattern,
}

const fn sign(rule: Rule, effect: &'static str, pattern: &'static str) -> Sign {
    Sign { rule, effect, pattern: Pattern(pattern) }
}

/// Test code in a file that is not a test.
#[derive(Clone)]
pub(crate) struct InlineTest {
    pub(crate) bytes: Range<usize>,
    /// The code as written, or a doctest's without the comment around it.
    pub(crate) code: String,
    /// All that decides what it does and whether it runs.
    pub(crate) meaning: String,
    pub(crate) is_doctest: bool,
}

impl InlineTest {
    /// The test in some bytes, whose meaning includes the heads of all that encloses it.
    fn at(source: &Source, bytes: Range<usize>) -> Self {
        let tokens = source.tokens();
        let mut meaning = source.surroundings(bytes.start);
        for index in tokens.within(bytes.clone()) {
            let indentation = source.lead(tokens.bytes(index).start);
            let is_indented =
                source.language.family == python::PYTHON.family && tokens.starts_line(index);
            meaning.extend([if is_indented { indentation } else { "" }, tokens.text(index), " "]);
        }
        Self { code: source.slice(bytes.clone()).to_owned(), bytes, meaning, is_doctest: false }
    }
}

/// The language of a file, by its extension or else by the interpreter on its first line.
pub(crate) fn of(path: &RepoPath, text: &str) -> &'static Language {
    let interpreter = text.strip_prefix("#!").and_then(|rest| rest.lines().next());
    match (path.extension().to_ascii_lowercase().as_str(), interpreter) {
        ("rs", _) => &rust::RUST,
        ("py" | "pyi" | "pyw", _) => &python::PYTHON,
        ("js" | "jsx" | "mjs" | "cjs", _) => &javascript::JAVASCRIPT,
        ("ts" | "mts" | "cts", _) => &javascript::TYPESCRIPT,
        ("tsx", _) => &javascript::TSX,
        ("go", _) => &go::GO,
        ("java", _) => &java::JAVA,
        (extension, _) if other::BRACED_EXTENSIONS.contains(&extension) => &other::BRACED,
        (extension, _) if other::SCRIPT_EXTENSIONS.contains(&extension) => &other::SCRIPT,
        (_, Some(interpreter)) if interpreter.contains("python") => &python::PYTHON,
        (_, Some(interpreter)) if interpreter.contains("node") => &javascript::JAVASCRIPT,
        (_, Some(_)) => &other::SCRIPT,
        (_, None) => &other::DATA,
    }
}

impl Language {
    pub(crate) fn is_code(&self) -> bool {
        self.family != other::DATA.family
    }
}

pub(crate) fn is_code(path: &RepoPath) -> bool {
    of(path, "").is_code()
}

pub(crate) fn is_prose(path: &RepoPath) -> bool {
    matches!(path.extension(), "md" | "mdx" | "markdown" | "rst" | "adoc" | "txt")
}

/// One word for an imported module: `node:assert/strict` is `assert`, and `node:test` is `node_test`.
pub(crate) fn module_name(specifier: &str) -> String {
    let name =
        if specifier == "node:test" { specifier } else { specifier.trim_start_matches("node:") };
    name.trim_end_matches("/strict").replace(|c: char| !c.is_alphanumeric() && c != '.', "_")
}

/// Defines the function that gives a grammar.
macro_rules! grammar {
    ($language:expr) => {
        Some(|| {
            static GRAMMAR: std::sync::LazyLock<tree_sitter::Language> =
                std::sync::LazyLock::new(|| $language.into());
            &GRAMMAR
        })
    };
}
use grammar;
