use covenantry::check::{Audit, Coverage, audit};
use covenantry::contracts::ownership::admin;
use covenantry::contracts::tictactoe::{Game, Players, TicTacToe};
use covenantry::contracts::{airdrop::Airdrop, counter::Counter, escrow::Escrow, wager::Wager};
use covenantry::prelude::*;

use super::broken::*;
use super::subtle::*;
use crate::party::*;

fn codes(report: &Audit) -> String {
    let mut codes: Vec<&str> = report.unexplained().map(|finding| finding.code.name()).collect();
    codes.sort_unstable();
    codes.dedup();
    codes.join(" ")
}

#[test]
fn tictactoe_lacks_a_timeout_and_has_a_least_pot_that_deploy_enforces() {
    for (target, least) in [(Target::OpCatLayer, 2), (Target::Tapscript, 1_092)] {
        let artifact = built(TicTacToe, target);
        let report = audit(&artifact);
        assert_eq!(codes(&report), "forged-genesis silent-party", "{report}");
        let text = report.to_string();
        assert!(text.contains("only `props.bob` can move, and there is no timeout"), "{text}");
        assert!(
            text.contains(&format!("[deposit-range]: the least safe deposit is {least} sats")),
            "{text}"
        );

        let (_, alice, bob) = world(target);
        let players = Players { alice: alice.public(), bob: bob.public() };
        let error = alice.deploy(&artifact, players.clone(), Game::START, least - 1).unwrap_err();
        assert!(matches!(error, CallError::UnsafeDeposit { safe, .. } if safe == report.deposits));
        alice.deploy(&artifact, players, Game::START, least).unwrap();
    }
}

#[test]
fn wager_has_nothing_unexplained_and_its_reasons_survive_the_file() {
    for &target in Target::all() {
        let artifact = built(Wager, target);
        let report = audit(&artifact);
        report.assert_clean();
        assert!(report.to_string().contains("reason: the deadline varies"), "{report}");
        assert_eq!(audit(&Artifact::from_json(&artifact.to_json()).unwrap()), report);
    }
}

#[test]
fn each_mistake_has_its_code() {
    let target = Target::OpCatLayer;
    let cases = [
        (
            audit(&built(MissingSignature, target)),
            "anyone-can-spend free-outputs ignored-signature unused",
        ),
        (audit(&built(ShortPayout, target)), "anyone-can-spend value-left"),
        (audit(&built(OwnKey, target)), "anyone-can-spend free-recipient key-from-arguments"),
        (audit(&built(BlankCheque, target)), "loose-signature silent-party"),
        (audit(&built(BareSecret, target)), "anyone-can-spend free-recipient secret-race"),
        (
            audit(&built(Shadowed, Target::Tapscript)),
            "dead-branch dust idle-lock silent-party unused",
        ),
        (audit(&built(AnyOracle, target)), "replayable-message silent-party"),
        (audit(&built(Credulous, target)), "anyone-can-spend unproven-companion"),
        (audit(&built(Nim, target)), "always-holds silent-party"),
        (audit(&built(Counter, target)), "anyone-can-spend forged-genesis no-exit overflow"),
        // Two of three need nobody in particular, and a Merkle proof binds its recipient.
        (audit(&built(Escrow, target)), ""),
        (audit(&built(Airdrop, target)), "anyone-can-spend forged-genesis"),
        // The game answers for the outputs of the Mark's transaction.
        (audit(&built(admin::Mark, target)), "unused"),
    ];
    let found = cases.each_ref().map(|(report, _)| (&report.contract, codes(report)));
    assert_eq!(
        found,
        cases.each_ref().map(|(report, codes)| (&report.contract, codes.to_string()))
    );
}

#[test]
fn an_allowance_covers_only_its_own_outcome_and_needs_a_reason() {
    let faucet = |reason: &'static str| {
        Definition::new("Faucet").method(
            "tap",
            Type::record("Tap", [("all", Type::Bool)]),
            |_, _, args, _| {
                let meant = any_outputs().allow(Code::FreeOutputs, reason);
                branches([when(args.field::<bool>("all"), meant)], any_outputs())
            },
        )
    };
    let report = audit(&build_artifact(faucet("a gift"), Target::OpCatLayer).unwrap());
    let free = report.findings.iter().filter(|finding| finding.code == Code::FreeOutputs);
    assert_eq!(
        free.map(|finding| finding.allowed.as_deref()).collect::<Vec<_>>(),
        [Some("a gift"), None]
    );
    assert!(faucet(" ").validate().unwrap_err().to_string().contains("needs a reason"));
}

