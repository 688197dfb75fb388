//! Rewrites an error's text without what differs between two runs of the same failure.

use crate::location::{Placed, is_absolute, is_file, is_library, relative};

const BLANK: &str = "_";
const TIME_UNITS: &[&str] =
    &["s", "ms", "µs", "us", "ns", "m", "h", "sec", "secs", "second", "seconds", "min", "minutes"];
/// Words after which a number is a place or a process, not a value.
const INCIDENTAL: &[&str] =
    &["line", "lines", "column", "col", "pid", "port", "process", "thread", "goroutine", "seed"];

pub(crate) fn normalize(text: &str) -> String {
    let text = text.replace("\\\\", "/").replace('\\', "/");
    let pieces: Vec<&str> = text.split_inclusive(is_separator).collect();
    let word_of = |piece: &'_ str| piece.trim_end_matches(is_separator).to_owned();
    let mut normal = String::with_capacity(text.len());
    let mut previous = String::new();
    let mut after_file = false;
    for (index, piece) in pieces.iter().enumerate() {
        let word = piece.trim_end_matches(is_separator);
        let separator = &piece[word.len()..];
        let core = word.trim_end_matches(['.', ':']);
        if is_number(core) {
            let next = pieces.get(index + 1).map(|piece| word_of(piece)).unwrap_or_default();
            let is_incidental = after_file
                || INCIDENTAL.contains(&previous.as_str())
                || TIME_UNITS.contains(&next.trim_end_matches(['.', ':']));
            normal.push_str(if is_incidental { BLANK } else { word });
            after_file &= separator == ",";
        } else if !word.is_empty() {
            normal.push_str(&normalize_word(core));
            after_file = separator == "(" && is_file(core);
            previous = core.to_ascii_lowercase();
        }
        if !separator.trim().is_empty() {
            normal.push_str(separator);
        } else if !normal.is_empty() && !normal.ends_with(' ') {
            normal.push(' ');
        }
    }
    normal.truncate(normal.trim_end().len());
    normal
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || "'\"`‘’()[]{}<>,;=|".contains(character)
}

fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}

fn normalize_word(word: &str) -> String {
    // `grep -n` leaves no space after the place.
    if let Some(placed) = Placed::parse(word).filter(|placed| !placed.message.is_empty()) {
        return format!("{} {}", normalize_path(placed.path), without_identifiers(placed.message));
    }
    let without_position = word.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':');
    let has_position = word[without_position.len()..].starts_with(':');
    let word =
        if has_position && without_position.contains(['.', '/']) { without_position } else { word };
    if word.contains('/') && !word.split('/').all(is_duration) {
        return normalize_path(word);
    }
    let is_address = word.starts_with("localhost:")
        || (word.contains(':')
            && word.bytes().all(|byte| byte.is_ascii_digit() || b".:-+TZ".contains(&byte)));
    if is_address || word.split('/').all(is_duration) || is_date(word) {
        return BLANK.to_owned();
    }
    without_identifiers(word.strip_suffix(".exe").unwrap_or(word))
}

fn normalize_path(word: &str) -> String {
    if let Some((scheme, rest)) = word.split_once("://").filter(|(scheme, _)| *scheme != "file") {
        // The host may be a mirror, and a test server's port is new each time.
        let path = rest.split_once('/').map_or("", |(_, path)| path);
        return format!("{scheme}:{}", without_identifiers(path.split('?').next().unwrap_or(path)));
    }
    let path = relative(word);
    let path = path.strip_suffix(".exe").unwrap_or(&path);
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    // A self-hosted runner's workspace can be anywhere, so a file goes by its name alone.
    if !is_library(path) && !is_file(name) {
        return without_identifiers(path);
    }
    let is_temporary = is_absolute(path)
        && ["/tmp", "/Temp", "/_temp", "/var/folders/", "/_logs"]
            .iter()
            .any(|part| folder.contains(part));
    let is_generated =
        name.starts_with("tmp") || name.bytes().filter(u8::is_ascii_digit).count() > 2;
    if is_temporary && (!is_file(name) || is_generated) {
        return BLANK.to_owned();
    }
    without_identifiers(name)
}

/// As in `12ms`, `0.53s` or `1m30s`.
fn is_duration(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
        && word.ends_with(char::is_alphabetic)
        && word
            .split(|c: char| c.is_ascii_digit() || c == '.')
            .all(|unit| unit.is_empty() || TIME_UNITS.contains(&unit))
}

fn is_date(word: &str) -> bool {
    word.len() > 10
        && word.starts_with("20")
        && word.as_bytes()[4] == b'-'
        && word.as_bytes()[10] == b'T'
}

/// Blanks memory addresses, digests and UUIDs.
fn without_identifiers(word: &str) -> String {
    let is_hex = |part: &str| part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_boundary = |character: char| !character.is_ascii_alphanumeric();
    let has_uuid = word.split('-').filter(|part| part.len() == 4 && is_hex(part)).count() >= 3;
    let mut plain = String::with_capacity(word.len());
    for piece in word.split_inclusive(is_boundary) {
        let part = piece.trim_end_matches(is_boundary);
        let is_address = part.strip_prefix("0x").is_some_and(|digits| digits.len() >= 6);
        let is_digest = part.len() >= 7
            && is_hex(part)
            && part.contains(char::is_numeric)
            && (part.contains(char::is_alphabetic) || part.len() >= 16);
        let is_blank = is_address || is_digest || (has_uuid && part.len() >= 4 && is_hex(part));
        plain.push_str(if is_blank { BLANK } else { part });
        plain.push_str(&piece[part.len()..]);
    }
    plain
}
