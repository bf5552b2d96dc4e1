//! Each construct of the language, through real spends, on every target and at both levels.

mod bits;
mod narrowing;
mod observed;
mod signatures;

use std::sync::Arc;

use covenantry::dsl::{IntoExpr, Record};
use covenantry::ir::Sighash;
use covenantry::prelude::*;
use covenantry::{IBig, Level, Receipt, build_artifact_at};

use crate::party::{Party, assert_refused, built, world};

/// A deployed contract, on a chain that relays anything valid.
struct Rig {
    chain: Arc<MemoryProvider>,
    alice: Party,
    bob: Party,
    coin: Instance,
}

const VALUE: u64 = 10_000;

fn dynamic<R: Record>(record: &R) -> Dynamic {
    Dynamic::of(&R::ty(), &R::to_value(record))
}

fn rigs_on(targets: &[Target], definition: &Definition, state: Dynamic) -> Vec<Rig> {
    let builds = targets
        .iter()
        .flat_map(|&target| [Level::Plain, Level::Optimised].map(|level| (target, level)));
    let rigs = builds.map(|(target, level)| {
        let (chain, alice, bob) = world(target);
        let artifact = build_artifact_at(definition.clone(), target, level).unwrap();
        let coin = alice.deploy(&artifact, named! {}, state.clone(), VALUE).unwrap();
        Rig { chain, alice, bob, coin }
    });
    rigs.collect()
}

/// A contract with the state `S` and one method, `run`.
fn rigs<S: Record, A: Record>(
    state: S,
    body: impl FnOnce(Expr<S>, Expr<A>, Ctx) -> Outcome<Any>,
) -> Vec<Rig> {
    let definition = Definition::new("Test").state(S::ty());
    let definition = definition
        .method("run", A::ty(), |_, state, args, ctx| body(state.cast(), args.cast(), ctx));
    rigs_on(Target::all(), &definition, dynamic(&state))
}

impl Rig {
    /// Calls `run` on a copy of the chain.
    fn run(&self, args: Dynamic) -> Result<Receipt, CallError> {
        Wallet::new(self.chain.fork(), &self.alice.key)
            .call(&self.coin, DynamicCall::new("run", args))
    }

    fn state_after(&self, args: Dynamic) -> Dynamic {
        self.run(args).unwrap().next.unwrap().state().clone()
    }
}

record! {
    Two { x: Int<-200, 200>, y: Int<-200, 200> }
    Answer { answer: Int<-50_000, 50_000> }
    Flag { flag: bool }
}

#[track_caller]
fn assert_computes<R: IntoExpr<Kind = Int>>(
    script: fn(Expr<Int>, Expr<Int>) -> R,
    host: fn(i64, i64) -> Option<i64>,
) {
    let body = |_, args: Expr<Two>, _| next(expr!(Answer { answer: script(args.x, args.y) }).any());
    for rig in rigs(Answer { answer: 0 }, body) {
        for (x, y) in [(-7, 2), (7, -2), (7, 0), (0, 5), (127, 128), (-128, -1), (200, 200)] {
            match host(x, y) {
                Some(answer) => {
                    assert_eq!(rig.state_after(named! { x, y }), named! { answer }, "{x}, {y}")
                }
                None => assert_refused(rig.run(named! { x, y }), Check::Operation),
            }
        }
    }
}

#[test]
fn arithmetic_is_exact_and_truncates_toward_zero() {
    assert_computes(|x, y| 3 - x * y + -x, |x, y| Some(3 - x * y - x));
    assert_computes(|x, y| x / y, i64::checked_div);
    assert_computes(|x, y| x % y, i64::checked_rem);
    assert_computes(|_, _| lit(-7) / 2, |_, _| Some(-3));
    assert_computes(
        |x, y| min(x, y) * 2 + x.max(y).abs(),
        |x, y| Some(x.min(y) * 2 + x.max(y).abs()),
    );
    assert_computes(|x, y| x.within(y, 127).to_int(), |x, y| Some((y..127).contains(&x).into()));
    assert_computes(|x, y| (x.gt(0) ^ y.le(0)).to_int(), |x, y| Some(((x > 0) ^ (y <= 0)).into()));
}

#[test]
fn a_guard_keeps_a_partial_operation_from_refusing() {
    assert_computes(
        |_, y| cond(y.eq(0), 0, 10 / y),
        |_, y| Some(10_i64.checked_div(y).unwrap_or(0)),
    );
    assert_computes(
        |x, y| (y.eq(0) | (x / y).lt(0)).to_int(),
        |x, y| Some((y == 0 || x / y < 0).into()),
    );
    assert_computes(|x, _| array([5, 6]).at(x), |x, _| [5, 6].get(x as usize).copied());
    assert_computes(
        |x, _| cond(x.within(0, 2), array([5, 6]).at(x), 1),
        |x, _| Some(if x == 0 { 5 } else { 1 }),
    );
}

