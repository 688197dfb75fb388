//! How much a value says about where it came from.

/// Zero, one, nothing and a lone mark are where honest code has its edge cases.
pub(super) fn is_trivial(value: &str) -> bool {
    matches!(value, "0" | "1")
        || (value.chars().count() <= 2 && !value.contains(|c: char| c.is_ascii_alphanumeric()))
}

/// A long number or a phrase is a sample of input; a single word may be part of the domain.
pub(super) fn is_peculiar(value: &str) -> bool {
    value.len() >= 3 && value.contains(|c: char| c.is_ascii_digit() || c == ' ')
}

pub(super) fn contains_all(haystack: &[String], needles: &[String]) -> bool {
    needles.iter().all(|needle| haystack.contains(needle))
}

/// A number or a phrase, as opposed to a word of the domain.
pub(super) fn is_specimen(value: &str) -> bool {
    let is_number = value.starts_with(|c: char| c.is_ascii_digit()) && value.parse::<f64>().is_ok();
    !is_trivial(value) && (is_number || is_peculiar(value))
}
