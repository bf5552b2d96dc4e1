//! The prover, as an author meets it. `.ci/prove` runs the tests whose names start with `with_z3`.

use covenantry::check::{ProveError, Prover, Theorem, Verdict, prove};
use covenantry::contracts::counter::Counter;
use covenantry::contracts::*;
use covenantry::dsl::{Standing, Transition, WholeCall};
use covenantry::prelude::*;

/// Each is the counter with code added: a back door in a loop's later turns, in its first turn, or
/// behind the rules that the artifact names, and conditionals that nest too deep to run.
#[test]
#[ignore = "needs z3"]
fn with_z3_a_script_with_code_added_is_not_proved() {
    for name in ["long-sum", "odd-descent", "old-rules", "deep-nesting"] {
        let path = format!("{}/tests/fixtures/bent/{name}.json", env!("CARGO_MANIFEST_DIR"));
        let proof = prove(&Artifact::load(path).unwrap()).unwrap();
        assert_ne!(proof.verdict(), Verdict::Proved, "{name}: {proof}");
    }
}

contract! {
    /// Two players climb in turn.
    Ladder {
        props Climbers { alice: PubKey, bob: PubKey }
        state Rungs { alice: Int<0, 999_999>, bob: Int<0, 999_999>, is_alice_turn: bool } =
            Rungs { alice: 0, bob: 0, is_alice_turn: true };
        method Climb { sig: Sig } => climb;
        method Gift { sats: Amount } => |_, rungs, args, ctx| {
            outputs([successor(ctx.value + args.sats, rungs)])
        };
        invariant alice_leads_only_on_bobs_turn => leads;
        transition only_the_player_to_move_moves => moves;
        transition only_a_gift_changes_the_pot => |_, it| {
            it.calls("gift") | it.after.value.eq(it.before.value)
        };
    }
}

fn climb(props: Expr<Climbers>, rungs: Expr<Rungs>, args: Expr<Climb>, _: Ctx) -> Outcome<Rungs> {
    let turn = rungs.is_alice_turn;
    let (alice, bob) = (rungs.alice + turn.to_int(), rungs.bob + (!turn).to_int());
    next(expr!(Rungs { alice, bob, is_alice_turn: !turn }))
        .check("player signed", check_sig(args.sig, cond(turn, props.alice, props.bob)))
}

fn leads(_: Expr<Climbers>, coin: Standing<Rungs>) -> Expr<bool> {
    coin.state.alice.eq(coin.state.bob + (!coin.state.is_alice_turn).to_int())
}

fn moves(props: Expr<Climbers>, call: Transition<Rungs>) -> Expr<bool> {
    let player = cond(call.before.state.is_alice_turn, props.alice, props.bob);
    call.after.state.eq(call.before.state) | call.is_signed_by(player)
}

fn invariants(definition: Definition, target: Target) -> covenantry::check::Proof {
    let artifact = build_artifact(definition, target).unwrap();
    Prover::new().only(Theorem::Invariants).prove(&artifact).unwrap()
}

#[test]
fn a_missing_solver_is_an_error_that_says_how_to_install_one() {
    let artifact = build_artifact(Counter, Target::BitcoinCash).unwrap();
    let error = Prover::new().solver("no-such-solver").prove(&artifact).unwrap_err();
    assert!(matches!(error, ProveError::Solver { .. }));
    assert!(
        error.to_string().contains("`no-such-solver`") && error.to_string().contains("Install z3")
    );
}

#[test]
fn a_claim_adds_no_byte_and_is_kept_in_the_artifact() {
    let claimed = || {
        Counter::definition().transition("rises", |_, it| {
            it.after.state.field::<Int>("count").gt(it.before.state.field::<Int>("count"))
        })
    };
    let nothing = Dynamic::record::<&str>([]);
    let plain = build_artifact(Counter::definition(), Target::BitcoinCash).unwrap();
    let artifact = build_artifact(claimed(), Target::BitcoinCash).unwrap();
    assert_eq!(artifact.locking(&nothing).unwrap(), plain.locking(&nothing).unwrap());
    assert!(!plain.to_json().contains("invariants"));
    assert_eq!(Artifact::from_json(&artifact.to_json()).unwrap(), artifact);
    assert!(artifact.is_reproducible() && artifact.explain().contains("transition rises {"));
}

