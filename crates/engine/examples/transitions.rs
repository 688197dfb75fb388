//! A candidate reaches the publish stage only through the verify stage.

use ci_heal_engine::{Happened, Next, next};
use ci_heal_types::Stage;

fn main() {
    assert_eq!(next(Stage::Repair, Happened::Done), Next::Run(Stage::Verify));
    assert_eq!(next(Stage::Verify, Happened::Rejected), Next::Run(Stage::Repair));
    assert_eq!(next(Stage::Verify, Happened::Done), Next::Run(Stage::Publish));
}
