//! Picks the source to show: the failing tests, the places in the trace, what those call, and what reads like them.

use std::collections::{BTreeMap, HashMap, HashSet};

use ci_heal_guard::Protection;
use ci_heal_types::RepoPath;

use super::Situation;
use super::chunks::{self, Chunk, identifiers, words};
use crate::secrets;

/// Of a larger repository, the files nearest to the failure are read.
const MAX_FILES: usize = 3000;
const MAX_BYTES: usize = 16 << 20;
const MAX_TESTS: usize = 12;
const CODE: &[&str] = &[
    "rs", "py", "pyi", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "go",
    "java", "kt", "scala", "c", "h", "cc", "cpp", "hpp", "cs", "rb", "php", "swift", "ex", "sh",
    "lua", "zig", "dart",
];
const ASIDES: &[&str] = &[
    "node_modules",
    "vendor",
    "dist",
    "docs",
    "doc",
    "examples",
    "example",
    "benches",
    "bench",
    "benchmarks",
    "fuzz",
    "extras",
];

const IN_TRACE: f64 = 100.0;
const FAILING_TEST: f64 = 80.0;
/// The share of a chunk's score that goes to a definition that it names.
const CALLED: f64 = 0.5;
const HOPS: usize = 4;
const MOST_FOR_WORDS: f64 = 30.0;
const MOST_FOR_FILE: f64 = 12.0;

struct Piece<'a> {
    path: &'a RepoPath,
    chunk: Chunk,
    text: String,
    is_test: bool,
    /// How much its file has to do with the failure, from 0 to 1.
    affinity: f64,
    score: f64,
}

pub(super) fn most_relevant(situation: &Situation<'_>, bytes: usize) -> String {
    let mut pieces = read_pieces(situation);
    seed(situation, &mut pieces);
    let likeness = likeness(situation, &pieces);
    follow_calls(&mut pieces);
    raise_files(&mut pieces);
    for (piece, likeness) in pieces.iter_mut().zip(likeness) {
        let is_aside = piece.path.split('/').any(|folder| ASIDES.contains(&folder));
        let weight = if piece.is_test || is_aside || piece.chunk.is_comment { 0.1 } else { 1.0 };
        piece.score += weight
            * (0.1
                + MOST_FOR_WORDS * likeness * (0.5 + 0.5 * piece.affinity)
                + MOST_FOR_FILE * piece.affinity);
    }
    pieces.sort_by(|left, right| right.score.total_cmp(&left.score));
    let (mut chosen, mut bytes_left) = (BTreeMap::new(), bytes);
    for piece in &pieces {
        if let Some(left) = bytes_left.checked_sub(piece.text.len() + piece.path.len() + 32) {
            chosen.insert((piece.path, piece.chunk.lines.start), piece);
            bytes_left = left;
        }
    }
    let chosen: Vec<&Piece<'_>> = chosen.into_values().collect();
    let runs = chosen.chunk_by(|left, right| {
        left.path == right.path && left.chunk.lines.end == right.chunk.lines.start
    });
    let render = |run: &[&Piece<'_>]| {
        let text: String = run.iter().map(|piece| piece.text.as_str()).collect();
        format!(
            "==> {}, from line {} <==\n{}\n",
            run[0].path,
            run[0].chunk.lines.start + 1,
            text.trim_end()
        )
    };
    runs.map(render).collect()
}

/// A tool prints paths from its own folder, which need not be the repository's root.
fn is_meant(path: &str, printed: &str) -> bool {
    let printed = printed.trim_start_matches("./");
    let ends_with = |long: &str, short: &str| {
        long.strip_suffix(short).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
    };
    ends_with(path, printed)
        || (path.contains('/') && ends_with(printed, path.trim_start_matches("src/")))
}