#[test]
fn arrays_map_fold_zip_sum_and_count() {
    assert_computes(|x, y| array([x, y, x]).map(|n, i| n * i).sum(), |x, y| Some(y + 2 * x));
    assert_computes(
        |x, y| array([x, y]).fold(1, |all, n| all * 2 - n),
        |x, y| Some((2 - x) * 2 - y),
    );
    assert_computes(
        |x, y| array([x, y]).zip(array([2, 3]), |n, m| n * m).sum(),
        |x, y| Some(2 * x + 3 * y),
    );
    assert_computes(
        |x, y| array([x, y, lit(1)]).count(|n, _| n.gt(0)),
        |x, y| Some(i64::from(x > 0) + i64::from(y > 0) + 1),
    );
}

#[test]
fn a_result_outside_the_states_bounds_is_refused_and_never_cut() {
    assert_computes(|x, y| x * y * 2, |x, y| Some(x * y * 2).filter(|n| *n <= 50_000));
}

#[test]
fn uneven_branches_never_mix_and_fields_can_swap() {
    let added = |state: Expr<Two>| expr!(Two { x: state.x + 10, y: state.y + 20 });
    let body = |state: Expr<Two>, args: Expr<Two>, _| {
        let swapped = expr!(Two { x: state.y, y: state.x });
        next(
            cond(
                args.x.eq(1),
                cond(args.y.eq(1), added(added(state)), added(state)),
                cond(args.y.eq(1), swapped, state),
            )
            .any(),
        )
    };
    for rig in rigs(Two { x: 1, y: 2 }, body) {
        for (args, (x, y)) in
            [((0, 0), (1, 2)), ((0, 1), (2, 1)), ((1, 0), (11, 22)), ((1, 1), (21, 42))]
        {
            assert_eq!(rig.state_after(named! { x: args.0, y: args.1 }), named! { x, y });
        }
    }
}

enumeration! {
    Suit { Clubs, Hearts, Spades }
}

record! {
    Card { suit: Suit, rank: Int<1, 13> }
    Everything {
        numbers: [Int<-128, 128>; 3],
        wide: Int,
        names: [Bytes<0, 3>; 2],
        hash: KeyHash,
        key: PubKey,
        address: Address,
        hands: [[Card; 2]; 2],
        flag: bool,
    }
}

#[test]
fn every_type_passes_from_arguments_to_state_and_back_from_the_chain() {
    let key = Key::from_seed("anyone").public();
    let card = |suit, rank| Card { suit, rank };
    let first = Everything {
        numbers: [-1, -128, 128],
        wide: -i64::MAX,
        names: [b"ab".to_vec(), b"c".to_vec()],
        hash: [0; 20],
        key,
        address: Address::p2pkh(key),
        hands: [
            [card(Suit::Clubs, 1), card(Suit::Spades, 13)],
            [card(Suit::Hearts, 7), card(Suit::Clubs, 2)],
        ],
        flag: true,
    };
    let second = Everything {
        wide: i64::MAX,
        names: [b"a".to_vec(), b"bc".to_vec()],
        address: Address::p2pkh(key),
        flag: false,
        ..first.clone()
    };
    let body = |state: Expr<Everything>, args: Expr<Everything>, _| {
        next(args.any()).check("differs", state.ne(args))
    };
    for rig in rigs(first.clone(), body) {
        assert_refused(rig.run(dynamic(&first)), Check::Named("differs"));
        let next = rig
            .alice
            .call(&rig.coin, DynamicCall::new("run", dynamic(&second)))
            .unwrap()
            .next
            .unwrap();
        rig.alice.call(&next, DynamicCall::new("run", dynamic(&first))).unwrap();
        let followed = rig.coin.follow(&rig.chain).unwrap();
        assert_eq!(followed.calls[0].call().args, dynamic(&second));
        assert_eq!(followed.current.unwrap().state(), &dynamic(&first));
    }
}

