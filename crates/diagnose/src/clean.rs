//! Removes what the runner, `gh` and the terminal add to a printed line.

use memchr::{memchr_iter, memchr2, memrchr};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;
/// The length of `2027-01-02T03:04:05.1234567Z`.
const TIMESTAMP_LENGTH: usize = 28;

/// Returns a log line without timestamp, `gh` prefix, escapes and control characters.
///
/// Secrets stay in; pass the result to [`redact`](crate::redact) before showing it.
pub fn clean_line(line: &[u8]) -> String {
    printable(Framed::parse(line).body)
}

/// A line taken apart from what stands before its text.
pub(crate) struct Framed<'a> {
    /// `JOB<tab>STEP`, in the output of `gh run view --log`; otherwise empty.
    pub(crate) label: &'a [u8],
    pub(crate) body: &'a [u8],
}

impl<'a> Framed<'a> {
    pub(crate) fn parse(line: &'a [u8]) -> Self {
        Self::parse_after(line, b"")
    }

    /// `last_label` lets the further lines of a message, which have no timestamp, lose their label too.
    #[inline(always)]
    pub(crate) fn parse_after(line: &'a [u8], last_label: &[u8]) -> Self {
        let line = without_mark(line);
        if let Some(body) = after_timestamp(line) {
            return Self { label: b"", body };
        }
        if !last_label.is_empty()
            && let Some([b'\t', rest @ ..]) = line.strip_prefix(last_label)
        {
            let rest = without_mark(rest);
            let body = after_timestamp(rest).unwrap_or(rest);
            return Self { label: &line[..last_label.len()], body };
        }
        if line.len() < TIMESTAMP_LENGTH {
            return Self { label: b"", body: line };
        }
        Self::parse_labelled(line)
    }

    #[inline(never)]
    fn parse_labelled(line: &'a [u8]) -> Self {
        memchr_iter(b'\t', line)
            .nth(1)
            .and_then(|tab| {
                let body = after_timestamp(without_mark(&line[tab + 1..]))?;
                Some(Self { label: &line[..tab], body })
            })
            .unwrap_or(Self { label: b"", body: line })
    }
}

fn without_mark(line: &[u8]) -> &[u8] {
    line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line)
}

#[inline]
fn after_timestamp(line: &[u8]) -> Option<&[u8]> {
    let (stamp, rest) = line.split_first_chunk::<TIMESTAMP_LENGTH>()?;
    let fits = stamp[27] == b'Z'
        && stamp[10] == b'T'
        && stamp[19] == b'.'
        && stamp[4] == b'-'
        && stamp[0].is_ascii_digit();
    fits.then(|| rest.strip_prefix(b" ").unwrap_or(rest))
}

/// What a terminal would be left showing: the last text after a carriage return.
pub(crate) fn printable(body: &[u8]) -> String {
    if body.iter().fold(true, |plain, &byte| plain & matches!(byte, b' '..=b'~') & (byte != b'^')) {
        return String::from_utf8_lossy(body.trim_ascii_end()).into_owned();
    }
    body.rsplit(|&byte| byte == b'\r')
        .map(without_controls)
        .find(|text| !text.is_empty())
        .unwrap_or_default()
}

/// The part of a raw line that [`printable`] would show.
pub(crate) fn last_drawn(mut body: &[u8]) -> &[u8] {
    while let Some(last) = memrchr(b'\r', body) {
        if shows_text(&body[last + 1..]) {
            return &body[last + 1..];
        }
        body = &body[..last];
    }
    body
}

fn shows_text(mut rest: &[u8]) -> bool {
    while let [byte, after @ ..] = skip_leading_escapes(rest) {
        if *byte > b' ' {
            return true;
        }
        rest = after;
    }
    false
}

fn without_controls(mut rest: &[u8]) -> String {
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(start) = memchr2(ESCAPE, b'^', rest) {
        let after = skip_escape(&rest[start..]);
        bytes.extend_from_slice(&rest[..start + usize::from(after.is_none())]);
        rest = after.unwrap_or(&rest[start + 1..]);
    }
    bytes.extend_from_slice(rest);
    let mut text = String::from_utf8(bytes).unwrap_or_else(|error| lossy(error.as_bytes()));
    if text.contains(is_hidden) {
        text.retain(|character| !is_hidden(character));
    }
    text.truncate(text.trim_end().len());
    text
}

