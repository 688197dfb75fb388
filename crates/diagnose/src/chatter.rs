//! Recognises lines that hold words of failure, or stand beside one, and yet explain nothing.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use crate::alarm::Alarm;
use crate::evidence::Evidence;
use crate::finding::indentation;
use crate::report::without_level;

const FRAME_STARTS: &[&str] = &["at ", "File \"", "from /", "# /", "#"];
const LIBRARIES: &[&str] = &[
    "node_modules",
    "node:",
    "-packages",
    "/lib/python",
    "/gems/",
    "/lib/ruby/",
    "/vendor/",
    "/rustc/",
    "(internal/",
    "at java.",
    "at jdk.",
    "at sun.",
    "at scala.",
    "at sbt.",
    "at clojure.",
    "at System.",
    "at org.junit",
    "at org.scalatest",
    "at org.gradle",
    "at org.apache.maven",
    "at org.springframework",
];
/// What wrappers print after every failure alike.
const ADVICE: &[&str] = &[
    "a problem with npm",
    "most likely a problem with",
    "not with npm itself",
    "Make sure you have the latest",
    "Tell the author",
    "You can get ",
    "npm bugs ",
    "npm owner ls",
    "Or if that isn't available",
    "There is likely additional logging",
    "Please include the following file",
    "A complete log of this run",
    "-debug.log",
    "ERR! argv",
    "ERR! node ",
    "ERR! npm ",
    "ERR! Linux",
    "ERR! Darwin",
    "ERR! errno",
    "Re-run Maven",
    "To see the full stack trace",
    "For more information about",
    "[Help 1] http",
    "> Run with --",
    "Get more help at",
    "Leaving directory",
    "Entering directory",
];
static ADVICE_SEARCHER: LazyLock<Option<AhoCorasick>> =
    LazyLock::new(|| AhoCorasick::new(ADVICE).ok());
/// A longer line says more than advice.
const ADVICE_BYTES: usize = 160;

pub(crate) fn is_chatter(evidence: &Evidence, index: usize) -> bool {
    let text = evidence.texts[index];
    evidence.alarms[index] == Alarm::Routine
        || is_library_frame(without_level(text).trim_start())
        || (text.len() < ADVICE_BYTES && ADVICE_SEARCHER.iter().any(|advice| advice.is_match(text)))
        || is_title_of_passing_tests(evidence, index)
}

/// Whether a line is the last frame of a trace, which shows where its report ends.
pub(crate) fn ends_trace(texts: &[&str], index: usize) -> bool {
    let depth = indentation(texts[index]);
    is_library_frame(texts[index].trim_start())
        && texts.get(index + 1).is_none_or(|next| next.is_empty() || indentation(next) < depth)
}

fn is_library_frame(text: &str) -> bool {
    let is_ruby_frame = text.ends_with('\'') && text.contains(":in ") && !text.contains("': ");
    (is_ruby_frame || FRAME_STARTS.iter().any(|start| text.starts_with(start)))
        && LIBRARIES.iter().any(|part| text.contains(part))
}

/// As in `when the input is invalid`, above an indented `✓ rejects it`.
fn is_title_of_passing_tests(evidence: &Evidence, index: usize) -> bool {
    let depth = indentation(evidence.texts[index]);
    depth > 0
        && evidence.finding_at(index).is_none()
        && evidence.alarms.get(index + 1) == Some(&Alarm::Routine)
        && indentation(evidence.texts[index + 1]) > depth
}