#[test]
fn a_claim_that_names_no_method_or_reads_the_transaction_is_a_build_error() {
    let error = |definition: Definition| definition.validate().unwrap_err().to_string();
    assert!(
        error(Counter::definition().transition("typo", |_, it| it.calls("incremnt")))
            .contains("incremnt")
    );
    let reads = Counter::definition().invariant("least", |_, it| it.value.ge(least_coin_value()));
    assert!(error(reads).contains("an invariant reads only the props and its coins"));
}

#[test]
#[ignore = "needs z3"]
fn with_z3_true_claims_are_proved_by_induction() {
    let proof = prove(&build_artifact(Ladder, Target::BitcoinCash).unwrap()).unwrap();
    proof.assert_proved();
    assert_eq!(proof.verdict_on(Theorem::Invariants), Some(Verdict::Proved));

    let pool = cash_pool::CashPool::definition().transition("a swap keeps the product", |_, it| {
        let product = |coin: &Standing<Any>| coin.value * coin.purse_tokens;
        !it.calls("swap") | product(&it.after).ge(product(&it.before))
    });
    let pool = pool.transition("no share is made or lost", |_, it| {
        let issued = |coin: &Standing<Any>| coin.state.field::<Int>("shares");
        let shares = |coin: &Standing<Any>| issued(coin) + coin.tokens;
        issued(&it.before).eq(0) | shares(&it.after).eq(shares(&it.before))
    });
    invariants(pool, Target::BitcoinCash).assert_proved();
}

#[test]
#[ignore = "needs z3"]
fn with_z3_a_false_claim_shows_its_coin_and_call_or_its_deployment() {
    let alice = |coin: Standing<Any>| coin.state.field::<Int>("alice");
    let low = invariants(
        Ladder::definition().invariant("low", |_, it| alice(it).lt(900)),
        Target::Tapscript,
    );
    assert_eq!(low.verdict(), Verdict::NotProved);
    for words in ["`low` holds", "alice: 899", "call:  climb", "Play may never reach that coin"] {
        assert!(low.to_string().contains(words), "{low}");
    }
    let high = Ladder::definition().invariant("high", |_, it| alice(it).gt(0));
    assert_eq!(invariants(high, Target::OpCatLayer).verdict(), Verdict::Refuted);
    let signed = Ladder::definition().transition("alice's", |props, it| {
        it.calls("gift") | it.is_signed_by(props.field::<PubKey>("alice"))
    });
    assert_eq!(invariants(signed, Target::OpCatLayer).verdict(), Verdict::NotProved);
    assert_eq!(invariants(Counter::definition(), Target::OpCatLayer).verdict(), Verdict::NotProved);
}

#[test]
#[ignore = "needs z3"]
fn with_z3_a_swap_never_lowers_the_pools_product() {
    let pool = pool::Pool::definition().transition("the product never falls", |_, it| {
        let product = |coin: &Standing<Any>| coin.value * coin.state.field::<Int>("tokens");
        !it.calls("swap") | product(&it.after).ge(product(&it.before))
    });
    invariants(pool, Target::OpCatLayer).assert_proved();
}

#[test]
#[ignore = "needs z3"]
fn with_z3_the_tokens_that_come_out_or_are_burnt_are_those_that_went_in() {
    let amount = |coin: Standing<Any>| coin.state.field::<Int>("amount");
    let claimed = |burnt: fn(&WholeCall<Any>) -> Expr<Int>| {
        token::Token::definition().whole_call("tokens out equal tokens in", |_, it| {
            it.spent(amount).eq(it.made(amount) + cond(it.calls("transfer"), burnt(&it), 0))
        })
    };
    for &target in WITH_IDENTITIES {
        invariants(claimed(|it| it.args("transfer").field::<Int>("burnt")), target).assert_proved();
    }
    let proof = invariants(claimed(|_| lit(0)), Target::OpCatLayer);
    assert!(proof.to_string().contains("call:  transfer"), "{proof}");

    let alone =
        token::Token::definition().whole_call("nothing merges", |_, it| it.spent(|_| lit(1)).le(1));
    let proof = invariants(alone, Target::OpCatLayer);
    assert!(proof.to_string().contains("kin:   { state: { owner"), "{proof}");
}