#[test]
fn a_deposit_whose_payout_would_overflow_is_outside_the_range() {
    let double = Definition::new("Double").method(
        "pay",
        Type::record("Pay", [("to", Type::PubKey)]),
        |_, _, args, ctx| outputs([key_output(ctx.value * 2, args.field::<PubKey>("to"))]),
    );
    let artifact = build_artifact(double, Target::OpCatLayer).unwrap();
    assert_eq!(artifact.safe_deposits(), Some(1..=covenantry::chain::MAX_MONEY / 2));
}

#[test]
fn an_argument_is_trusted_only_where_something_must_vouch_for_it() {
    let target = Target::OpCatLayer;
    let stolen = "anyone-can-spend free-recipient key-from-arguments";
    assert_eq!(codes(&audit(&built(AnyoneButOwner, target))), stolen);
    assert_eq!(codes(&audit(&built(PickedKey, target))), stolen);
    assert_eq!(codes(&audit(&built(MeasuredPayee, target))), "anyone-can-spend free-recipient");
    assert_eq!(codes(&audit(&built(KeysComparedWhole, target))), "");
    assert_eq!(codes(&audit(&built(Delegated, target))), "silent-party");
    let by_hash = audit(&built(KeyByHash, target));
    assert_eq!(codes(&by_hash), "silent-party");
    assert!(by_hash.to_string().contains("every exit needs `props.hash`"), "{by_hash}");
}

#[test]
fn an_unused_part_of_a_field_is_named() {
    let text = audit(&built(HalfChecked, Target::OpCatLayer)).to_string();
    assert!(text.contains("[unused]: nothing depends on `props.players.bob`"), "{text}");
    assert!(text.contains("signature]: nothing in `both` depends on `args.sigs[1]`"), "{text}");
}

#[test]
fn sums_are_followed_through_choices_remainders_and_optional_outputs() {
    let target = Target::OpCatLayer;
    assert_eq!(codes(&audit(&built(ExactSums, target))), "anyone-can-spend");
    assert_eq!(codes(&audit(&built(OddSatoshi, target))), "anyone-can-spend value-left");
    assert_eq!(codes(&audit(&built(ShortArm, target))), "anyone-can-spend value-left");
    // With the whole coin paid, further outputs gain nothing for one who copies the secret.
    assert_eq!(codes(&audit(&built(Commitments, target))), "anyone-can-spend");
}

#[test]
fn a_check_that_refuses_by_its_index_is_not_idle() {
    let artifact = built(Lookup, Target::OpCatLayer);
    assert_eq!(codes(&audit(&artifact)), "anyone-can-spend");
    let missing = Coverage::new().expecting(&artifact).missing();
    assert!(missing[0].ends_with("\"in the table\" never passed or refused"), "{missing:?}");
}

#[test]
fn safe_deposits_stop_at_the_first_gap() {
    for (target, least) in [(Target::OpCatLayer, 1_001), (Target::Tapscript, 1_546)] {
        let artifact = built(Remainder, target);
        assert_eq!(artifact.safe_deposits(), Some(least..=1_999));
        let (_, alice, bob) = world(target);
        let players = Players { alice: alice.public(), bob: bob.public() };
        let deploy = |sats| alice.deploy(&artifact, players.clone(), (), sats);
        assert!(matches!(deploy(2_000), Err(CallError::UnsafeDeposit { .. })));
        alice.call(&deploy(2_600).unwrap(), Share {}).unwrap();
    }
}

#[test]
fn a_deposit_that_every_path_refuses_is_not_made() {
    let (chain, alice, _) = world(Target::OpCatLayer);
    let artifact = built(Priced, chain.target());
    let deploy =
        |sats| alice.deploy(&artifact, Price { owner: alice.public(), price: 7_777 }, (), sats);
    let error = deploy(7_000).unwrap_err();
    assert!(error.to_string().contains("safe deposits are 7777 to 7777 sats"), "{error}");
    alice.call(&deploy(7_777).unwrap(), Collect {}).unwrap();
}
