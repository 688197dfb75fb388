//! Scores the diagnosis, and three baselines, on a folder of labelled logs.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use ci_heal_diagnose::{Limits, clean_line, diagnose};
use ci_heal_types::Category;
use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use sha2::{Digest, Sha256};

/// A line of `manifest.jsonl`.
#[derive(Deserialize)]
struct Label {
    id: String,
    set: String,
    file: String,
    project: String,
    category: Option<Category>,
    must_contain: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    Tuning,
    /// Held out at first; later its misses were read.
    Opened,
}

impl Part {
    /// Logs of one project resemble each other, so a project is never in two parts.
    fn of(project: &str) -> Self {
        if Sha256::digest(project)[0].is_multiple_of(3) { Self::Opened } else { Self::Tuning }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Service {
    Actions,
    Travis,
}

/// Counts of logs. A hit has every labelled string in some line.
#[derive(Debug, Default)]
pub(crate) struct Score {
    pub(crate) logs: u32,
    pub(crate) hits: u32,
    /// Hits of the last 80 lines, the 80 up to the first `##[error]`, and the last 500.
    pub(crate) baselines: [u32; 3],
    pub(crate) categorised: u32,
    pub(crate) right_categories: u32,
    pub(crate) misses: Vec<String>,
}

pub(crate) fn score(
    folder: &Path,
    parts: &[Part],
    limits: Limits,
) -> Result<BTreeMap<(Part, Service), Score>, Box<dyn Error>> {
    let mut scores = BTreeMap::<_, Score>::new();
    for line in fs::read_to_string(folder.join("manifest.jsonl"))?.lines() {
        let label: Label = serde_json::from_str(line)?;
        let part = Part::of(&label.project);
        if label.must_contain.is_empty() || !parts.contains(&part) {
            continue;
        }
        let mut log = Vec::new();
        MultiGzDecoder::new(File::open(folder.join(&label.file))?).read_to_end(&mut log)?;
        let service = if label.set == "logchunks" { Service::Travis } else { Service::Actions };
        scores.entry((part, service)).or_default().add(&label, &log, limits)?;
    }
    Ok(scores)
}

impl Score {
    fn add(&mut self, label: &Label, log: &[u8], limits: Limits) -> Result<(), Box<dyn Error>> {
        let missing = |lines: &[String]| -> Vec<&String> {
            let is_absent = |wanted: &&String| !lines.iter().any(|line| line.contains(*wanted));
            label.must_contain.iter().filter(is_absent).collect()
        };
        let lines: Vec<String> =
            log.split_inclusive(|&byte| byte == b'\n').map(clean_line).collect();
        let first_error = lines.iter().position(|line| line.starts_with("##[error]"));
        let to_error = first_error.map_or(lines.len(), |index| index + 1);
        let windows = [(lines.len(), 80), (to_error, 80), (lines.len(), 500)];
        for (hits, (end, length)) in self.baselines.iter_mut().zip(windows) {
            *hits += u32::from(missing(&lines[end.saturating_sub(length)..end]).is_empty());
        }

        let diagnosis = diagnose(log, limits)?;
        let excerpt: Vec<String> = diagnosis.excerpt.into_iter().map(|line| line.text).collect();
        self.logs += 1;
        match missing(&excerpt).as_slice() {
            [] => self.hits += 1,
            absent => self.misses.push(format!("{}: lacks {absent:?}", label.id)),
        }
        self.categorised += u32::from(label.category.is_some());
        match label.category {
            Some(wanted) if wanted == diagnosis.category => self.right_categories += 1,
            Some(wanted) => {
                self.misses.push(format!("{}: {}, not {wanted}", label.id, diagnosis.category))
            }
            None => {}
        }
        Ok(())
    }
}
