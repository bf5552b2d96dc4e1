//! Coins that split and merge: their builds, their limits, and following them.

use covenantry::check::{Adversary, Coins, Explorer};
use covenantry::contracts::token::{self, Holding, Issue, Mint, Minted, Minter, Token};
use covenantry::prelude::*;

use crate::party::*;

const LAYER: Target = Target::OpCatLayer;

contract! {
    /// Satoshis that divide and gather, with no identity.
    Heap {
        state Depth { halvings: Int<0, 9> } = Depth { halvings: 0 };
        method Halve { tip: Amount } => |_, depth, args, ctx| {
            ctx.float();
            let half = || successor((ctx.value - args.tip) / 2, expr!(Depth { halvings: depth.halvings + 1 }));
            outputs_then_any([half(), p2pkh_output(args.tip, [7_u8; 20]).only_if(args.tip.gt(0)), half()])
        };
        method Gather {} => |_, depth, _, ctx| {
            let kin = ctx.kin(depth, 3);
            let halvings = kin.fold(lit(9), |least, each| min(least, each.halvings));
            outputs_then_any([successor(kin.value(), expr!(Depth { halvings }))])
                .check("all are parts", kin.every(|each| each.halvings.gt(0)))
                .emit(expr!(Gathered { coins: kin.count() }))
        };
        method Follow {} => |_, _, _, ctx| ctx.defer();
    }
}

record! {
    Gathered { coins: Int<1, 3> }
}

contract! {
    /// Divides with a fixed seat.
    Cell {
        identity Genesis;
        method Divide {} => |_, state, _, _| outputs([successor(1, state), successor(2, state)]);
    }
}

contract! {
    /// Prescribes an output that a `Heap` could prescribe too.
    Tipper {
        method Tip {} => |_, _, _, _| outputs_then_any([p2pkh_output(50, [7_u8; 20])]);
    }
}

fn heap(party: &Party, sats: u64) -> Instance<Heap> {
    party.deploy(&built(Heap, LAYER), (), Depth { halvings: 0 }, sats).unwrap()
}

fn values(coins: &[Instance<Heap>]) -> Vec<(u64, i64)> {
    coins.iter().map(|coin| (coin.value(), coin.state().halvings)).collect()
}

#[test]
fn a_fold_sees_each_coin_once_and_observers_see_the_same() {
    let (chain, alice, _) = world(LAYER);
    let whole = heap(&alice, 8_100);
    let mut news = whole.subscribe();
    let halves = alice.call(&whole, Halve { tip: 100 }).unwrap();
    assert_eq!(halves.payouts().iter().map(|output| output.value).collect::<Vec<_>>(), [100]);
    let halves = halves.successors();
    let quarters = alice.call(&halves[1], Halve { tip: 0 }).unwrap().successors();
    assert_eq!(values(&quarters), [(2_000, 2), (2_000, 2)]);
    for coin in halves.iter().chain(&quarters) {
        assert_eq!(&whole.artifact().attach(&chain, (), coin.outpoint()).unwrap(), coin);
    }
    news.poll(&chain).unwrap();
    assert_eq!(news.instances(&whole.artifact()).len(), 3);

    let two = || alice.joint(&quarters[0], Gather {}).with(&quarters[1], Follow {});
    assert_refused(two().with(&heap(&alice, 5), Follow {}).send(), Check::Named("all are parts"));
    let all = two().with(&halves[0], Follow {});
    let gathered = all.send().unwrap();
    assert_eq!(values(&gathered.successors()), [(8_000, 1)]);
    let seen = quarters[0].observe(&gathered.transaction).unwrap();
    assert_eq!(seen.events_of::<Gathered>(), [Gathered { coins: 3 }]);
    assert!(halves[0].observe(&gathered.transaction).unwrap().next.is_none());
    assert_eq!(news.poll(&chain).unwrap().len(), 1);
    assert_eq!(news.instances(&whole.artifact()), gathered.successors());
}

#[test]
fn a_coin_past_the_most_kin_is_refused_and_not_lost() {
    let (_, alice, _) = world(LAYER);
    let halves = |_| alice.call(&heap(&alice, 100), Halve { tip: 0 }).unwrap().successors();
    let coins: Vec<_> = (0..2).flat_map(halves).collect();
    let gather = alice.joint(&coins[0], Gather {});
    let error =
        coins[1..].iter().fold(gather, |all, it| all.with(it, Follow {})).send().unwrap_err();
    assert!(error.script_failure().is_some());
    assert!(error.to_string().contains("no later coin of its kind counts it"), "{error}");
}

