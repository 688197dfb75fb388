//! A patch that has not been verified yet.

use ci_heal_guard::Author;
use ci_heal_types::{Method, Patch};

/// The work of one or more rungs of the ladder, each on top of the one before.
#[derive(Clone, Debug, Default)]
pub struct Candidate {
    /// The rungs' patches, first one first.
    pub layers: Vec<Layer>,
}

/// What one rung did.
#[derive(Clone, Debug)]
pub struct Layer {
    /// Who wrote it.
    pub method: Method,
    /// The change, against the layers below.
    pub patch: Patch,
}

impl Layer {
    pub(crate) fn author(&self) -> Author {
        if self.method == Method::Fixer { Author::Fixer } else { Author::Model }
    }
}

impl Candidate {
    /// All the layers as one patch on the head.
    pub fn patch(&self) -> Patch {
        self.layers.iter().fold(Patch::default(), |below, layer| below.then(&layer.patch))
    }

    /// The highest rung that had a hand in it.
    pub fn method(&self) -> Option<Method> {
        self.layers.iter().map(|layer| layer.method).max()
    }

    /// This candidate with one more layer.
    pub fn with(&self, method: Method, patch: Patch) -> Self {
        Self { layers: self.layers.iter().cloned().chain([Layer { method, patch }]).collect() }
    }

    /// Whether it holds code that a model, an agent or a stranger wrote.
    pub fn has_untrusted_code(&self) -> bool {
        self.layers.iter().any(|layer| layer.author() == Author::Model)
    }
}
