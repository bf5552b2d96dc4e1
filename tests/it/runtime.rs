//! Deploying, attaching, following and signing, with and without the contract's source.

use covenantry::chain::{Flags, Transaction};
use covenantry::contracts::counter::{Count, Counter, Increment};
use covenantry::contracts::tictactoe_compact::{Game, Move, Players, TicTacToe};
use covenantry::contracts::vault;
use covenantry::prelude::*;
use covenantry::{Signer, WalletError};

use crate::party::{FUNDS, Party, built, world};

fn game(target: Target, alice: &Party, bob: &Party) -> Instance<TicTacToe> {
    let players = Players { alice: alice.public(), bob: bob.public() };
    alice.deploy(&built(TicTacToe, target), players, Game::START, 10_000).unwrap()
}

#[test]
fn an_artifact_alone_is_enough_to_deploy_attach_call_and_follow() {
    for &target in Target::all() {
        let (chain, alice, bob) = world(target);
        let artifact = Artifact::from_json(&built(TicTacToe, target).to_json()).unwrap();
        let props = named! { bob: bob.public(), alice: alice.public().to_string() };
        let start = Dynamic::from(
            serde_json::json!({ "board": [0, 0, 0, 0, 0, 0, 0, 0, 0], "is_alice_turn": true }),
        );
        let first = alice.deploy(&artifact, props.clone(), start, 10_000).unwrap();
        let call = DynamicCall::new("move", named! { player_sig: alice.sig(), n: 4 });
        let outpoint = alice.call(&first, call.clone()).unwrap().next.unwrap().outpoint();

        let bobs = artifact.attach(&chain, props, outpoint).unwrap();
        assert_eq!(
            bobs.state().to_string(),
            "{ board: [0, 0, 0, 0, 1, 0, 0, 0, 0], is_alice_turn: false }"
        );
        let last = bob
            .call(
                &bobs,
                DynamicCall::new("move", named! { n: 0, player_sig: Sig::of(bob.public()) }),
            )
            .unwrap();
        let followed = first.follow(&chain).unwrap();
        assert_eq!((followed.calls.len(), followed.calls[0].call()), (2, call));
        assert_eq!(followed.current, last.next);
    }
}

#[test]
fn a_malformed_call_is_named_before_anything_runs() {
    let (_, alice, bob) = world(Target::OpCatLayer);
    let game = game(Target::OpCatLayer, &alice, &bob);
    let sig = alice.sig();
    for (method, args, expected) in [
        ("move", named! { player_sig: sig.clone() }, "`Move.n` is missing"),
        (
            "move",
            named! { player_sig: sig.clone(), n: 1, m: 2 },
            "`Move.m` is not one of the fields",
        ),
        ("move", named! { player_sig: sig, n: true }, "`Move.n` must be `Int<0, 8>`, not true"),
        ("jump", named! {}, "there is no method `jump`; the methods are `move`"),
    ] {
        assert_eq!(
            alice.call(&game, DynamicCall::new(method, args)).unwrap_err().to_string(),
            expected
        );
    }
}

#[test]
fn a_bad_deployment_moves_no_money() {
    for &target in Target::all() {
        let (chain, alice, _) = world(target);
        let artifact = built(TicTacToe, target);
        let players = Players { alice: alice.public(), bob: alice.public() };
        let error = alice
            .deploy(&artifact, players.clone(), Game { board: [3; 9], ..Game::START }, 5_000)
            .unwrap_err();
        assert_eq!(error.to_string(), "`Game.board[0]` is 3, outside `Int<0, 2>`");
        let off_curve = named! { alice: alice.public(), bob: [&[2_u8][..], &[0; 32]].concat() };
        let start = named! { board: [0; 9], is_alice_turn: true };
        let error = alice.deploy(&artifact.dynamic(), off_curve, start, 5_000).unwrap_err();
        assert!(error.to_string().starts_with("`Players.bob` is no usable key"), "{error}");
        let error = alice.deploy(&artifact, players.clone(), Game::START, FUNDS).unwrap_err();
        assert!(
            matches!(error, CallError::Wallet(WalletError::InsufficientFunds { .. })),
            "{error}"
        );
        let elsewhere = build_artifact(
            TicTacToe,
            *Target::all().iter().find(|other| **other != target).unwrap(),
        )
        .unwrap();
        assert!(matches!(
            alice.deploy(&elsewhere, players, Game::START, 5_000),
            Err(CallError::WrongTarget { .. })
        ));
        assert_eq!(chain.balance(alice.public()), FUNDS);
    }
}

#[test]
fn a_deployment_that_would_strand_a_tapscript_coin_is_refused() {
    let chain = MemoryProvider::new(Target::Tapscript);
    let artifact = built(Counter, Target::Tapscript);
    let [legacy, scattered] = ["legacy", "scattered"].map(Key::from_seed);
    chain.mint(vec![TxOut::p2pkh(1_000_000, legacy.public())]).unwrap();
    chain.mint(vec![Address::p2wpkh(scattered.public()).output(10_000); 20]).unwrap();
    for key in [legacy, scattered] {
        let wallet = Wallet::new(&chain, &key);
        let deploy = || wallet.deploy(&artifact, (), Count { count: 0 }, 100_000);
        assert!(matches!(deploy(), Err(CallError::Wallet(WalletError::UnusableCoins { .. }))));
        wallet.sweep(&wallet.address()).unwrap();
        wallet.call(&deploy().unwrap(), Increment {}).unwrap();
    }
}