#[test]
fn enums_select_values_and_branches_and_refuse_other_numbers() {
    let body = |_, card: Expr<Card>, _| {
        let weight = card.suit.select(|suit| match suit {
            Suit::Clubs => 100,
            Suit::Hearts | Suit::Spades => 200,
        });
        card.suit.branch(|suit| match suit {
            Suit::Hearts => next(Answer { answer: -1 }.into_expr().any()),
            _ => next(expr!(Answer { answer: weight + card.suit.to_int() * card.rank }).any()),
        })
    };
    for rig in rigs(Answer { answer: 0 }, body) {
        for (suit, answer) in [("Clubs", 100), ("Hearts", -1), ("Spades", 210)] {
            assert_eq!(rig.state_after(named! { suit, rank: 5 }), named! { answer });
        }
        assert_refused(rig.run(named! { suit: 3, rank: 5 }), Check::Argument);
    }
}

record! {
    Text { text: Bytes<0, 20>, at: Int<-1, 20> }
    Digests { sha: Hash256, twice: Hash256, ripemd: KeyHash, both: KeyHash }
}

#[test]
fn bytes_are_joined_sliced_measured_and_converted() {
    let body = |_, args: Expr<Text>, _| {
        let pair = concat(args.text, args.text.len().to_bytes(1)).slice(args.at, 2);
        next(expr!(Answer { answer: pair.to_int() }).any())
    };
    for rig in rigs(Answer { answer: 0 }, body) {
        assert_eq!(
            rig.state_after(named! { text: *b"\x07\x00\x80", at: 1 }),
            named! { answer: 0x8000 }
        );
        assert_eq!(
            rig.state_after(named! { text: *b"\x07\x00\x80", at: 2 }),
            named! { answer: 0x0380 }
        );
        assert_refused(rig.run(named! { text: *b"abc", at: 3 }), Check::Operation);
        assert_refused(rig.run(named! { text: *b"abc", at: -1 }), Check::Operation);
    }
}

#[test]
fn the_four_hashes_give_their_published_values() {
    let body = |_, args: Expr<Text>, _| {
        let text = args.text;
        next(
            expr!(Digests {
                sha: sha256(text),
                twice: hash256(text),
                ripemd: ripemd160(text),
                both: hash160(text)
            })
            .any(),
        )
    };
    for rig in rigs(Digests { sha: [0; 32], twice: [0; 32], ripemd: [0; 20], both: [0; 20] }, body)
    {
        let state = rig.state_after(named! { text: *b"abc", at: 0 });
        for (name, start) in [
            ("sha", "0xba7816bf"),
            ("twice", "0x4f8b42c2"),
            ("ripemd", "0x8eb208f7"),
            ("both", "0xbb1be98c"),
        ] {
            assert!(state.get(name).unwrap().to_string().starts_with(start), "{state}");
        }
    }
}

#[test]
fn bytes_compare_as_bytes_and_not_as_numbers() {
    for rig in
        rigs((), |_, args: Expr<Text>, _| any_outputs().check("not empty", args.text.ne(b"")))
    {
        rig.run(named! { text: [0_u8], at: 0 }).unwrap();
        assert_refused(rig.run(named! { text: *b"", at: 0 }), Check::Named("not empty"));
    }
}

#[test]
fn a_checked_conversion_refuses_even_when_its_result_is_unused() {
    let body = |_, args: Expr<Text>, _| {
        let _ = args.text.narrow::<KeyHash>();
        any_outputs()
    };
    for rig in rigs((), body) {
        rig.run(named! { text: [1_u8; 20], at: 0 }).unwrap();
        assert_refused(rig.run(named! { text: [1_u8; 19], at: 0 }), Check::Operation);
        assert_refused(rig.run(named! { text: [1_u8; 20], at: 21 }), Check::Argument);
    }
}

record! {
    Votes { votes: [bool; 3] }
}

#[test]
fn a_raw_two_is_not_two_votes() {
    let body = |_, args: Expr<Votes>, _| {
        any_outputs().check("two", args.votes.count(|vote, _| !!vote).ge(2))
    };
    for rig in rigs((), body) {
        rig.chain.set_policy(false);
        rig.run(named! { votes: [true, false, true] }).unwrap();
        let draft = rig
            .alice
            .draft(&rig.coin, DynamicCall::new("run", named! { votes: [true, false, false] }));
        let honest = rig.alice.sign(draft.unwrap()).unwrap();
        for at in 0..honest.items().len() {
            let mut doubled = honest.clone();
            doubled.edit_items(|items| items[at] = vec![2]);
            assert!(doubled.send(&rig.chain).unwrap_err().script_failure().is_some());
        }
    }
}