#[test]
fn independent_coins_get_outputs_of_their_own_up_to_the_limit() {
    let (_, alice, _) = world(LAYER);
    let coins: Vec<_> = (0..10).map(|_| heap(&alice, 100)).collect();
    let halve = |coins: &[Instance<Heap>]| {
        let first = alice.joint(&coins[0], Halve { tip: 0 });
        coins[1..].iter().fold(first, |all, coin| all.with(coin, Halve { tip: 0 })).send()
    };
    assert_refused(halve(&coins), Check::Inputs);
    let receipt = halve(&coins[1..]).unwrap();
    assert_eq!(receipt.next.unwrap().outpoint().vout, 16);
}

#[test]
fn a_fixed_seat_shares_no_transaction_with_a_floating_coin() {
    let (_, alice, _) = world(LAYER);
    let tipper = alice.deploy(&built(Tipper, LAYER), (), (), 100).unwrap();
    let both = alice.joint(&heap(&alice, 150), Halve { tip: 50 }).with(&tipper, Tip {});
    let error = both.send().unwrap_err();
    assert_eq!(error.script_failure().map(|failure| failure.input), Some(1), "{error}");
    assert!(error.to_string().contains("input 0 must have this coin's script"), "{error}");
}

#[test]
fn several_successors_of_a_fixed_seat_keep_the_identity() {
    let (chain, alice, _) = world(LAYER);
    let cells = built(Cell, LAYER);
    let first = alice.deploy(&cells, (), (), 10).unwrap();
    for half in alice.call(&first, Divide {}).unwrap().successors() {
        alice.call(&half, Divide {}).unwrap();
    }
    assert_eq!(cells.find(&chain, (), first.identity().unwrap()).unwrap().len(), 4);
}

#[test]
fn tapscript_says_why_it_cannot_split() {
    let twins = Definition::new("Twins").method("divide", <()>::ty(), |_, state, _, _| {
        outputs([successor(1_000, state), successor(1_000, state)])
    });
    for definition in [twins, Heap::definition()] {
        let error = build_artifact(definition, Target::Tapscript).unwrap_err().to_string();
        assert!(error.contains("room for one state, so a coin has only one successor"), "{error}");
    }
}

#[test]
fn each_mistake_in_floating_is_named() {
    type Body = fn(Expr<Any>, Ctx) -> Outcome<Any>;
    let counts: Body = |state, ctx| any_outputs().evaluate(ctx.kin(state, 2).count());
    let names: Body = |_, ctx| any_outputs().evaluate(ctx.before::<Heap>(1, [0_u8; 32]).value());
    let defers: Body = |_, ctx| ctx.defer();
    #[rustfmt::skip]
    let cases: [(&[Body], &str); 12] = [
        (&[counts, |_, _| any_outputs()], "`m1` has a fixed seat, in a contract that floats"),
        (&[defers], "no method counts a coin that defers"),
        (&[counts, defers, names], "could be taken for this method's companion"),
        (&[counts, |_, ctx| ctx.defer().paying(data_output(b"x"))], "can have no outputs or kin"),
        (&[counts, |_, ctx| branches([when(ctx.value.eq(1), any_outputs())], ctx.defer())], "in each of its branches"),
        (&[|state, ctx| any_outputs().evaluate(ctx.kin(state, 17).count())], "counts 2 to 16 coins, not 17"),
        (&[|_, ctx| any_outputs().evaluate(ctx.kin(ctx.value, 2).count())], "the method's own state"),
        (&[|_, ctx| any_outputs().evaluate(ctx.before::<Heap>(2, [0_u8; 32]).value())], "the inputs right before"),
        (&[|_, ctx| any_outputs().evaluate(ctx.before::<Cell>(1, [0_u8; 32]).value())], "`Cell` has fixed seats"),
        (&[|_, ctx| any_outputs().evaluate(ctx.companion::<Heap>(1, [0_u8; 32]).value())], "`Heap` floats"),
        (&[|_, ctx| { ctx.seat(1, 2); any_outputs().evaluate(ctx.companion::<Cell>(0, [0_u8; 32]).output_count()) }], "named with `ctx.before`"),
        (&[|state, ctx| { ctx.float(); outputs(vec![successor(1, state); 8]) }], "limit of 7 outputs"),
    ];
    for (bodies, expected) in cases {
        let add = |all: Definition, (at, body): (usize, &Body)| {
            all.method(format!("m{at}"), <()>::ty(), |_, state, _, ctx| body(state, ctx))
        };
        let error = bodies.iter().enumerate().fold(Definition::new("Wrong"), add).validate();
        let error = error.expect_err(expected).to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_saved_artifact_spends_floating_coins() {
    let (chain, alice, _) = world(LAYER);
    let halves = alice.call(&heap(&alice, 100), Halve { tip: 0 }).unwrap().successors();
    let loaded =
        Artifact::from_json(&built(Heap, LAYER).to_json()).unwrap().typed::<Heap>().unwrap();
    let [one, other] = [0, 1].map(|at| loaded.attach(&chain, (), halves[at].outpoint()).unwrap());
    assert_eq!(
        alice.joint(&one, Gather {}).with(&other, Follow {}).send().unwrap().next.unwrap().value(),
        100
    );
}

fn minter_of(alice: &Party, cap: i64) -> Instance<Minter> {
    let script = built(Token, LAYER).locking(&()).unwrap();
    let terms = Issue { token: script.id(), issuer: alice.public(), cap };
    alice.deploy(&built(Minter, LAYER), terms, Minted { total: 0 }, 1).unwrap().paying(script)
}

fn token_explorer<'a>(
    chain: &MemoryProvider,
    alice: &Party,
    bob: &Party,
    burnt: &[i64],
) -> Explorer<'a, Minter> {
    let (minters, tokens) = (built(Minter, LAYER), built(Token, LAYER));
    let owners = [alice, bob].map(|party| token::owner(party.public()));
    let minter = minter_of(alice, 2);
    Explorer::new(chain, &minter)
        .following(&tokens)
        .signer("alice", &alice.key)
        .signer("bob", &bob.key)
        .domain("mint", "coin.owner", [owners[0]])
        .domain("mint", "coin.amount", [2])
        .domain("transfer", "to[0].owner", owners)
        .domain("transfer", "to[0].amount", [1, 2, 3])
        .domain("transfer", "to[1].owner", [owners[0]])
        .domain("transfer", "to[1].amount", [0, 1])
        .domain("transfer", "burnt", burnt.to_vec())
        .invariant_of_all("the supply is what was minted", move |coins: &Coins| {
            token::balance(&coins.of(&tokens)) == coins.of(&minters)[0].state().total.into()
        })
}

