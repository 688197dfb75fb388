//! Collects what a log says about its environment, so that a job can be repeated with the same tools.

use ci_heal_types::LogFacts;

use crate::clean::{as_printed, clean_line};
use crate::lines::LineSplitter;

const MAX_PACKAGES: usize = 2000;
const MAX_WORD_BYTES: usize = 100;

/// Reads a log in chunks for its [`LogFacts`].
#[derive(Debug, Default)]
pub struct FactsReader {
    splitter: LineSplitter,
    facts: LogFacts,
}

impl FactsReader {
    /// Starts on a job's log.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads more of the log. A chunk may end anywhere.
    pub fn push(&mut self, chunk: &[u8]) {
        self.splitter.push(chunk, |line| {
            let line = clean_line(line);
            note(&mut self.facts, as_printed(&line).trim_start());
        });
    }

    /// Ends the log.
    pub fn finish(mut self) -> LogFacts {
        self.push(b"\n");
        self.facts
    }
}

fn note(facts: &mut LogFacts, line: &str) {
    for (name, version) in python_packages(line) {
        if is_word(name) && is_version(version) && facts.python_packages.len() < MAX_PACKAGES {
            let name = name.to_ascii_lowercase().replace(['_', '.'], "-");
            facts.python_packages.insert(name, version.to_owned());
        }
    }
    if let Some((tool, version)) = toolchain(line).filter(|(_, version)| is_version(version)) {
        facts.toolchains.insert(tool.to_owned(), version.to_owned());
    }
    if facts.merge.is_none() {
        facts.merge = merge(line);
    }
}

fn python_packages(line: &str) -> Vec<(&str, &str)> {
    if let Some(list) = line.strip_prefix("Successfully installed ") {
        return list.split(' ').filter_map(|package| package.rsplit_once('-')).collect();
    }
    if let Some(package) = line.strip_prefix("+ ").or(line.strip_prefix("~ ")) {
        return package.split(' ').take(1).filter_map(|pin| pin.split_once("==")).collect();
    }
    if let Some(rest) = line.strip_prefix("installed package ") {
        return rest.split(',').take(1).filter_map(|package| package.split_once(' ')).collect();
    }
    if let Some(poetry) = poetry_package(line) {
        return vec![poetry];
    }
    // tox lists an environment as `py311: a==1,b==2`, or before version 4 as `py311 installed: …`.
    let list = line.split_once(": ").filter(|(name, list)| {
        is_word(name.trim_end_matches(" installed")) && list.contains(',') && list.contains("==")
    });
    let pins = list.into_iter().flat_map(|(_, list)| list.split(','));
    pins.filter_map(|pin| pin.split_once("==")).collect()
}

/// `- Installing a (1.0)`, or `- Updating a (1.0 -> 1.1)`.
fn poetry_package(line: &str) -> Option<(&str, &str)> {
    let (verb, rest) = line.strip_prefix(['-', '•'])?.trim_start().split_once(' ')?;
    let (name, versions) = rest.split_once(" (")?;
    let version = versions.split(')').next()?.rsplit(' ').next()?;
    matches!(verb, "Installing" | "Updating" | "Downgrading").then_some((name, version))
}

fn toolchain(line: &str) -> Option<(&'static str, &str)> {
    let after = |prefix: &str| line.strip_prefix(prefix)?.split([' ', ')']).next();
    let rustup = || {
        let (name, rest) = line.split_once(" - rustc ")?;
        let is_toolchain = ["-unknown-", "-apple-", "-pc-"].iter().any(|part| name.contains(part));
        rest.split(' ').next().filter(|_| is_toolchain)
    };
    let tagged = |tool, version: Option<_>| version.map(|version| (tool, version));
    tagged("python", after("Successfully set up CPython (").or_else(|| after("Using CPython ")))
        .or_else(|| tagged("node", after("node: v")))
        .or_else(|| tagged("go", after("go version go")))
        .or_else(|| tagged("rust", after("rustc ").or_else(rustup)))
}

/// `HEAD is now at 1a2b3c4 Merge HEAD into BASE`.
fn merge(line: &str) -> Option<(String, String)> {
    let (_, commits) = line.strip_prefix("HEAD is now at ")?.split_once(" Merge ")?;
    let (head, base) = commits.split_once(" into ")?;
    let is_commit =
        |id: &str| matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_commit(head) && is_commit(base)).then(|| (head.to_owned(), base.to_owned()))
}

/// Values may reach a command line, so they are held to what a name or version can contain.
fn is_word(word: &str) -> bool {
    word.len() <= MAX_WORD_BYTES
        && word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._+!-".contains(&byte))
}

fn is_version(word: &str) -> bool {
    is_word(word) && word.starts_with(|c: char| c.is_ascii_digit())
}