#[test]
fn the_largest_tapscript_deployment_that_is_allowed_can_be_spent() {
    let chain = MemoryProvider::new(Target::Tapscript);
    let keys = ["a", "b", "c", "d", "e"].map(Key::from_seed);
    for key in &keys {
        chain.fund(key.public(), 50_000).unwrap();
    }
    let stakes: Vec<_> = keys[1..].iter().map(|key| (key.public(), 10_000)).collect();
    let wallet = Wallet::new(&chain, &keys[0]);
    let artifact = built(Counter, Target::Tapscript);
    let mut joint =
        wallet.draft_deployment(&artifact, (), Count { count: 0 }, 50_000, &stakes).unwrap();
    keys.iter().for_each(|key| joint.sign(key).unwrap());
    wallet.call(&joint.send(&chain).unwrap(), Increment {}).unwrap();
}

#[test]
fn attaching_checks_the_script_the_props_and_the_state() {
    for &target in Target::all() {
        let (chain, alice, bob) = world(target);
        let game = game(target, &alice, &bob);
        let why = |props: Players, outpoint| {
            game.artifact().attach(&chain, props, outpoint).unwrap_err().to_string()
        };
        assert!(
            why(Players { alice: bob.public(), bob: alice.public() }, game.outpoint())
                .contains("other props")
        );
        assert!(
            why(game.props(), OutPoint { vout: 9, ..game.outpoint() }).contains("no such output")
        );
        assert!(why(game.props(), OutPoint::null()).contains("no such transaction"));
        let bare =
            chain.mint(vec![TxOut::new(5_000, game.locking().script())]).unwrap()[0].outpoint;
        let lack =
            if chain.target() == Target::BitcoinCash { "no NFT" } else { "state is malformed" };
        assert!(why(game.props(), bare).contains(lack));

        let with =
            |state| game.artifact().attach_with_state(&chain, game.props(), game.outpoint(), state);
        assert_eq!(with(Game::START).unwrap(), game);
        assert!(
            with(Game { is_alice_turn: false, ..Game::START })
                .unwrap_err()
                .to_string()
                .contains("another state")
        );
    }
}

#[test]
fn a_declared_initial_state_is_checked_through_the_coins_history() {
    use vault::*;
    let (chain, alice, bob) = world(Target::Tapscript);
    let artifact = built(Vault, Target::Tapscript);
    let custody = Custody { owner: alice.public(), canceller: bob.public(), delay: 5 };
    let pending = Status { pending: true, destination: [7; 20] };
    assert!(
        alice
            .deploy(&artifact, custody.clone(), pending.clone(), 9_000)
            .unwrap_err()
            .to_string()
            .contains("must start in")
    );

    let idle = alice.deploy(&artifact, custody.clone(), Status::IDLE, 9_000).unwrap();
    let receipt =
        alice.call(&idle, Request { owner_sig: alice.sig(), destination: [7; 20] }).unwrap();
    let attached =
        artifact.attach(&chain, custody.clone(), OutPoint::new(receipt.txid, 0)).unwrap();
    assert_eq!(attached.state(), &pending);

    let forged = chain.mint(receipt.transaction.outputs).unwrap()[0].outpoint;
    let forged = artifact.attach_with_state(&chain, custody.clone(), forged, pending).unwrap();
    let laundered = bob.call(&forged, Cancel { cancel_sig: bob.sig() }).unwrap().next.unwrap();
    for coin in [forged, laundered] {
        let error = artifact.attach(&chain, custody.clone(), coin.outpoint()).unwrap_err();
        assert!(error.to_string().contains("declared initial state"), "{error}");
    }
}

#[test]
fn following_goes_by_outpoint_through_a_reorganisation() {
    for &target in Target::all() {
        let (chain, alice, bob) = world(target);
        let game = game(target, &alice, &bob);
        let undone = alice.call(&game, Move { player_sig: alice.sig(), n: 0 }).unwrap();
        chain.reorganize(1).unwrap();
        chain.evict(undone.txid);
        assert!(matches!(
            undone.next.unwrap().follow(&chain),
            Err(CallError::NotAnInstance { .. })
        ));
        assert_eq!(game.follow(&chain).unwrap().current.as_ref(), Some(&game));
        alice.call(&game, Move { player_sig: alice.sig(), n: 8 }).unwrap();
        assert_eq!(game.follow(&chain).unwrap().current.unwrap().state().board[8], 1);
    }
}