#[test]
fn no_sequence_of_calls_changes_a_tokens_supply() {
    let (chain, alice, bob) = world(LAYER);
    let found = token_explorer(&chain, &alice, &bob, &[0]).run().unwrap();
    found.assert_holds();
    // No coin; one of two tokens, with either owner; and two coins, with any owners.
    assert_eq!(found.states, 6);
    assert!(found.to_dot().contains(" with join"), "no merge was accepted");
}

#[test]
fn a_search_finds_the_calls_that_change_a_supply_and_replays_them() {
    let (chain, alice, bob) = world(LAYER);
    let explorer = token_explorer(&chain, &alice, &bob, &[1]).max_states(2);
    let violation = explorer.run().unwrap().violations.remove(0);
    assert_eq!(violation.rule, "the supply is what was minted");
    let steps = violation.trail.steps();
    assert_eq!(
        violation.trail.calls.iter().map(|it| &it.method[..]).collect::<Vec<_>>(),
        ["mint", "transfer"]
    );
    assert_eq!(explorer.play_steps(&steps).unwrap(), Some(violation));
}

#[cfg(feature = "proptest")]
#[test]
fn random_steps_merge_coins_and_keep_their_satoshis() {
    use covenantry::check::strategy;
    use proptest::test_runner::{Config, TestRunner};
    let (chain, alice, _) = world(LAYER);
    let (heaps, merges) = (built(Heap, LAYER), std::sync::Mutex::new(0));
    let whole = heap(&alice, 4_096);
    let explorer = Explorer::new(&chain, &whole)
        .domain("halve", "tip", [0])
        .inspect(|_, call| *merges.lock().unwrap() += usize::from(call.args::<Follow>().is_some()))
        .invariant_of_all("no satoshi is lost", |coins| {
            coins.of(&heaps).iter().map(Instance::value).sum::<u64>() == 4_096
        });
    let config = Config { cases: 6, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRunner::deterministic().new_rng());
    let play = |steps: Vec<_>| {
        assert_eq!(explorer.play_steps(&steps).unwrap(), None);
        Ok(())
    };
    runner.run(&strategy::steps(&explorer, 20).unwrap(), play).unwrap();
    assert!(*merges.lock().unwrap() > 0);
}

