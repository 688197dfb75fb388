//! The parts of GitHub's objects that we use. Unknown fields are ignored, and whatever can be null is optional.

mod checks;
mod pulls;

pub use checks::*;
pub use pulls::*;
