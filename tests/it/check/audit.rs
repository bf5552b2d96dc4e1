use covenantry::check::{Audit, audit};
use covenantry::contracts::ownership::admin;
use covenantry::contracts::tictactoe::{Game, Players, TicTacToe};
use covenantry::contracts::{airdrop::Airdrop, counter::Counter, escrow::Escrow, wager::Wager};
use covenantry::prelude::*;

use super::broken::*;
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
    for &target in Target::ALL {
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
