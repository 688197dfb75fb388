//! Measures how many real commits the guard accepts: `history GIT_DIR...`.
//!
//! It takes each repository's newest commits that could be a repair, by a rule that does not use
//! the guard: they edit at most five source files, outside test and configuration paths, and no
//! changed line lies in an inline test or a doctest.

#![expect(clippy::print_stdout, reason = "the example reports to a person")]

use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};

use ci_heal_guard::{Author, Context, Rules, judge};
use ci_heal_types::{Blob, FileChange, Files, Patch, RepoPath};
use regex::Regex;

const COMMITS_EACH: usize = 40;
const MAX_FILES: usize = 5;
const SOURCE: &str = r"^:100644 100644 \S+ \S+ M\t(.*\.(?:rs|py|[cm]?[jt]sx?|go|java))$";
const NOT_SOURCE: &str = r"(?i)test|spec\b|fixture|snapshot|mock|bench|e2e|playground|\.conf(ig)?\.|(^|/)(\.|(scripts?|tools|ci|xtask|vendor|build)/|(setup\.py|noxfile\.py|build\.\w+|gulpfile\.js|gruntfile\.js)$)";

/// One commit's tree, read on demand.
struct Tree<'a> {
    repository: &'a str,
    commit: String,
    paths: Vec<RepoPath>,
}

impl Files for Tree<'_> {
    fn paths(&self) -> Box<dyn Iterator<Item = &RepoPath> + '_> {
        Box::new(self.paths.iter())
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.paths.iter().find(|known| ***known == *path)?;
        git(self.repository, &["show", &format!("{}:{path}", self.commit)]).map(String::into_bytes)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let (rules, source, not_source) =
        (Rules::new(&[], &[])?, Regex::new(SOURCE)?, Regex::new(NOT_SOURCE)?);
    let (mut all_accepted, mut all_judged, mut times) = (0, 0, Vec::<Duration>::new());
    for repository in std::env::args().skip(1) {
        let log = git(
            &repository,
            &["log", "--no-merges", "--no-renames", "--raw", "-1500", "--format=%x00%H"],
        );
        let log = log.ok_or_else(|| format!("{repository} is not a git directory"))?;
        let commits = log.split('\0').filter_map(|entry| {
            let mut lines = entry.lines().filter(|line| !line.is_empty());
            let commit = lines.next()?;
            let path = |line| {
                Some(source.captures(line)?.get(1)?.as_str())
                    .filter(|path| !not_source.is_match(path))
            };
            let paths: Vec<_> = lines.map(path).collect::<Option<_>>()?;
            (1..=MAX_FILES).contains(&paths.len()).then_some(())?;
            Some((commit, patch_of(&repository, commit, &paths)?))
        });
        let (mut accepted, mut judged) = (0, 0);
        for (commit, patch) in commits.take(COMMITS_EACH) {
            let parent = format!("{commit}^");
            let listing =
                git(&repository, &["ls-tree", "-r", "--name-only", &parent]).unwrap_or_default();
            let paths = listing.lines().filter_map(|path| path.parse().ok()).collect();
            let files = Tree { repository: &repository, commit: parent, paths };
            let context = Context {
                author: Author::Model,
                rules: &rules,
                files: &files,
                failed_tests: &[],
                authors_change: None,
            };
            let start = Instant::now();
            let violations = judge(&patch, &context).violations;
            times.push(start.elapsed());
            judged += 1;
            match violations.first() {
                Some(violation) => println!("  {commit:.10} {violation}"),
                None => accepted += 1,
            }
        }
        println!("{repository}: {accepted} of {judged}");
        (all_accepted, all_judged) = (all_accepted + accepted, all_judged + judged);
    }
    times.sort();
    let median = times.get(times.len() / 2).copied().unwrap_or_default();
    println!("accepted {all_accepted} of {all_judged}; median time to judge {median:.0?}");
    Ok(())
}

/// A commit's patch, unless it touches test code or a file of it is absent.
fn patch_of(repository: &str, commit: &str, paths: &[&str]) -> Option<Patch> {
    let change = |path: &&str| {
        let before = git(repository, &["show", &format!("{commit}^:{path}")])?;
        let after = git(repository, &["show", &format!("{commit}:{path}")])?;
        (test_lines(&before) == test_lines(&after)).then_some(())?;
        let (before, after) = (Some(Blob::regular(before)), Some(Blob::regular(after)));
        Some((path.parse().ok()?, FileChange { before, after }))
    };
    paths.iter().map(change).collect()
}

/// The lines from a test's marker to the end of its block, and those of doctests.
fn test_lines(text: &str) -> Vec<&str> {
    let (mut block_end, mut in_fence, mut in_prompt) = (None::<String>, false, false);
    let is_test = |line: &&str| {
        let trimmed = line.trim_start();
        if block_end.is_none()
            && ["#[cfg(test)]", "#[cfg(all(test", "#[test]", "if (import.meta.vitest"]
                .iter()
                .any(|mark| trimmed.starts_with(mark))
        {
            block_end = Some(format!("{}}}", &line[..line.len() - trimmed.len()]));
        }
        let in_block = block_end.is_some();
        block_end.take_if(|end| line == end);
        let is_fence =
            (trimmed.starts_with("///") || trimmed.starts_with("//!")) && trimmed.contains("```");
        in_fence ^= is_fence;
        in_prompt = trimmed.starts_with(">>>") || (in_prompt && !trimmed.is_empty());
        in_block || in_fence || is_fence || in_prompt
    };
    text.lines().filter(is_test).collect()
}

fn git(repository: &str, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new("git");
    let output = command
        .env("GIT_NO_LAZY_FETCH", "1")
        .arg("-C")
        .arg(repository)
        .args(arguments)
        .output()
        .ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
