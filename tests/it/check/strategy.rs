use covenantry::check::{Explorer, strategy};
use covenantry::contracts::counter::{Count, Counter};
use covenantry::contracts::wager::{Game, Match, Wager};
use covenantry::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::{TestError, TestRunner};

use crate::party::*;

#[test]
fn made_up_props_and_states_are_within_their_bounds() {
    let artifact = built(Wager, Target::OpCatLayer);
    let both = (strategy::record::<Match>(), strategy::record::<Game>());
    let deploys = |(terms, game)| {
        let (_, alice, _) = world(artifact.target());
        prop_assert!(alice.draft_deployment(&artifact, terms, game, 5_000, &[]).is_ok());
        Ok(())
    };
    TestRunner::deterministic().run(&both, deploys).unwrap();
}

#[test]
fn a_failing_sequence_shrinks_to_the_shortest() {
    let (chain, alice, _) = world(Target::OpCatLayer);
    let counter =
        alice.deploy(&built(Counter, chain.target()), (), Count { count: 0 }, 1_000).unwrap();
    let explorer =
        Explorer::new(&chain, &counter).invariant("below three", |now| now.state().count < 3);
    let failure =
        TestRunner::deterministic().run(&strategy::calls(&explorer, 12).unwrap(), |calls| {
            prop_assert_eq!(explorer.play(&calls).unwrap(), None);
            Ok(())
        });
    assert!(matches!(&failure, Err(TestError::Fail(_, calls)) if calls.len() == 3), "{failure:?}");
}