fn read_pieces<'a>(situation: &Situation<'a>) -> Vec<Piece<'a>> {
    let diagnoses = || situation.failures.iter().map(|(_, diagnosis)| diagnosis);
    let located: Vec<&str> = diagnoses()
        .flat_map(|diagnosis| &diagnosis.locations)
        .map(|location| location.path.as_str())
        .collect();
    let named: HashSet<String> = diagnoses()
        .flat_map(|diagnosis| diagnosis.failed_tests.iter().take(MAX_TESTS))
        .flat_map(|test| words(test))
        .collect();
    let stem_words = |path: &str| -> Vec<String> {
        let mut parts = path.rsplit('/').map(|part| part.split('.').next().unwrap_or(part));
        let stem =
            parts.find(|part| !matches!(*part, "mod" | "index" | "__init__")).unwrap_or_default();
        words(stem).filter(|word| !matches!(word.as_str(), "test" | "spec")).collect()
    };
    let near: HashSet<String> =
        located.iter().flat_map(|path| stem_words(path)).chain(named).collect();
    let is_located = |path: &str| located.iter().any(|printed| is_meant(path, printed));
    let affinity = |path: &RepoPath| {
        let own = stem_words(path);
        let shared =
            own.iter().filter(|word| near.contains(*word)).count() as f64 / own.len().max(1) as f64;
        let is_changed = situation.change.is_some_and(|change| change.get(path).is_some());
        let shares_folder = located.iter().any(|printed| {
            printed.contains('/') && printed.split('/').take(2).eq(path.split('/').take(2))
        });
        if is_located(path) || is_changed {
            1.0
        } else {
            0.8 * shared + 0.1 * f64::from(shares_folder)
        }
    };
    let is_wanted = |path: &&RepoPath| CODE.contains(&path.extension()) || is_located(path);
    let mut paths: Vec<(&RepoPath, f64)> =
        situation.files.paths().filter(is_wanted).map(|path| (path, affinity(path))).collect();
    paths.sort_by(|left, right| right.1.total_cmp(&left.1));
    let (mut pieces, mut bytes) = (Vec::new(), 0);
    for (path, affinity) in paths.into_iter().take(MAX_FILES) {
        let Some(text) =
            (bytes < MAX_BYTES).then(|| secrets::read(situation.files, path)).flatten()
        else {
            continue;
        };
        bytes += text.len();
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        let is_test = matches!(
            situation.rules.protection(path),
            Some(Protection::Test | Protection::Expectation)
        );
        for chunk in chunks::split(&lines) {
            let text = lines[chunk.lines.clone()].concat();
            pieces.push(Piece {
                path,
                chunk,
                is_test: is_test || text.contains("#[test]"),
                text,
                affinity,
                score: 0.0,
            });
        }
    }
    pieces
}

/// Scores the places that the failure names outright.
fn seed(situation: &Situation<'_>, pieces: &mut [Piece<'_>]) {
    for (_, diagnosis) in situation.failures {
        for (rank, location) in diagnosis.locations.iter().enumerate() {
            let line = location.line.map(|line| line.saturating_sub(1) as usize);
            let score =
                if line.is_some() { IN_TRACE } else { MOST_FOR_FILE } / (1.0 + rank as f64 / 10.0);
            let is_there = |piece: &&mut Piece<'_>| {
                is_meant(piece.path, &location.path)
                    && line.is_none_or(|line| piece.chunk.lines.contains(&line))
            };
            pieces
                .iter_mut()
                .filter(is_there)
                .for_each(|piece| piece.score = piece.score.max(score));
        }
        for test in diagnosis.failed_tests.iter().take(MAX_TESTS) {
            let without_parameters = test.split(['[', '(']).next().unwrap_or(test);
            let (function, titles) = (
                without_parameters.split('/').flat_map(identifiers).last(),
                test.split(['>', '›']).map(str::trim),
            );
            let quoted: Vec<String> = titles
                .flat_map(|title| ['"', '\'', '`'].map(|mark| format!("({mark}{title}{mark}")))
                .collect();
            let is_it = |piece: &&mut Piece<'_>| {
                let names_it = |name: &str| {
                    Some(name) == function
                        || (name.starts_with("Test") && identifiers(test).any(|part| part == name))
                };
                piece.is_test
                    && (piece.chunk.name.as_deref().is_some_and(names_it)
                        || quoted.iter().any(|title| piece.text.contains(title)))
            };
            let mut found: Vec<_> = pieces.iter_mut().filter(is_it).collect();
            found.truncate(4);
            found.into_iter().for_each(|piece| piece.score = piece.score.max(FAILING_TEST));
        }
    }
}

