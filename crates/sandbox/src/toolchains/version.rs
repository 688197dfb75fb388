//! Versions as workflows write them, and the installed toolchain that comes nearest.

use ci_heal_types::{Language, Toolchain};
use semver::{Version, VersionReq};

use super::Installed;

const CHANNELS: [&str; 4] = ["nightly", "beta", "pypy", "graalpy"];
const NODE_LINES: [(&str, u64); 6] = [
    ("fermium", 14),
    ("gallium", 16),
    ("hydrogen", 18),
    ("iron", 20),
    ("jod", 22),
    ("krypton", 24),
];

/// A request, understood.
pub(super) struct Wanted {
    pub(super) channel: Option<String>,
    /// Any one of these will do. None means that only a download could tell, as for `latest`.
    ranges: Vec<VersionReq>,
    /// The first numbers in the request.
    pub(super) numbers: Vec<u64>,
    takes_default: bool,
}

/// The leading numbers of the first version in a text: `v20.11` and `cpython-3.12.1-linux` have two and three.
pub(crate) fn numbers_in(text: &str) -> Vec<u64> {
    let digits = text.trim_start_matches(|letter: char| !letter.is_ascii_digit());
    let version = digits
        .split(|letter: char| !letter.is_ascii_digit() && letter != '.')
        .next()
        .unwrap_or_default();
    version.split('.').take(3).map_while(|number| number.parse().ok()).collect()
}

pub(super) fn version_of(numbers: &[u64]) -> Version {
    let nth = |index: usize| numbers.get(index).copied().unwrap_or(0);
    Version::new(nth(0), nth(1), nth(2))
}

/// The channel that a toolchain's name or a request speaks of, with its date if it has one.
pub(super) fn channel_in(text: &str) -> Option<String> {
    let channel = CHANNELS.into_iter().find(|channel| text.starts_with(channel))?;
    let is_dated = text
        .get(channel.len()..channel.len() + 11)
        .is_some_and(|date| date.starts_with("-20") && !date.contains('.'));
    Some(if is_dated { &text[..channel.len() + 11] } else { channel }.to_owned())
}

impl Wanted {
    pub(super) fn parse(request: &Toolchain) -> Self {
        let text = request.version.as_deref().unwrap_or("").trim().to_lowercase();
        let line = NODE_LINES.iter().find(|(name, _)| text.strip_prefix("lts/") == Some(name));
        let text = line.map_or(text.clone(), |(_, major)| major.to_string());
        let channel = channel_in(&text);
        let is_rust_channel =
            request.language == Language::Rust && (channel.is_some() || text.starts_with("stable"));
        let numbers =
            if is_rust_channel || text.starts_with("lts") { Vec::new() } else { numbers_in(&text) };
        let is_floating = matches!(text.as_str(), "" | "*" | "x" | "stable" | "lts/*")
            || (channel.is_some() && numbers.is_empty());
        let ranges = if is_floating {
            vec![VersionReq::STAR]
        } else if text.contains(['<', '>', '^', '~', '|']) {
            text.split("||")
                .filter_map(|range| VersionReq::parse(&with_commas(range)).ok())
                .collect()
        } else if request.language == Language::Python && text.ends_with('t') {
            // A free-threaded build is another interpreter.
            Vec::new()
        } else {
            let plain = numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(".");
            VersionReq::parse(&format!("={plain}")).into_iter().collect()
        };
        Self { channel, ranges, numbers, takes_default: text.is_empty() }
    }

    pub(super) fn accepts(&self, version: &Version) -> bool {
        self.ranges.iter().any(|range| range.matches(version))
    }

    /// The best of `installed`, whose first is the machine's default, and whether it is what was asked for.
    pub(super) fn choose<'a>(&self, installed: &[&'a Installed]) -> Option<(&'a Installed, bool)> {
        if self.takes_default {
            return installed.first().map(|default| (*default, true));
        }
        let exact = installed.iter().filter(|toolchain| {
            toolchain.channel == self.channel && self.accepts(&toolchain.version)
        });
        if let Some(newest) = exact.max_by_key(|toolchain| (toolchain.in_image, &toolchain.version))
        {
            return Some((newest, true));
        }
        let weight = |version: &Version| {
            i128::from(version.major) * 1_000_000
                + i128::from(version.minor) * 1000
                + i128::from(version.patch)
        };
        let target = if self.numbers.is_empty() {
            i128::from(u64::MAX)
        } else {
            weight(&version_of(&self.numbers))
        };
        let family = |channel: &Option<String>| {
            channel.as_deref().and_then(|name| name.split('-').next()).map(str::to_owned)
        };
        let distance = |toolchain: &&&Installed| {
            let is_foreign = family(&toolchain.channel) != family(&self.channel);
            // Newer toolchains run older code more often than the other way round.
            (
                is_foreign,
                is_foreign && toolchain.channel.is_some(),
                weight(&toolchain.version) < target,
                (weight(&toolchain.version) - target).abs(),
            )
        };
        installed.iter().min_by_key(distance).map(|nearest| (*nearest, false))
    }
}

/// `>= 18 <21` and `~=3.9` in the spelling that cargo's ranges have.
fn with_commas(range: &str) -> String {
    let tight = range.replace("~=", "^").replace([' ', ',', 'v'], "");
    tight.replace('<', ",<").replace('>', ",>").trim_start_matches(',').to_owned()
}
