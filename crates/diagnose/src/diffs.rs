//! Finds the lines of a diff, whose words belong to the files compared and not to the tool.

/// For each line, whether it lies in a hunk of `diff`, `diff -u` or `git diff`.
pub(crate) fn in_diff(texts: &[&str]) -> Vec<bool> {
    let mut marks: &[char] = &[];
    let is_in_hunk = |text: &&str| {
        if text.starts_with("@@ -") || *text == "@@ @@" {
            marks = &['+', '-', ' ', '\\', '@'];
        } else if is_range(text) {
            marks = &['<', '>', '-', '\\'];
        } else if !text.is_empty() && !text.starts_with(marks) {
            marks = &[];
        }
        !marks.is_empty()
    };
    texts.iter().map(is_in_hunk).collect()
}

/// Whether a line of a hunk is one that differs.
pub(crate) fn is_change(text: &str) -> bool {
    text.starts_with(['+', '-', '<', '>']) && !text.starts_with("---") && !text.starts_with("+++")
}

/// As in `3c3` or `10,12d9`.
fn is_range(text: &str) -> bool {
    let is_figure = |character: char| character.is_ascii_digit() || character == ',';
    text.starts_with(is_figure)
        && text.ends_with(is_figure)
        && matches!(text.trim_matches(is_figure), "a" | "c" | "d")
}
