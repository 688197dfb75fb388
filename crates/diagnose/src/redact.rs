//! Masks tokens, keys and credentials.

use std::borrow::Cow;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::bytes::{Regex, RegexBuilder};

const MASK: &str = "***";

/// Each pattern's one group is the secret. Its cues spare most text from compiling or running it.
const RULES: &[(&[&str], &str)] = &[
    (&["PRIVATE KEY"], r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.+?)(?:-----END |\z)"),
    (&["://"], r"://([^/\s:@]*:[^/\s]+|[\w.~%-]{16,})@"),
    (
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "npm_", "hf_", "pypi-"],
        r"((?:gh[pousr]_|github_pat_|glpat-|pypi-Ag)[\w-]{16,}(?:\.[\w-]{16,})*|\b(?:npm|hf)_[A-Za-z0-9]{30,})",
    ),
    (
        &["sk-", "k_live_", "k_test_", "xox", "AKIA", "ASIA", "AIza", "ya29.", "dckr_pat_"],
        r"\b((?:sk-|[sr]k_(?:live|test)_|AIza|ya29\.|dckr_pat_)[\w-]{20,}|xox[a-z]-[\w-]{10,}|A[KS]IA[0-9A-Z]{16})",
    ),
    (&["::add-mask::"], r"::add-mask::([^\n]+)"),
    (&["eyJ"], r"\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"),
    (
        &["hooks.slack.com", "/api/webhooks/"],
        r"(?:hooks\.slack\.com/services|/api/webhooks)/([\w/-]{20,})",
    ),
    (
        &["authorization", "bearer "],
        r#"(?i)authorization["']?\s*[:=]\s*["']?(?:basic|bearer|token)\s+([\w.~+/=-]{6,})|\bbearer ([\w.~+/=-]{20,})"#,
    ),
    (
        &["sig=", "signature=", "credential=", "token=", "key=", "secret=", "password="],
        r#"(?i)[?&;][\w-]*(?:sig|signature|credential|token|key|secret|password)=([^&;\s"']{6,})"#,
    ),
    (
        &["token", "secret", "passw", "_key", "-key", "apikey", "_auth"],
        concat!(
            // An environment variable or a flag, whatever its value looks like.
            r#"(?:\b[A-Z_]*(?:TOKEN|SECRET|PASSWORD|PASSWD|(?:API|ACCESS|SECRET|PRIVATE)_?KEY)(?:=|: )|_auth(?:Token)?=|--(?:password|token|api-key)[= ])["']?([^\s"'$<{*-][^\s"']{5,})"#,
            // Elsewhere only a value with a digit, so that source code and parser errors stay readable.
            r#"|(?i:token|secret|password|passwd|(?:api|access|secret|private)[_-]?key)["']?(?:=|: | = |:")["']?([\w+/=!@#%-]{7,}\d[\w+/=!@#%.-]*|[\w+/=!@#%-]*\d[\w+/=!@#%.-]{7,})"#,
        ),
    ),
];

static CUES: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let cues = RULES.iter().flat_map(|(cues, _)| cues.iter());
    AhoCorasick::builder().ascii_case_insensitive(true).build(cues).ok()
});

static PATTERNS: [OnceLock<Option<Regex>>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];

/// Replaces tokens, private keys, passwords and the credentials in URLs with `***`.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut redacted = Cow::Borrowed(text);
    let cued: Vec<usize> = CUES
        .iter()
        .flat_map(|cues| cues.find_overlapping_iter(text))
        .map(|found| found.pattern().as_usize())
        .collect();
    let mut first_cue = 0;
    for ((cues, source), pattern) in RULES.iter().zip(&PATTERNS) {
        let own_cues = first_cue..first_cue + cues.len();
        first_cue = own_cues.end;
        if cued.iter().any(|cue| own_cues.contains(cue))
            && let Some(pattern) =
                pattern.get_or_init(|| RegexBuilder::new(source).unicode(false).build().ok())
            && let Some(masked) = mask(pattern, redacted.as_bytes())
        {
            redacted = Cow::Owned(masked);
        }
    }
    redacted
}

fn mask(pattern: &Regex, text: &[u8]) -> Option<String> {
    let mut masked = Vec::new();
    let mut copied = 0;
    for captures in pattern.captures_iter(text) {
        let secret = captures.iter().skip(1).flatten().next()?;
        masked.extend_from_slice(&text[copied..secret.start()]);
        masked.extend_from_slice(MASK.as_bytes());
        copied = secret.end();
    }
    (copied > 0).then(|| {
        masked.extend_from_slice(&text[copied..]);
        String::from_utf8_lossy(&masked).into_owned()
    })
}

/// Masks the body of a private key that is printed over several lines.
pub(crate) fn mask_key_blocks<'a>(lines: impl Iterator<Item = &'a mut String>) {
    let mut inside = false;
    for line in lines {
        if line.contains("PRIVATE KEY") {
            inside = line.contains("-----BEGIN") && !line.contains("-----END");
        } else if is_key_line(line.trim()) {
            MASK.clone_into(line);
        } else if inside {
            let last_word = line.split_whitespace().next_back().unwrap_or_default();
            let is_base64 =
                |byte: u8| byte.is_ascii_alphanumeric() || b"+/=\\\"',-".contains(&byte);
            inside = last_word.bytes().all(is_base64)
                && (last_word.len() >= 16 || line.split_whitespace().count() <= 2);
            if inside && !line.is_empty() {
                MASK.clone_into(line);
            }
        }
    }
}

/// A full line of a PEM or OpenSSH key, which gives itself away even when its heading is lost.
fn is_key_line(line: &str) -> bool {
    matches!(line.len(), 64 | 70)
        && line.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/')
        && line.bytes().filter(u8::is_ascii_uppercase).count() >= 16
        && line.bytes().any(|byte| byte.is_ascii_digit())
}
