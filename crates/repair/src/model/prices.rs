//! What tokens cost.

use ci_heal_state::Usage;

use super::{Model, Tokens};

/// US dollars for a million tokens of input and of output.
const KNOWN: [(&str, f64, f64); 6] = [
    ("claude-fable-5-1", 10.0, 50.0),
    ("claude-haiku-4-5", 1.0, 5.0),
    ("claude-opus-5-5", 4.0, 20.0),
    ("claude-opus-5-6", 4.0, 20.0),
    ("claude-sonnet-5-5", 2.0, 10.0),
    ("claude-sonnet-5-6", 2.0, 10.0),
];
const CACHE_WRITE: f64 = 1.25;
const CACHE_READ: f64 = 0.1;

pub(super) struct Price {
    input: f64,
    output: f64,
}

impl Price {
    /// An unknown model counts as the dearest.
    pub(super) fn of(model: &Model) -> Self {
        let known = KNOWN
            .iter()
            .find(|(name, ..)| model.name.starts_with(name))
            .map(|(_, input, output)| (*input, *output));
        let dearest = KNOWN
            .iter()
            .fold((0.0, 0.0), |most, (_, input, output)| (input.max(most.0), output.max(most.1)));
        let (input, output) = model.usd_per_million.or(known).unwrap_or(dearest);
        Self { input, output }
    }

    pub(super) fn usage(&self, tokens: Tokens) -> Usage {
        let Tokens { fresh, cache_written, cache_read, output } = tokens;
        let input =
            fresh as f64 + CACHE_WRITE * cache_written as f64 + CACHE_READ * cache_read as f64;
        Usage {
            input_tokens: fresh + cache_written + cache_read,
            cached_tokens: cache_read,
            output_tokens: output,
            usd: (input * self.input + output as f64 * self.output) / 1e6,
        }
    }
}