#[test]
fn an_unknown_selector_opens_no_method() {
    let method = |_, _, _, _| any_outputs();
    let definition = Definition::new("Test").method("run", Flag::ty(), method).method(
        "other",
        Flag::ty(),
        method,
    );
    for rig in rigs_on(&[Target::OpCatLayer], &definition, named! {}) {
        for (method, selector) in
            ["run", "other"].into_iter().flat_map(|method| [(method, 2), (method, 0x81)])
        {
            let draft = rig
                .alice
                .draft(&rig.coin, DynamicCall::new(method, named! { flag: true }))
                .unwrap();
            let mut signed = rig.alice.sign(draft).unwrap();
            rig.chain.check(&signed).unwrap();
            signed.edit_items(|items| *items.last_mut().unwrap() = vec![selector]);
            assert_refused(signed.send(&rig.chain), Check::Unlocking);
        }
    }
}

#[test]
fn a_failed_check_never_falls_through_to_the_default() {
    let body = |_, args: Expr<Two>, _| {
        let inner = branches(
            [when(args.y.eq(1), any_outputs().check("never", args.x.eq(2)))],
            any_outputs(),
        );
        branches([when(args.x.eq(1), inner), when(args.x.ge(0), any_outputs())], any_outputs())
    };
    for rig in rigs((), body) {
        let endings =
            [(1, 0), (0, 1), (-1, 1)].map(|(x, y)| rig.run(named! { x, y }).unwrap().ending());
        assert_eq!(endings, [1, 2, 3]);
        for ending in 0..4 {
            let draft = rig.alice.draft_ending(
                &rig.coin,
                DynamicCall::new("run", named! { x: 1, y: 1 }),
                ending,
            );
            assert_refused(rig.alice.submit(draft.unwrap()), Check::Named("never"));
        }
    }
}

record! {
    Order { to: Address, tip: Int<0, 1_000>, memo: Bytes<0, 75> }
}

#[test]
fn outputs_can_be_conditional_addressed_or_data() {
    let waiter = Key::from_seed("waiter").public();
    let body = |_, order: Expr<Order>, ctx: Ctx| {
        outputs([
            key_output(order.tip, waiter).only_if(order.tip.gt(0)),
            address_output(ctx.value - order.tip, order.to),
            data_output(order.memo),
        ])
    };
    for rig in rigs((), body) {
        let to = rig.bob.address();
        let tipped = rig.run(named! { to: to.clone(), tip: 600, memo: [7_u8; 75] }).unwrap();
        assert_eq!(tipped.payouts()[..2], [&TxOut::p2pkh(600, waiter), &to.output(VALUE - 600)]);
        let memo = tipped.payouts()[2];
        assert!(memo.value == 0 && [&memo.script[..], &memo.data].concat().ends_with(&[7; 75]));
        let plain = rig.run(named! { to: to.clone(), tip: 0, memo: *b"thanks" }).unwrap();
        assert_eq!((plain.payouts().len(), plain.payouts()[0]), (2, &to.output(VALUE)));

        let mut stingy = rig
            .alice
            .draft(&rig.coin, DynamicCall::new("run", named! { to, tip: 600, memo: *b"hi" }))
            .unwrap();
        stingy.outputs.remove(0);
        assert_refused(rig.alice.submit(stingy), Check::Outputs);
    }
}

#[test]
fn a_contract_can_fund_another_with_a_given_state() {
    use covenantry::contracts::counter::{Count, Counter, Increment};
    for &target in Target::all() {
        let counter = built(Counter, target);
        let locking = counter.locking(&()).unwrap();
        let definition = Definition::new("Test").method("run", Two::ty(), |_, _, args, ctx| {
            outputs([contract_output(
                ctx.value,
                locking.id(),
                expr!(Count { count: args.cast::<Two>().x }),
            )])
        });
        for rig in rigs_on(&[target], &definition, named! {}) {
            let call = || DynamicCall::new("run", named! { x: 41, y: 0 });
            let unaided = rig.alice.draft(&rig.coin, call());
            assert_eq!(
                matches!(unaided, Err(CallError::UnknownPayee(_))),
                target == Target::OpCatLayer
            );
            let txid =
                rig.alice.call(&rig.coin.clone().paying(locking.clone()), call()).unwrap().txid;
            assert_eq!(rig.coin.follow(&rig.chain).unwrap().calls[0].txid, txid);
            let funded = counter.attach(&rig.chain, (), OutPoint::new(txid, 0)).unwrap();
            let next = rig.bob.call(&funded, Increment {}).unwrap().next.unwrap();
            assert_eq!((next.state().count, next.value()), (42, VALUE));
        }
    }
}

