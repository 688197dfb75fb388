//! Regular expressions that can stand in constant tables, each compiled on first use.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock};

use regex::bytes::{Regex, RegexBuilder};

/// An expression in verbose ASCII syntax: white space is ignored, and `#` needs a backslash.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pattern(pub(crate) &'static str);

/// One match.
pub(crate) struct Found<'a> {
    pub(crate) start: usize,
    pub(crate) end: usize,
    /// The first group that took part, or nothing.
    pub(crate) group: &'a str,
}

impl Pattern {
    pub(crate) fn is_in(self, text: &str) -> bool {
        self.compiled().is_some_and(|regex| regex.is_match(text.as_bytes()))
    }

    pub(crate) fn find_all(self, text: &str) -> Vec<Found<'_>> {
        let Some(regex) = self.compiled() else { return Vec::new() };
        let found = regex.captures_iter(text.as_bytes()).filter_map(|captures| {
            let whole = captures.get(0)?;
            let group = captures.iter().skip(1).flatten().next();
            let group = group.and_then(|group| text.get(group.range())).unwrap_or_default();
            Some(Found { start: whole.start(), end: whole.end(), group })
        });
        found.collect()
    }

    fn compiled(self) -> Option<Arc<Regex>> {
        // Keyed by address and length, as comparing the long texts would cost more than matching.
        static CACHE: RwLock<BTreeMap<(usize, usize), Arc<Regex>>> = RwLock::new(BTreeMap::new());
        let key = (self.0.as_ptr().addr(), self.0.len());
        if let Some(regex) = CACHE.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Some(Arc::clone(regex));
        }
        let regex = RegexBuilder::new(self.0).unicode(false).ignore_whitespace(true).build();
        debug_assert!(regex.is_ok(), "{regex:?}");
        let regex = Arc::new(regex.ok()?);
        CACHE.write().unwrap_or_else(PoisonError::into_inner).insert(key, Arc::clone(&regex));
        Some(regex)
    }
}
