//! The state machine, under any sequence of results.

use ci_heal_engine::{Happened, Next, next};
use ci_heal_types::Stage;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn results() -> impl Strategy<Value = Vec<Happened>> {
    use Happened::{Done, NotYet, Rejected, Settled, Void};
    proptest::collection::vec(
        proptest::sample::select(vec![Done, Done, Done, NotYet, Rejected, Settled, Void]),
        0..60,
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_stage_is_skipped_and_a_task_publishes_once(results in results()) {
        let mut visited = vec![Stage::Collect];
        for happened in results {
            let stage = visited[visited.len() - 1];
            let Next::Run(following) = next(stage, happened.clone()) else { continue };
            prop_assert_ne!(stage, Stage::Observe, "nothing follows a push but its verdict");
            match following {
                Stage::Verify => prop_assert_eq!((stage, &happened), (Stage::Repair, &Happened::Done)),
                Stage::Publish => prop_assert!(visited.contains(&Stage::Reproduce) && (stage == Stage::Verify || happened == Happened::Settled)),
                Stage::Observe => prop_assert_eq!((stage, &happened), (Stage::Publish, &Happened::Done)),
                Stage::Reproduce => prop_assert!(visited.contains(&Stage::Triage)),
                _ => {}
            }
            prop_assert!(happened != Happened::Rejected || following == Stage::Repair);
            prop_assert!(happened != Happened::Void || following == Stage::Reproduce);
            visited.push(following);
        }
    }
}