#[test]
fn the_builder_sets_locks_by_time_and_a_height_does_not_meet_them() {
    const TIME: u32 = 1_800_000_000;
    for rig in rigs((), |_, _: Expr<()>, _| any_outputs().after_time(TIME)) {
        assert_eq!(rig.run(named! {}).unwrap_err().failed_check(), Some(Check::TimeLock));
        rig.chain.advance_to_time(TIME + 1);
        assert_eq!(rig.run(named! {}).unwrap().transaction.lock_time, TIME);
        for lock_time in [TIME - 1, 5] {
            let mut draft = rig.alice.draft(&rig.coin, DynamicCall::new("run", ())).unwrap();
            draft.lock_time = lock_time;
            assert_refused(rig.alice.submit(draft), Check::TimeLock);
        }
    }
    let aged = Definition::new("Test")
        .method("run", <()>::ty(), |_, _, _, _| any_outputs().after_intervals(100));
    for rig in rigs_on(&[Target::Tapscript], &aged, named! {}) {
        assert_eq!(rig.run(named! {}).unwrap_err().failed_check(), Some(Check::TimeLock));
        rig.chain.advance_time(100 * 512);
        assert_eq!(rig.run(named! {}).unwrap().transaction.inputs[0].sequence, 1 << 22 | 100);
    }
}

record! {
    Huge { huge: BigInt<130> }
    Plain { n: Int }
}

#[test]
fn op_cat_layer_computes_past_64_bits() {
    let square = Definition::new("Test").state(Huge::ty()).method(
        "run",
        Plain::ty(),
        |_, state, args, _| {
            let n = args.cast::<Plain>().n;
            next(state.with("huge", n * n + state.field::<Int>("huge")))
        },
    );
    let error = build_artifact(square.clone(), Target::Tapscript).unwrap_err();
    assert!(error.message().contains("bits, and tapscript integers hold"), "{error}");
    for rig in rigs_on(&[Target::OpCatLayer], &square, named! { huge: -1 }) {
        assert_eq!(
            rig.state_after(named! { n: i64::MAX }),
            named! { huge: IBig::from(i64::MAX).pow(2) - IBig::ONE }
        );
    }
}

#[test]
fn a_contract_shaped_at_run_time_takes_any_number_of_signers() {
    let keys: Vec<_> = (0..7).map(|n| Key::from_seed(&format!("signer {n}"))).collect();
    let args = Type::record("Open", [("sigs", Type::array(Type::Sig(Sighash::All), keys.len()))]);
    let definition = Definition::new("Safe").method("run", args, |_, _, args, _| {
        any_outputs().check(
            "enough",
            check_multisig(4, args.field::<Vec<Sig>>("sigs"), list(keys.iter().map(Key::public))),
        )
    });
    let last = |count: usize| {
        let sig = |(at, key): (usize, &Key)| {
            if at + count >= keys.len() { key.sig() } else { Sig::absent() }
        };
        named! { sigs: keys.iter().enumerate().map(sig).collect::<Vec<_>>() }
    };
    for rig in rigs_on(Target::all(), &definition, named! {}) {
        assert_refused(rig.run(last(3)), Check::Named("enough"));
        let receipt = rig.run(last(4)).unwrap();
        assert_eq!(rig.coin.observe(&receipt.transaction).unwrap().call().args, last(4));
    }
}

contract! {
    Idle {
        props Spare { number: Int<0, 9>, key: PubKey }
        method Leave { unused: Bytes<0, 4> } => |_, _, _, _| any_outputs();
    }
}

#[test]
fn unused_props_and_arguments_leave_a_clean_stack() {
    for &target in Target::all() {
        for level in [Level::Plain, Level::Optimised] {
            let (_chain, alice, _) = world(target);
            let artifact = build_artifact_at(Idle, target, level).unwrap();
            let spare = Spare { number: 0, key: alice.public() };
            let coin = alice.deploy(&artifact, spare, (), VALUE).unwrap();
            assert_refused(alice.call(&coin, Leave { unused: vec![0; 5] }), Check::Argument);
            // Both chains' policy asks for exactly one true item.
            alice.call(&coin, Leave { unused: vec![] }).unwrap();
        }
    }
}

#[test]
fn an_untyped_boolean_converts_to_a_number() {
    let body =
        |_, args: Expr<Flag>, _| next(expr!(Answer { answer: args.flag.any().to_int() }).any());
    for rig in rigs(Answer { answer: 7 }, body) {
        assert_eq!(rig.state_after(named! { flag: true }), named! { answer: 1 });
    }
}

#[test]
fn a_contract_without_state_may_still_compare_it() {
    let body = |state: Expr<()>, _: Expr<()>, _| any_outputs().check("same", state.eq(state));
    for rig in rigs((), body) {
        rig.run(named! {}).unwrap();
    }
}
