use covenantry::check::Coverage;
use covenantry::contracts::board::Players;
use covenantry::prelude::*;

use super::broken::*;
use crate::party::*;

/// Each move by its player, on a chain of its own. A refused one leaves the coin as it was.
fn play(target: Target, moves: &[(&str, i64)]) {
    let (_, alice, bob) = world(target);
    let players = Players { alice: alice.public(), bob: bob.public() };
    let mut game = alice.deploy(&built(Nim, target), players, HEAP, 5_000).unwrap();
    for &(name, n) in moves {
        let next = alice
            .call(&game, Take { sig: Key::from_seed(name).sig(), n })
            .ok()
            .and_then(|receipt| receipt.next);
        game = next.unwrap_or(game);
    }
}

#[test]
fn what_is_missing_is_listed_until_merged_tests_supply_it() {
    for &target in Target::all() {
        let (first, second) = (Coverage::new(), Coverage::new());
        first.record(|| play(target, &[("alice", 2), ("alice", 2)]));
        play(target, &[("alice", 2), ("bob", 2), ("alice", 1)]);
        let missing = first.missing();
        assert_eq!(missing.len(), 2, "{first}");
        assert!(missing[0].starts_with("tests/it/check/broken.rs:"), "{first}");
        assert!(missing[0].ends_with("check \"enough are left\" never refused"), "{first}");
        assert!(missing[1].ends_with("ending 0 never taken"), "{first}");
        assert!(first.to_string().contains("cannot fail: take: check \"takes some\""), "{first}");
        assert!(
            first.to_lcov().contains("FNDA:1,Nim.take@")
                && first.to_lcov().contains("BRF:5\nBRH:4\n")
        );
        assert!(std::panic::catch_unwind(|| first.assert_complete()).is_err());

        second.record(|| play(target, &[("alice", 2), ("bob", 2), ("alice", 2), ("alice", 1)]));
        first.merge(&Coverage::from_json(&second.to_json()).unwrap());
        first.assert_complete();
    }
}

#[test]
fn a_contract_that_nothing_calls_is_never_complete() {
    assert_eq!(Coverage::new().missing(), ["no call was recorded"]);
    assert_eq!(Coverage::new().expecting(&built(Nim, Target::OpCatLayer)).missing().len(), 4);
}

#[test]
fn damaged_coverage_is_an_error_or_still_prints() {
    let coverage = Coverage::new();
    coverage.record(|| play(Target::OpCatLayer, &[("alice", 2)]));
    let json = coverage.to_json();
    assert!(Coverage::from_json(&json.replace("\"version\":1", "\"version\":2")).is_err());
    assert!((0..json.len()).all(|end| Coverage::from_json(&json[..end]).is_err()));
    let huge =
        Coverage::from_json(&json.replace("\"accepted\":1", &format!("\"accepted\":{}", u64::MAX)))
            .unwrap();
    huge.merge(&huge);
    assert!(huge.to_lcov().contains(&u64::MAX.to_string()));
}