/// Passes score on from each chunk to the definitions that it names. A name with many definitions says little of each.
fn follow_calls(pieces: &mut [Piece<'_>]) {
    let mut definitions: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, piece) in pieces.iter().enumerate().filter(|(_, piece)| !piece.chunk.is_comment) {
        piece
            .chunk
            .name
            .iter()
            .for_each(|name| definitions.entry(name.clone()).or_default().push(index));
    }
    let mut frontier: Vec<usize> =
        (0..pieces.len()).filter(|index| pieces[*index].score > 0.0).collect();
    for _ in 0..HOPS {
        let mut offers: BTreeMap<usize, f64> = BTreeMap::new();
        for caller in frontier.iter().map(|index| &pieces[*index]) {
            let called = identifiers(&caller.text)
                .collect::<HashSet<_>>()
                .into_iter()
                .filter_map(|name| definitions.get(name));
            for (index, rivals) in
                called.flat_map(|all| all.iter().map(|index| (*index, all.len() as f64)))
            {
                let callee = &pieces[index];
                let share = if callee.path == caller.path || callee.affinity > 0.5 {
                    rivals.powf(0.25)
                } else {
                    rivals.powf(0.6)
                };
                if !callee.is_test || callee.path == caller.path {
                    let offer = offers.entry(index).or_default();
                    *offer = offer.max(caller.score * CALLED / share);
                }
            }
        }
        offers.retain(|index, offer| *offer > pieces[*index].score && *offer > 1.0);
        offers.iter().for_each(|(index, offer)| pieces[*index].score = *offer);
        frontier = offers.into_keys().collect();
    }
}

/// A bug often lies beside the code that a test calls, or in a file whose name the test uses.
fn raise_files(pieces: &mut [Piece<'_>]) {
    let is_failing_test = |piece: &&Piece<'_>| piece.is_test && piece.score >= FAILING_TEST / 2.0;
    let used: HashSet<String> =
        pieces.iter().filter(is_failing_test).flat_map(|piece| words(&piece.text)).collect();
    for file in pieces.chunk_by_mut(|left, right| left.path == right.path) {
        let best =
            file.iter().filter(|piece| !piece.is_test).map(|piece| piece.score).fold(0.0, f64::max);
        let stem = file[0].path.file_name().split('.').next().unwrap_or_default();
        let is_named = words(stem).next().is_some() && words(stem).all(|word| used.contains(&word));
        // The same evidence says less of each chunk of a long file.
        let share = (60.0 / file.len() as f64).min(1.0);
        let affinity = (best / MOST_FOR_WORDS).clamp(if is_named { 0.7 } else { 0.0 }, 0.7) * share;
        file.iter_mut().for_each(|piece| piece.affinity = piece.affinity.max(affinity));
    }
}

/// How much each chunk reads like the failing tests and their errors, from 0 to 1. Rare words count most.
fn likeness(situation: &Situation<'_>, pieces: &[Piece<'_>]) -> Vec<f64> {
    let mut query: HashMap<String, f64> = HashMap::new();
    let mut ask = |text: &str, weight: f64| {
        for word in words(text) {
            let known = query.entry(word).or_default();
            *known = known.max(weight);
        }
    };
    for (_, diagnosis) in situation.failures {
        diagnosis.excerpt.iter().for_each(|line| ask(&line.text, 0.3));
        diagnosis.failed_tests.iter().take(MAX_TESTS).for_each(|test| ask(test, 2.0));
    }
    pieces
        .iter()
        .filter(|piece| piece.is_test && piece.score > MOST_FOR_FILE)
        .for_each(|piece| ask(&piece.text, 1.0));
    let shared: Vec<HashSet<String>> = pieces
        .iter()
        .map(|piece| words(&piece.text).filter(|word| query.contains_key(word)).collect())
        .collect();
    let mut frequency: HashMap<&str, f64> = HashMap::new();
    shared.iter().flatten().for_each(|word| *frequency.entry(word).or_default() += 1.0);
    let score = |(piece, shared): (&Piece<'_>, &HashSet<String>)| {
        let mut weights: Vec<f64> = shared
            .iter()
            .map(|word| query[word] * (pieces.len() as f64 / frequency[word.as_str()]).ln())
            .collect();
        // A fixed order of addition keeps the request the same from run to run, which the provider's cache needs.
        weights.sort_by(f64::total_cmp);
        weights.iter().sum::<f64>() / (1.0 + piece.text.len() as f64 / 2000.0).sqrt()
    };
    let scores: Vec<f64> = pieces.iter().zip(&shared).map(score).collect();
    let best = pieces
        .iter()
        .zip(&scores)
        .filter(|(piece, _)| !piece.is_test)
        .map(|(_, score)| *score)
        .fold(f64::MIN_POSITIVE, f64::max);
    scores.into_iter().map(|score| (score / best).min(1.0)).collect()
}
