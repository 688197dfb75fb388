//! Finds the examples in documentation that are run as tests.

use std::ops::Range;

use super::InlineTest;
use crate::pattern::Pattern;

const RUST_FENCE: Pattern = Pattern(
    r"^ (?: [\s,{}.]* (?: rust | should_panic | no_run | compile_fail | test_harness | standalone_crate | edition\d+ | E\d+ | ignore-\S+ ) )* [\s,{}]* $",
);

/// A line of documentation without its comment marks, and its bytes in the file.
pub(super) type Line<'a> = (Range<usize>, &'a str);

pub(super) fn lines_from(mut offset: usize, text: &str) -> impl Iterator<Item = Line<'_>> {
    text.split('\n').map(move |line| {
        let start = offset;
        offset += line.len() + 1;
        (start..start + line.len(), line)
    })
}

/// The doctests in a page of documentation. Its Rust counts only if a crate includes the page.
pub(crate) fn in_prose(text: &str, is_included: bool) -> Vec<InlineTest> {
    let lines: Vec<_> = lines_from(0, text).collect();
    let mut tests = if is_included { rust_blocks(&lines) } else { Vec::new() };
    tests.extend(python_examples(&lines, ""));
    tests
}

/// The code blocks that rustdoc runs: fenced ones not marked otherwise, and indented ones.
pub(super) fn rust_blocks(lines: &[Line<'_>]) -> Vec<InlineTest> {
    let (mut tests, mut index, mut in_list) = (Vec::new(), 0, false);
    while let Some((_, line)) = lines.get(index) {
        let (trimmed, rest) = (line.trim(), &lines[index + 1..]);
        let mut length = 1;
        if let Some(fence) = ["```", "~~~"].into_iter().find(|fence| trimmed.starts_with(fence)) {
            let inside =
                rest.iter().take_while(|(_, line)| !line.trim().starts_with(fence)).count();
            if RUST_FENCE.is_in(trimmed.trim_start_matches(['`', '~'])) {
                let mut test = doctest(&lines[index..=index + inside], "");
                test.code = doctest(&rest[..inside], "").code;
                test.meaning = test.meaning.replacen(&format!("{fence}rust"), fence, 1);
                tests.push(test);
            }
            length += inside + 1;
        } else if line.starts_with("     ")
            && !in_list
            && index > 0
            && lines[index - 1].1.trim().is_empty()
        {
            length += rest.iter().take_while(|(_, line)| line.starts_with("     ")).count();
            tests.push(doctest(&lines[index..index + length], ""));
        } else if !trimmed.is_empty() && !line.starts_with("  ") {
            in_list = trimmed.starts_with(|c: char| "-*+".contains(c) || c.is_ascii_digit());
        }
        index += length;
    }
    tests
}

/// All `>>>` examples of one text as one test, since they share their variables.
pub(super) fn python_examples(lines: &[Line<'_>], owner: &str) -> Option<InlineTest> {
    let mut in_example = false;
    let is_example = |(_, line): &&Line<'_>| {
        let line = line.trim();
        in_example =
            line.starts_with(">>>") || (in_example && !line.is_empty() && !line.starts_with("```"));
        in_example
    };
    let examples: Vec<_> = lines.iter().filter(is_example).cloned().collect();
    (!examples.is_empty()).then(|| doctest(&examples, owner))
}

fn doctest(lines: &[Line<'_>], owner: &str) -> InlineTest {
    let code = lines.iter().map(|(_, line)| line.trim()).filter(|line| !line.is_empty());
    let code = code.collect::<Vec<_>>().join("\n");
    let bytes =
        lines.first().zip(lines.last()).map_or(0..0, |(first, last)| first.0.start..last.0.end);
    InlineTest { bytes, meaning: format!("{owner}\n{code}"), code, is_doctest: true }
}
