//! TOML to a typed value, with errors that point at the line and the nearest known key.

use ci_heal_types::decode_text;
use serde::de::DeserializeOwned;

use crate::Error;

pub(crate) fn from_toml<T: DeserializeOwned>(file: &str, bytes: &[u8]) -> Result<T, Error> {
    let text = decode_text(bytes);
    toml::from_str(&text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
        let message = name_nearest(error.message()).unwrap_or_else(|| error.message().to_owned());
        Error::Syntax { file: file.to_owned(), line, message }
    })
}

/// Serde's message quotes the unknown name first and the known ones after it.
fn name_nearest(message: &str) -> Option<String> {
    let noun = match message.split_once(" `")?.0 {
        "unknown field" => "key",
        "unknown variant" => "value",
        _ => return None,
    };
    let mut quoted = message.split('`').skip(1).step_by(2);
    let unknown = quoted.next()?;
    let likeness = |known: &str| strsim::jaro_winkler(&unknown.to_lowercase(), known);
    let nearest = quoted.max_by(|left, right| likeness(left).total_cmp(&likeness(right)))?;
    Some(format!("unknown {noun} `{unknown}`; the nearest known one is `{nearest}`"))
}