#[test]
fn a_spend_that_computes_its_items_cannot_hide_from_a_follower() {
    let (chain, alice, bob) = world(Target::OpCatLayer);
    chain.set_policy(false);
    let game = game(Target::OpCatLayer, &alice, &bob);
    let mut signed =
        alice.sign(alice.draft(&game, Move { player_sig: alice.sig(), n: 3 }).unwrap()).unwrap();
    // A spare item underneath, and `OP_SWAP` twice.
    signed.inputs[0].script_sig =
        [&[0x57], &signed.inputs[0].script_sig[..], &[0x7c, 0x7c]].concat();
    chain.broadcast(&signed).unwrap();
    assert_eq!(game.follow(&chain).unwrap().calls[0].args::<Move>().unwrap().n, 3);
}

#[test]
fn observing_refuses_what_is_no_call() {
    for &target in Target::all() {
        let (_, alice, bob) = world(target);
        let game = game(target, &alice, &bob);
        let honest = alice
            .sign(alice.draft(&game, Move { player_sig: alice.sig(), n: 3 }).unwrap())
            .unwrap();
        let edits: [fn(&mut Transaction); 3] = [
            |transaction| transaction.outputs[0].value -= 1,
            |transaction| transaction.inputs.swap(0, 1),
            |transaction| {
                (transaction.inputs[0].script_sig, transaction.inputs[0].witness) = (vec![], vec![])
            },
        ];
        for edit in edits {
            let mut altered = Transaction::clone(&honest);
            edit(&mut altered);
            assert!(matches!(game.observe(&altered), Err(CallError::NotACall(_))));
        }
    }
}

#[test]
fn the_quote_is_the_fee_and_covers_the_signed_size() {
    for &target in Target::all() {
        let (chain, alice, bob) = world(target);
        let game = game(target, &alice, &bob);
        let call = Move { player_sig: alice.sig(), n: 4 };
        let quote = bob.quote_call(&game, call.clone()).unwrap();
        let receipt = bob.call(&game, call).unwrap();
        assert_eq!(
            (receipt.fee, chain.balance(bob.public())),
            (Some(quote.fee), FUNDS - quote.fee)
        );
        let spare = quote.vsize.checked_sub(receipt.transaction.vsize(target));
        assert!(spare.is_some_and(|spare| spare <= 12), "{spare:?}");
    }
}

#[test]
fn a_signature_can_be_made_elsewhere_and_goes_stale_with_the_transaction() {
    for &target in Target::all() {
        let (chain, alice, bob) = world(target);
        let game = game(target, &alice, &bob);
        let mut draft =
            bob.draft(&game, Move { player_sig: Sig::of(alice.public()), n: 4 }).unwrap();
        assert!(
            matches!(bob.submit(draft.clone()), Err(CallError::MissingSignature(key)) if key == alice.public())
        );

        let request = draft.requests().unwrap().remove(0);
        let signature = match target {
            Target::Tapscript => alice.key.sign_schnorr(&request.digest).unwrap().to_vec(),
            _ => alice.key.sign_ecdsa(&request.digest).unwrap(),
        };
        draft.add_signature(request, signature);
        let mut changed = draft.clone();
        changed.outputs[1].value -= 1;
        assert!(matches!(bob.submit(changed), Err(CallError::MissingSignature(_))));
        assert!(draft.sign(&Key::from_seed("stranger")).is_err());
        draft.sign(&bob.key).unwrap();
        draft.complete().unwrap().send(&chain).unwrap();
    }
}

#[test]
fn ten_thousand_tapscript_spends_pass_with_their_time_locks_intact() {
    let timed = Definition::new("Timed").method("run", <()>::ty(), |_, _, _, ctx| {
        outputs([p2pkh_output(ctx.value, [1_u8; 20])]).after_height(900).after_blocks(1)
    });
    let artifact = build_artifact(timed, Target::Tapscript).unwrap();
    let (chain, alice, _) = world(Target::Tapscript);
    chain.set_history_limit(Some(10));
    let script = artifact.locking(&named! {}).unwrap().script().to_vec();
    for _ in 0..10_000 {
        let outpoint = chain.mint(vec![TxOut::new(1_000, script.clone())]).unwrap()[0].outpoint;
        let coin = artifact.attach(&chain, named! {}, outpoint).unwrap();
        let spend = alice.call(&coin, DynamicCall::new("run", ())).unwrap().transaction;
        assert_eq!(
            (spend.lock_time, spend.inputs[0].sequence, spend.inputs[1].sequence >> 31),
            (900, 1, 1)
        );
    }
}

#[test]
fn a_signed_call_gives_its_spend_case() {
    for &target in Target::all() {
        let (_, alice, bob) = world(target);
        let game = game(target, &alice, &bob);
        for (player, valid) in [(&alice, true), (&bob, false)] {
            let draft = alice.draft(&game, Move { player_sig: player.sig(), n: 4 }).unwrap();
            assert_eq!(draft.is_allowed(), valid);
            assert_eq!(
                alice.sign(draft).unwrap().spend_case().unwrap().verify(Flags::Strict).is_ok(),
                valid
            );
        }
    }
}

#[test]
fn public_types_cross_threads() {
    fn shared<T: Send + Sync + std::fmt::Debug>() {}
    shared::<(
        Artifact<TicTacToe>,
        Instance<TicTacToe>,
        covenantry::Draft,
        covenantry::Receipt,
        Definition,
    )>();
    shared::<(CallError, covenantry::BuildError, covenantry::ArtifactError)>();
}