#[test]
#[ignore = "needs z3"]
fn with_z3_only_the_player_to_move_can_change_the_board() {
    let claimed = |[first, second]: [&'static str; 2]| {
        tictactoe_compact::TicTacToe::definition().transition("in turn", move |players, it| {
            let [before, after] = [&it.before, &it.after].map(|it| it.state.field::<Any>("board"));
            let is_first = it.before.state.field::<bool>("is_alice_turn");
            let [first, second] = [first, second].map(|name| players.field::<PubKey>(name));
            after.eq(before) | it.is_signed_by(cond(is_first, first, second))
        })
    };
    invariants(claimed(["alice", "bob"]), Target::Tapscript).assert_proved();
    let proof = invariants(claimed(["bob", "alice"]), Target::Tapscript);
    assert!(proof.to_string().contains("it may be untrue that `in turn` holds"), "{proof}");
}

contract! {
    /// Pays out its coin in the end.
    Jar {
        state Left { turns: Int<0, 9> }
        method Turn {} => |_, left, _, ctx| branches(
            [when(left.turns.eq(0), outputs([p2pkh_output(ctx.value, [7_u8; 20])]))],
            next(expr!(Left { turns: left.turns - 1 })),
        );
        whole_call a_turn_is_used => |_, it| {
            it.made(|coin| coin.state.turns + 1).eq(it.spent(|coin| coin.state.turns))
        };
    }
}

#[test]
fn a_claim_on_a_whole_call_is_kept_in_the_artifact_and_comes_after_every_method() {
    let artifact = build_artifact(Jar, Target::OpCatLayer).unwrap().dynamic();
    assert_eq!(Artifact::from_json(&artifact.to_json()).unwrap(), artifact);
    assert!(artifact.explain().contains("whole_call a_turn_is_used {"));

    let error = |definition: Definition| definition.validate().unwrap_err().to_string();
    let late = Jar::definition().method("late", <()>::ty(), |_, _, _, _| any_outputs());
    assert!(error(late).contains("must come after every method"));
    let typo = |_, it: WholeCall<Any>| it.args("trun").field::<bool>("all");
    assert!(error(Jar::definition().whole_call("typo", typo)).contains("trun"));
}

#[test]
#[ignore = "needs z3"]
fn with_z3_a_claim_on_a_whole_call_speaks_of_one_that_ends_the_contract() {
    invariants(Jar::definition(), Target::Tapscript).assert_proved();
    let for_ever = Jar::definition().whole_call("goes on", |_, it| it.made(|_| lit(1)).eq(1));
    let proof = invariants(for_ever, Target::Tapscript);
    assert!(proof.to_string().contains("turns: 0"), "{proof}");
}