/// One replacement character stands for a whole run of invalid bytes.
fn lossy(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        if !chunk.invalid().is_empty() && (text.is_empty() || !chunk.valid().is_empty()) {
            text.push(char::REPLACEMENT_CHARACTER);
        }
    }
    text
}

/// Controls, the byte order mark, and the overrides that would make text read in another order.
fn is_hidden(character: char) -> bool {
    (character.is_control() && character != '\t')
        || matches!(character, '\u{feff}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub(crate) fn skip_leading_escapes(mut body: &[u8]) -> &[u8] {
    while let Some(rest) = skip_escape(body) {
        body = rest;
    }
    body
}

#[inline]
fn skip_escape(text: &[u8]) -> Option<&[u8]> {
    match text {
        [ESCAPE, sequence @ ..] => Some(after_escape(sequence)),
        // `gh` spells the escape character `^[`. A regular expression can start so too, hence the check.
        [b'^', b'[', b'[', rest @ ..] => {
            let parameters =
                rest.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b';' | b'?')).count();
            let is_sequence = rest.get(parameters).is_some_and(|last| b"mKJGHABhl".contains(last));
            is_sequence.then(|| &rest[parameters + 1..])
        }
        _ => None,
    }
}

fn after_escape(sequence: &[u8]) -> &[u8] {
    match sequence {
        [b'[', rest @ ..] => {
            let parameters = rest.iter().take_while(|byte| matches!(byte, 0x20..=0x3f)).count();
            rest.get(parameters + 1..).unwrap_or_default()
        }
        [b']', rest @ ..] => &rest[memchr2(BELL, ESCAPE, rest).unwrap_or(rest.len())..],
        [b'(' | b')', _, rest @ ..] | [b'0'..=b'~', rest @ ..] => rest,
        _ => sequence,
    }
}

/// The text of a cleaned line as its tool printed it, before the runner or a wrapper marked it.
pub(crate) fn as_printed(text: &str) -> &str {
    let text = without_annotation(text);
    after_build_stage(text).or_else(|| after_task_name(text)).unwrap_or(text)
}

/// Docker's `#12 3.456 text`.
fn after_build_stage(text: &str) -> Option<&str> {
    let (stage, rest) = text.strip_prefix('#')?.split_once(' ')?;
    let (time, rest) = rest.split_once(' ').unwrap_or((rest, ""));
    (stage.parse::<u32>().is_ok() && time.contains('.') && time.parse::<f32>().is_ok())
        .then_some(rest)
}

/// Turborepo's `package:task: text`.
fn after_task_name(text: &str) -> Option<&str> {
    let is_name = |byte: &u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'@' | b'/' | b':' | b'-');
    let (label, rest) = text.split_at(text.bytes().take_while(is_name).count());
    let (package, task) = label.strip_suffix(':')?.split_once(':')?;
    let is_task = package.contains(char::is_alphabetic)
        && task.starts_with(char::is_alphabetic)
        && !task.contains("::");
    rest.strip_prefix(' ').or(rest.is_empty().then_some(rest)).filter(|_| is_task)
}

/// GitHub rewrites `::error …::text` as `##[error]text`, and problem matchers put that marker
/// before ordinary lines too.
fn without_annotation(text: &str) -> &str {
    if let Some(rest) = text.strip_prefix("##[") {
        return rest.split_once(']').map_or(text, |(_, message)| message);
    }
    if !text.starts_with("::") {
        return text;
    }
    // The runner obeys these without printing them.
    if ["::debug::", "::add-", "::remove-", "::set-", "::save-state"]
        .iter()
        .any(|command| text.starts_with(command))
    {
        return "";
    }
    let command = ["::error", "::warning", "::notice", "::group", "::endgroup"]
        .iter()
        .find_map(|command| text.strip_prefix(command)?.split_once("::"));
    command.map_or(text, |(_, message)| message.split("%0A").next().unwrap_or(message))
}
