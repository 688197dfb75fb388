//! The operating system of a leg, and the Linux sibling that stands in for the others.

use std::fmt;

use crate::expression::{Object, Value};

/// The operating system that a job asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    /// Linux, and any runner whose label does not say.
    Linux,
    /// Windows.
    Windows,
    /// macOS.
    MacOs,
}

impl Platform {
    /// The platform that a runner's label, or a matrix value, speaks of.
    pub(crate) fn named_in(value: &Value) -> Self {
        let text = value
            .scalars()
            .iter()
            .map(|scalar| scalar.to_text().to_lowercase())
            .collect::<Vec<_>>()
            .join(" ");
        let mentions = |names: &[&str]| {
            text.split(|letter: char| !letter.is_alphanumeric()).any(|word| names.contains(&word))
        };
        if mentions(&["windows", "win", "win32", "msvc", "mingw"]) {
            Self::Windows
        } else if mentions(&["macos", "mac", "osx", "darwin"]) {
            Self::MacOs
        } else {
            Self::Linux
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Linux => "Linux",
            Self::Windows => "Windows",
            Self::MacOs => "macOS",
        })
    }
}

/// A leg's values, with those that speak of another platform taken from a Linux leg of the same job.
pub(crate) fn linux_sibling(values: &Object, linux: Option<&Object>) -> Object {
    let replace = |(key, value): (&str, &Value)| {
        let value = match (Platform::named_in(value), linux) {
            (Platform::Linux, _) => value.clone(),
            (_, Some(linux)) => linux.get(key).clone(),
            (_, None) => "ubuntu-latest".into(),
        };
        (key.to_owned(), value)
    };
    values.iter().map(replace).collect()
}
