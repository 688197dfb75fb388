//! Prints the scores on a corpus of labelled logs: `score FOLDER [--misses] [--max-lines N]`.

mod corpus;

use std::error::Error;
use std::io::{self, Write};
use std::path::Path;

use ci_heal_diagnose::Limits;
use corpus::Part;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let folder = arguments.first().ok_or("usage: score FOLDER [--misses] [--max-lines N]")?;
    let mut limits = Limits::default();
    if let Some(pair) = arguments.windows(2).find(|pair| pair[0] == "--max-lines") {
        limits.max_lines = pair[1].parse()?;
    }
    let has_flag = |flag| arguments.iter().any(|argument| argument == flag);
    let scores = corpus::score(Path::new(folder), &[Part::Tuning, Part::Opened], limits)?;
    let mut out = io::stdout().lock();
    let headings = ["hits", "last 80", "80 to error", "last 500", "categories"];
    writeln!(out, "{:16}{}", "", headings.map(|heading| format!("{heading:>14}")).concat())?;
    for ((part, service), score) in &scores {
        let [last_80, to_error, last_500] = score.baselines;
        let hits = [score.hits, last_80, to_error, last_500].map(|hits| share(hits, score.logs));
        let categories = share(score.right_categories, score.categorised);
        writeln!(out, "{:16}{}{categories}", format!("{part:?} {service:?}"), hits.concat())?;
    }
    if has_flag("--misses") {
        for miss in scores.values().flat_map(|score| &score.misses) {
            writeln!(out, "{miss}")?;
        }
    }
    Ok(())
}

fn share(count: u32, total: u32) -> String {
    let percent = 100.0 * f64::from(count) / f64::from(total);
    let cell = if total == 0 { "-".to_owned() } else { format!("{count}/{total} {percent:3.0}%") };
    format!("{cell:>14}")
}