#[test]
fn the_token_keeps_within_its_sizes_however_long_its_history() {
    let (chain, alice, _) = world(LAYER);
    let (minter, owner) = (minter_of(&alice, 100), token::owner(alice.public()));
    let pay = |amount: i64| {
        let coins =
            token::coins(&chain, &built(Token, LAYER), minter.name().unwrap(), owner).unwrap();
        token::transfer(&alice, &alice.key, &coins, Holding { owner, amount })
    };
    alice.call(&minter, Mint { sig: alice.sig(), coin: Holding { owner, amount: 100 } }).unwrap();
    for amount in [10, 20, 30] {
        assert!(pay(amount).unwrap().transaction.vsize(LAYER) <= 3_500);
    }
    assert!(pay(101).unwrap_err().to_string().contains("one transaction can spend 100"));
    let merged = pay(100).unwrap().transaction;
    assert_eq!(merged.inputs.len(), 5);
    assert!(merged.vsize(LAYER) <= 7_000);
}

#[test]
fn the_adversary_respects_what_the_source_allows() {
    let (_, alice, _) = world(LAYER);
    let attack = |code: Option<Code>| {
        let faucet =
            Definition::new("Faucet").method("drip", <()>::ty(), |_, _, _, _| match code {
                Some(code) => any_outputs().allow(code, "it is a gift"),
                None => any_outputs(),
            });
        let coin =
            alice.deploy(&build_artifact(faucet, LAYER).unwrap(), named! {}, named! {}, 9_000);
        let draft = alice.draft(&coin.unwrap(), DynamicCall::new("drip", ())).unwrap();
        Adversary::new().bytes_per_item(1).attack(&draft).unwrap().harmful.len()
    };
    assert!(attack(None) > 0 && attack(Some(Code::Dust)) > 0);
    assert_eq!(attack(Some(Code::FreeOutputs)), 0);
}

contract! {
    /// Has no outputs of its own, and cares about a heap's.
    Witness {
        props Watched { heap: Hash256 }
        method Attest {} => |watched, _, _, ctx| {
            any_outputs().check("a large half", ctx.before::<Heap>(1, watched.heap).next_value(0).eq(50))
        };
    }
}

#[test]
fn a_method_with_no_outputs_cannot_be_shown_a_false_successor() {
    let (_, alice, _) = world(LAYER);
    let whole = heap(&alice, 100);
    let watched = Watched { heap: whole.locking().id() };
    let witness = alice.deploy(&built(Witness, LAYER), watched, (), 1).unwrap();
    let mut draft =
        alice.joint(&witness, Attest {}).with(&whole, Halve { tip: 0 }).draft().unwrap();
    let passes = |call: &covenantry::runtime::SignedCall<Witness>| {
        let verdict =
            call.spend_case().unwrap().trace(1, covenantry::chain::Flags::Consensus, |_| {});
        verdict.unwrap().is_ok()
    };
    let honest = alice.sign(draft.clone()).unwrap();
    assert!(passes(&honest));
    draft.outputs[0].value -= 1;
    let altered = alice.sign(draft).unwrap();
    for (at, item) in honest.items().into_iter().enumerate() {
        let mut lie = altered.clone();
        lie.edit_items(|items| items[at] = item);
        assert!(!passes(&lie), "item {at} hides the change");
    }
}

#[test]
fn a_coin_that_is_burnt_cannot_be_counted_as_kin() {
    let (_, alice, _) = world(LAYER);
    let (minter, owner) = (minter_of(&alice, 100), token::owner(alice.public()));
    let (key, hers) = (alice.public(), |amount| Holding { owner, amount });
    let minted = alice.call(&minter, Mint { sig: alice.sig(), coin: hers(100) }).unwrap();
    let transfer =
        |to: [i64; 2], burnt| token::Transfer { key, sig: alice.sig(), to: to.map(hers), burnt };
    let coins = alice.call(&minted.minted(&built(Token, LAYER))[0], transfer([60, 40], 0));
    let coins = coins.unwrap().successors();
    let burning = alice.draft(&coins[1], transfer([0, 0], 40)).unwrap().inputs[0].sequence;
    let merge = alice.joint(&coins[0], transfer([100, 0], 0));
    let mut draft = merge.with(&coins[1], token::Join { key, sig: alice.sig() }).draft().unwrap();
    let counts = |draft: &covenantry::Draft<Token>| {
        let case = alice.sign(draft.clone()).unwrap().spend_case().unwrap();
        case.trace(1, covenantry::chain::Flags::Consensus, |_| {}).unwrap().is_ok()
    };
    assert!(counts(&draft));
    draft.inputs[0].sequence = burning;
    assert!(!counts(&draft));
}