type Exhibit = (fn() -> Definition, &'static [Target]);

fn prove_and_reach_each(gallery: &[Exhibit]) {
    for (definition, targets) in gallery {
        for &target in *targets {
            let proof = prove(&build_artifact(definition(), target).unwrap()).unwrap();
            proof.assert_proved();
            let report = proof.to_string();
            assert!(
                !report.contains("is dead") && !report.contains("no call was shown"),
                "{report}"
            );
        }
    }
}

#[test]
#[ignore = "needs z3"]
fn with_z3_the_small_contracts_are_proved() {
    prove_and_reach_each(&[
        (Counter::definition, Target::all()),
        (auction::Auction::definition, Target::all()),
        (escrow::Escrow::definition, Target::all()),
        (htlc::Htlc::definition, Target::all()),
        (stipend::Stipend::definition, Target::all()),
        (vault::Vault::definition, &[Target::Tapscript, Target::BitcoinCash]),
        (oracle_bet::OracleBet::definition, &[Target::OpCatLayer, Target::BitcoinCash]),
        (cash_pool::CashPool::definition, &[Target::BitcoinCash]),
    ]);
}

const WITH_IDENTITIES: &[Target] = &[Target::OpCatLayer, Target::BitcoinCash];

#[test]
#[ignore = "needs z3"]
fn with_z3_the_token_and_its_markets_are_proved() {
    prove_and_reach_each(&[
        (token::Minter::definition, WITH_IDENTITIES),
        (token::Token::definition, WITH_IDENTITIES),
        (market::Order::definition, WITH_IDENTITIES),
        (pool::Pool::definition, WITH_IDENTITIES),
    ]);
}

#[test]
#[ignore = "needs z3"]
fn with_z3_the_coins_that_the_games_mint_are_proved() {
    prove_and_reach_each(&[
        (ownership::trophy::Trophy::definition, WITH_IDENTITIES),
        (ownership::admin::MintCap::definition, WITH_IDENTITIES),
        (ownership::admin::Mark::definition, WITH_IDENTITIES),
        (ownership::multisig::Mark::definition, WITH_IDENTITIES),
    ]);
}

#[test]
#[ignore = "needs z3, and minutes"]
fn the_owned_games_are_proved() {
    prove_and_reach_each(&[
        (ownership::shared::SharedGame::definition, WITH_IDENTITIES),
        (ownership::admin::AdminGame::definition, WITH_IDENTITIES),
        (ownership::multisig::MultisigGame::definition, WITH_IDENTITIES),
    ]);
}

#[test]
#[ignore = "needs z3"]
fn with_z3_the_games_and_the_airdrop_are_proved() {
    prove_and_reach_each(&[
        (tictactoe_compact::TicTacToe::definition, Target::all()),
        (tictactoe::TicTacToe::definition, Target::all()),
        (wager::Wager::definition, Target::all()),
        (airdrop::Airdrop::definition, Target::all()),
    ]);
}

#[test]
#[ignore = "needs z3"]
fn with_z3_the_large_arrays_and_maps_are_proved() {
    prove_and_reach_each(&[
        (ultimate::Ultimate::definition, &[Target::OpCatLayer, Target::BitcoinCash]),
        (ledger::Ledger::definition, &[Target::OpCatLayer, Target::BitcoinCash]),
    ]);
}

contract! {
    Pair {
        identity Minted;
        state Half { size: Int<0, 9> }
        method Both {} => |_, half, _, ctx| {
            outputs_then_any([successor(least_coin_value(), half)])
                .check("they are two", ctx.kin(half, 3).count().eq(2))
        };
        method Join {} => |_, _, _, ctx| ctx.defer();
    }
}

#[test]
#[ignore = "needs z3, and minutes"]
fn a_count_of_exactly_two_kin_is_proved() {
    prove_and_reach_each(&[(Pair::definition, WITH_IDENTITIES)]);
}

#[test]
#[ignore = "needs z3, and minutes"]
fn on_tapscript_the_large_arrays_and_maps_are_proved() {
    prove_and_reach_each(&[
        (ultimate::Ultimate::definition, &[Target::Tapscript]),
        (ledger::Ledger::definition, &[Target::Tapscript]),
    ]);
}

#[test]
#[ignore = "needs cvc5"]
fn with_cvc5_the_auction_is_proved_too() {
    for &target in Target::all() {
        let artifact = build_artifact(auction::Auction, target).unwrap();
        let proof = Prover::new().solver("cvc5").prove(&artifact).unwrap();
        proof.assert_proved();
        assert!(serde_json::to_string(&proof).unwrap().contains("\"solver\":\"cvc5 "));
    }
}

#[test]
#[ignore = "needs z3"]
fn with_z3_a_released_artifact_is_proved() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1/tapscript.artifact.json");
    prove(&Artifact::load(path).unwrap()).unwrap().assert_proved();
}

#[test]
#[ignore = "needs z3"]
fn with_z3_what_is_not_decided_is_not_proved() {
    let counter = build_artifact(Counter, Target::Tapscript).unwrap();
    let proof = Prover::new().timeout(std::time::Duration::ZERO).prove(&counter).unwrap();
    assert_eq!(proof.verdict(), Verdict::NotProved);
    assert!(proof.to_string().contains("did not decide in time"), "{proof}");
}

#[test]
#[ignore = "needs z3"]
fn with_z3_only_a_whole_proof_of_the_same_artifact_is_taken_from_the_cache() {
    let folder = tempfile::tempdir().unwrap();
    let prover = Prover::new().cache(folder.path().join("proofs"));
    let is_cached = |prover: &Prover, target| {
        let proof = prover.prove(&build_artifact(Counter, target).unwrap()).unwrap();
        proof.assert_proved();
        proof.to_string().contains("from the cache")
    };
    assert!(!is_cached(&prover.clone().only(Theorem::Soundness), Target::BitcoinCash));
    assert!(!is_cached(&prover, Target::BitcoinCash));
    assert!(is_cached(&prover, Target::BitcoinCash));
    assert!(!is_cached(&prover, Target::OpCatLayer));
    for entry in std::fs::read_dir(folder.path().join("proofs")).unwrap() {
        std::fs::write(entry.unwrap().path(), "{\"version\": 1").unwrap();
    }
    assert!(!is_cached(&prover, Target::BitcoinCash));
}
