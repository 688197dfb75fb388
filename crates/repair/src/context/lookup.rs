//! A model's `read` and `search`, bounded.

use ci_heal_types::{Files, RepoPath};

use crate::Answer;
use crate::prompt::{clipped, section};
use crate::secrets;

const MAX_REQUESTS: usize = 6;
const MAX_BYTES: usize = 48_000;
const MAX_MATCHES: usize = 40;
const MAX_LINE: usize = 240;

/// What an answer asked to see.
pub(crate) fn look_up(answer: &Answer, files: &dyn Files) -> String {
    let reads = &answer.read[..answer.read.len().min(MAX_REQUESTS)];
    let shown = reads.iter().map(|request| {
        section(
            "A file that you asked to read",
            &clipped(&read(request, files), MAX_BYTES / reads.len()),
        )
    });
    let found = answer
        .search
        .iter()
        .take(MAX_REQUESTS)
        .map(|text| section("A search that you asked for", &search(text, files)));
    shown.chain(found).collect()
}

fn read(request: &str, files: &dyn Files) -> String {
    let numbered = request
        .rsplit_once(':')
        .and_then(|(path, line)| Some((path, line.split('-').next()?.parse::<usize>().ok()?)));
    let (path, first) = numbered.unwrap_or((request, 1));
    match path
        .trim_start_matches("./")
        .parse::<RepoPath>()
        .ok()
        .and_then(|path| secrets::read(files, &path))
    {
        Some(text) => format!(
            "==> {path}, from line {first} <==\n{}",
            text.split_inclusive('\n').skip(first.saturating_sub(1)).collect::<String>()
        ),
        None => format!(
            "{} is not a text file of the repository that can be shown.",
            clipped(path, MAX_LINE)
        ),
    }
}

fn search(wanted: &str, files: &dyn Files) -> String {
    let in_file = |path: &RepoPath| {
        let text = secrets::read(files, path).unwrap_or_default();
        let matches = text.lines().enumerate().filter(|(_, line)| line.contains(wanted));
        let lines = matches.map(|(index, line)| {
            format!("{path}:{}: {}\n", index + 1, &line[..line.floor_char_boundary(MAX_LINE)])
        });
        path.contains(wanted)
            .then(|| format!("{path}\n"))
            .into_iter()
            .chain(lines)
            .take(MAX_MATCHES / 4)
            .collect::<Vec<_>>()
    };
    format!(
        "Matches for {}:\n{}",
        clipped(wanted, MAX_LINE),
        files.paths().flat_map(in_file).take(MAX_MATCHES).collect::<String>()
    )
}
