//! Holds the scores on the labelled corpus.

#[path = "../../examples/score/corpus.rs"]
mod corpus;

use std::path::PathBuf;

use ci_heal_diagnose::Limits;
use corpus::{Part, Service};

#[test]
#[ignore = "needs the labelled logs in $CI_HEAL_SHARED/corpus/logs"]
fn the_corpus_scores_do_not_fall() {
    let shared = PathBuf::from(std::env::var_os("CI_HEAL_SHARED").expect("CI_HEAL_SHARED is set"));
    let parts = [Part::Tuning, Part::Opened];
    let scores = corpus::score(&shared.join("corpus/logs"), &parts, Limits::default()).unwrap();
    let floors = [
        (Part::Tuning, Service::Actions, 54, 46),
        (Part::Tuning, Service::Travis, 59, 0),
        (Part::Opened, Service::Actions, 30, 24),
        (Part::Opened, Service::Travis, 67, 0),
    ];
    for (part, service, hits, categories) in floors {
        let score = &scores[&(part, service)];
        assert!(score.hits >= hits, "{part:?} {service:?}: {} hits", score.hits);
        assert!(
            score.right_categories >= categories,
            "{part:?} {service:?}: {}",
            score.right_categories
        );
        assert!(score.baselines.iter().all(|&baseline| baseline < score.hits));
    }
}
