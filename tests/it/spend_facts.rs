//! A coin that pays its own fee, the lock time and the digest as values, anchors and pushes.

use covenantry::chain::FeeRate;
use covenantry::check::{Adversary, audit};
use covenantry::prelude::*;
use covenantry::{Fees, Receipt};

struct World {
    chain: MemoryProvider,
    key: Key,
}

impl World {
    fn new(target: Target) -> World {
        let (chain, key) = (MemoryProvider::new(target), Key::from_seed("alice"));
        chain.fund(key.public(), 10_000_000).unwrap();
        chain.mine(20);
        chain.record_spends();
        World { chain, key }
    }

    fn wallet(&self) -> Wallet<&MemoryProvider, &Key> {
        Wallet::new(&self.chain, &self.key)
    }
}

/// `SPENDS=folder` keeps each spend there, for a chain's own code to judge.
impl Drop for World {
    fn drop(&mut self) {
        let Ok(folder) = std::env::var("SPENDS") else { return };
        let test = std::thread::current().name().unwrap_or_default().replace(':', "-");
        let cases = self.chain.take_spends().into_iter();
        let lines: String = cases.map(|case| format!("{}\n", case.named(&test))).collect();
        std::fs::write(format!("{folder}/{}-{test}.jsonl", self.chain.target()), lines).unwrap();
    }
}

#[track_caller]
fn refused<C: covenantry::Abi>(result: Result<Receipt<C>, CallError>, check: Check<'_>) {
    let error = result.expect_err("the call is refused");
    assert!(error.script_failure().is_some(), "{error}");
    assert_eq!(error.failed_check(), Some(check), "{error}");
}

fn build_error(target: Target, body: impl Fn(Ctx) -> Outcome<Any>) -> String {
    let definition = Definition::new("Wrong").method("run", <()>::ty(), |_, _, _, ctx| body(ctx));
    build_artifact(definition, target).unwrap_err().to_string()
}

const SOMEBODY: [u8; 20] = [7; 20];

contract! {
    pub Drip {
        state Drops { count: Int<0, 100> }
        method Step { tip: bool } => step;
        method TopUp {} => top_up;
    }
}

fn step(_: Expr<()>, state: Expr<Drops>, args: Expr<Step>, _: Ctx) -> Outcome<Drops> {
    let state = expr!(Drops { count: state.count + 1 });
    let tip = p2pkh_output(1_000, SOMEBODY).only_if(args.tip);
    fee_from_coin(5_000, |left| successor(left, state), [tip])
}

fn top_up(_: Expr<()>, state: Expr<Drops>, _: Expr<TopUp>, ctx: Ctx) -> Outcome<Drops> {
    outputs([successor(ctx.value + 1_000, state)])
}

#[test]
fn somebody_with_no_coin_calls_again_and_again_within_the_bound() {
    for &target in Target::all() {
        let world = World::new(target);
        let artifact = build_artifact(Drip, target).unwrap();
        let first = world.wallet().deploy(&artifact, (), Drops { count: 0 }, 100_000).unwrap();
        let penniless = || Wallet::new(&world.chain, Key::from_seed("penniless"));
        let mut coin = first.clone();
        for tip in [true, false, false, true] {
            let quote = penniless().quote_call(&coin, Step { tip }).unwrap();
            let receipt = penniless().call(&coin, Step { tip }).unwrap();
            assert_eq!((receipt.transaction.inputs.len(), receipt.fee), (1, Some(quote.fee)));
            assert!(quote.vsize >= receipt.transaction.vsize(target));
            assert_eq!(quote.fee, quote.rate.fee(quote.vsize));
            let next = receipt.next.unwrap();
            assert_eq!(coin.value() - next.value(), quote.fee + 1_000 * u64::from(tip));
            coin = next;
        }
        coin = world.wallet().call(&coin, TopUp {}).unwrap().next.unwrap();

        let (call, bound) = (Step { tip: false }, Check::Named("the fee is within its bound"));
        refused(penniless().call(&coin.with_fee(5_001), call.clone()), bound);
        let hurried = penniless().fees(Fees::default().rate(FeeRate::per_kvb(50_000)));
        refused(hurried.call(&coin, call.clone()), bound);
        let mut skimmed = penniless().draft(&coin.with_fee(5_000), call.clone()).unwrap();
        skimmed.outputs.insert(1, TxOut::p2pkh(600, world.key.public()));
        refused(penniless().submit(skimmed), Check::Outputs);
        let mut crowded = penniless().draft(&coin, call.clone()).unwrap();
        crowded.add_input(world.chain.fund(world.key.public(), 1_000).unwrap());
        refused(world.wallet().submit(crowded), Check::Inputs);

        let last = penniless().call(&coin.with_fee(5_000), call).unwrap();
        assert_eq!(last.fee, Some(5_000));
        assert_eq!(first.follow(&world.chain).unwrap().current, last.next);
    }
}

#[test]
fn what_would_break_the_bound_or_can_never_pass_does_not_build() {
    fn to_somebody(left: Expr<Int>) -> Output {
        p2pkh_output(left, SOMEBODY)
    }
    type Body = fn(Ctx) -> Outcome<Any>;
    let cases: [(Body, &str); 5] = [
        (|_| fee_from_coin(9, |left| to_somebody(left / 2), []), "must always pay"),
        (
            |ctx| fee_from_coin(9, |it| to_somebody(it).only_if(ctx.value.gt(9)), []),
            "must always pay",
        ),
        (
            |_| fee_from_coin(9, to_somebody, []).paying(to_somebody(lit(1))),
            "list this output there",
        ),
        (|ctx| any_outputs().check("both", ctx.lock_height().lt(ctx.lock_time())), "one lock time"),
        (|ctx| outputs([data_output(ctx.digest())]), "no output can depend on it"),
    ];
    for &target in Target::all() {
        for (body, expected) in cases {
            let error = build_error(target, body);
            assert!(error.contains(expected), "{error}");
        }
    }
    let floating = build_error(Target::OpCatLayer, |ctx| {
        ctx.float();
        fee_from_coin(9, to_somebody, [])
    });
    assert!(floating.contains("cannot float"), "{floating}");
    let anchor = build_error(Target::OpCatLayer, |_| outputs([anchor_output(240)]));
    assert!(anchor.contains("no pay-to-anchor"), "{anchor}");
    let long = build_error(Target::Tapscript, |_| outputs([pushes_output([vec![1_u8; 81]])]));
    assert!(long.contains("may take 83 bytes, and tapscript relays 82"), "{long}");
}

contract! {
    pub Anchored {
        method Release {} => release;
    }
}

fn release(_: Expr<()>, _: Expr<()>, _: Expr<Release>, _: Ctx) -> Outcome<()> {
    fee_from_coin(2_000, |left| p2pkh_output(left, SOMEBODY), [anchor_output(240)])
}

#[test]
fn an_anchor_is_paid_and_cannot_be_left_out() {
    let world = World::new(Target::Tapscript);
    let (wallet, artifact) = (world.wallet(), build_artifact(Anchored, Target::Tapscript).unwrap());
    let coin = wallet.deploy(&artifact, (), (), 10_000).unwrap();
    let mut without = wallet.draft(&coin, Release {}).unwrap();
    without.outputs.pop();
    refused(wallet.submit(without), Check::Outputs);
    let receipt = wallet.call(&coin, Release {}).unwrap();
    assert_eq!(receipt.transaction.outputs[1..], [TxOut::new(240, [0x51, 2, 0x4e, 0x73])]);
}

contract! {
    pub Clock {
        state Seen { at: Int<0, 4_294_967_295> }
        method ByHeight {} => by_height;
        method ByTime {} => by_time;
    }
}

fn by_height(_: Expr<()>, _: Expr<Seen>, _: Expr<ByHeight>, ctx: Ctx) -> Outcome<Seen> {
    next(expr!(Seen { at: ctx.lock_height() }))
}

fn by_time(_: Expr<()>, _: Expr<Seen>, _: Expr<ByTime>, ctx: Ctx) -> Outcome<Seen> {
    next(expr!(Seen { at: ctx.lock_time() }))
}

#[test]
fn the_lock_time_is_the_real_one_and_in_force() {
    for &target in Target::all() {
        let world = World::new(target);
        let (wallet, artifact) = (world.wallet(), build_artifact(Clock, target).unwrap());
        let first = wallet.deploy(&artifact, (), Seen { at: 0 }, 10_000).unwrap();
        let tip = world.chain.tip().unwrap();
        let future = first.with_lock_time(tip.height + 1);

        let early = wallet.call(&future, ByHeight {}).unwrap_err();
        assert_eq!(early.failed_check(), Some(Check::TimeLock));
        let mut switched_off = wallet.draft(&first, ByHeight {}).unwrap();
        switched_off.inputs.iter_mut().for_each(|input| input.sequence = u32::MAX);
        refused(wallet.submit(switched_off), Check::TimeLock);
        refused(wallet.call(&first.with_lock_time(5), ByTime {}), Check::TimeLock);
        refused(wallet.call(&first.with_lock_time(500_000_000), ByHeight {}), Check::TimeLock);

        // The items and the state say 5, which `OP_CHECKLOCKTIMEVERIFY` alone would let pass.
        let mut understated = wallet.draft(&first.with_lock_time(5), ByHeight {}).unwrap();
        understated.lock_time = 6;
        let mut understated = wallet.sign(understated).unwrap();
        understated.edit_items(|items| {
            items.iter_mut().find(|item| **item == [6]).expect("the lock time is an item")[0] = 5;
        });
        assert!(understated.send(&world.chain).unwrap_err().script_failure().is_some());

        let coin = wallet.call(&first.with_lock_time(5), ByHeight {}).unwrap().next.unwrap();
        let height = world.chain.tip().unwrap().height;
        let coin = wallet.call(&coin, ByHeight {}).unwrap().next.unwrap();
        let time = world.chain.tip().unwrap().median_time - 1;
        wallet.call(&coin, ByTime {}).unwrap();
        let calls = first.follow(&world.chain).unwrap().calls;
        let seen: Vec<_> =
            calls.iter().map(|call| call.next.as_ref().unwrap().state().at).collect();
        assert_eq!(seen, [5, height, time].map(i64::from));
    }
}

contract! {
    /// Lamport's signature over the digest's first byte. A real one covers far more.
    pub Lamport {
        props Hashes { zeros: [Hash256; 8], ones: [Hash256; 8] }
        method Reveal { secrets: [Hash256; 8] } => reveal;
        method Burn {} => burn;
    }
}

fn reveal(props: Expr<Hashes>, _: Expr<()>, args: Expr<Reveal>, ctx: Ctx) -> Outcome<()> {
    let byte = ctx.digest().slice(0, 1).to_int();
    let signs = |bit: i64| {
        let is_set = (byte / (1_i64 << bit) % 2).eq(1);
        sha256(args.secrets.at(bit)).eq(cond(is_set, props.ones.at(bit), props.zeros.at(bit)))
    };
    any_outputs().check("signed", (1..8).fold(signs(0), |all, bit| all & signs(bit)))
}

fn burn(_: Expr<Hashes>, _: Expr<()>, _: Expr<Burn>, ctx: Ctx) -> Outcome<()> {
    outputs([p2pkh_output(ctx.value, SOMEBODY)])
}

#[test]
fn arguments_sign_the_digest_and_fit_no_other_transaction() {
    use bitcoin::hashes::{Hash, sha256::Hash as Sha256};
    let secret = |bit: usize, value: u8| [2 * bit as u8 + value; 32];
    let hashes =
        |value| std::array::from_fn(|bit| Sha256::hash(&secret(bit, value)).to_byte_array());
    let sign = |digest: [u8; 32]| Reveal {
        secrets: std::array::from_fn(|bit| secret(bit, digest[0] >> bit & 1)),
    };
    for &target in Target::all() {
        let world = World::new(target);
        let (wallet, artifact) = (world.wallet(), build_artifact(Lamport, target).unwrap());
        let deploy =
            || wallet.deploy(&artifact, Hashes { zeros: hashes(0), ones: hashes(1) }, (), 50_000);
        let (coin, other) = (deploy().unwrap(), deploy().unwrap());
        wallet.call(&other, Burn {}).unwrap();
        let mut draft = wallet.draft(&coin, sign([0; 32])).unwrap();
        let digest = draft.digest().unwrap();
        draft.set_args(sign(digest)).unwrap();
        assert!(draft.is_allowed() && draft.digest().unwrap() == digest);
        assert!(draft.set_args(Burn {}).is_err());

        let mut stolen = draft.clone();
        while stolen.digest().unwrap()[0] == digest[0] {
            stolen.outputs[0].value -= 1;
        }
        refused(wallet.submit(stolen.clone()), Check::Named("signed"));
        // Even a byte of the digest that the method ignores must be true.
        let real = stolen.digest().unwrap();
        let mut lying = stolen.clone();
        lying.set_args(sign(real)).unwrap();
        let mut lying = wallet.sign(lying).unwrap();
        lying.edit_items(|items| {
            let shown = items.iter_mut().find(|item| real[1..] == item[..] || real == item[..]);
            *shown.expect("the digest is an item").last_mut().unwrap() ^= 1;
        });
        assert!(lying.send(&world.chain).unwrap_err().script_failure().is_some());

        let receipt = wallet.submit(draft).unwrap();
        assert_eq!(coin.observe(&receipt.transaction).unwrap().txid, receipt.txid);
    }
}

contract! {
    pub Notice {
        method Long { text: Bytes<0, 80> } => long;
        method Several { text: Bytes<0, 40> } => several;
    }
}

fn long(_: Expr<()>, _: Expr<()>, args: Expr<Long>, _: Ctx) -> Outcome<()> {
    outputs([pushes_output([args.text])])
}

fn several(_: Expr<()>, _: Expr<()>, args: Expr<Several>, _: Ctx) -> Outcome<()> {
    outputs([pushes_output([lit(b"tag".to_vec()), args.text, lit(vec![9_u8])])])
}

#[test]
fn each_push_has_its_shortest_prefix() {
    for &target in Target::all() {
        let world = World::new(target);
        let (wallet, artifact) = (world.wallet(), build_artifact(Notice, target).unwrap());
        let deploy = || wallet.deploy(&artifact, (), (), 10_000).unwrap();
        let published = |receipt: Result<Receipt<Notice>, CallError>| {
            let TxOut { script, data, .. } = receipt.unwrap().transaction.outputs.remove(0);
            if target == Target::OpCatLayer { data } else { script[1..].to_vec() }
        };
        for (length, prefix) in [(0, &[0][..]), (75, &[75]), (76, &[0x4c, 76]), (80, &[0x4c, 80])] {
            let text = vec![5; length];
            let expected = [prefix, &text].concat();
            assert_eq!(published(wallet.call(&deploy(), Long { text })), expected);
        }
        let (coin, call) = (deploy(), Several { text: b"hi".to_vec() });
        let mut other = wallet.draft(&coin, call.clone()).unwrap();
        other.outputs[0] =
            wallet.draft(&coin, Several { text: b"ho".to_vec() }).unwrap().outputs[0].clone();
        refused(wallet.submit(other), Check::Outputs);
        assert_eq!(published(wallet.call(&coin, call)), b"\x03tag\x02hi\x01\x09");
    }
}

#[test]
fn the_adversary_finds_no_unlawful_spend() {
    for &target in Target::all() {
        let world = World::new(target);
        let wallet = world.wallet();
        let (clock, drip) = (build_artifact(Clock, target), build_artifact(Drip, target));
        let clock = wallet.deploy(&clock.unwrap(), (), Seen { at: 0 }, 10_000).unwrap();
        let drip = wallet.deploy(&drip.unwrap(), (), Drops { count: 0 }, 10_000).unwrap();
        let definition = Definition::new("Digest").method("run", <()>::ty(), |_, _, _, ctx| {
            outputs([p2pkh_output(ctx.value, SOMEBODY)]).check("any", ctx.digest().ne([0_u8; 32]))
        });
        let nothing = || Dynamic::from(serde_json::json!({}));
        let digest = build_artifact(definition, target).unwrap();
        let digest = wallet.deploy(&digest, nothing(), nothing(), 10_000).unwrap();
        let calls = || {
            wallet.call(&clock, ByHeight {}).unwrap();
            wallet.call(&drip, Step { tip: true }).unwrap();
            wallet.call(&digest, DynamicCall::new("run", nothing())).unwrap();
        };
        let ((), attack) = Adversary::new().bytes_per_item(1).shadow(calls).unwrap();
        attack.assert_harmless();
    }
}

#[test]
fn the_audit_reports_a_lock_time_that_is_taken_for_a_deadline() {
    let is_reported = |holds: fn(Expr<Int>) -> Expr<bool>| {
        let definition = Definition::new("Offer").method("take", <()>::ty(), |_, _, _, ctx| {
            any_outputs().check("in time", holds(ctx.lock_height()))
        });
        let findings = audit(&build_artifact(definition, Target::OpCatLayer).unwrap()).findings;
        findings.iter().any(|finding| finding.code == Code::FalseDeadline)
    };
    assert!(is_reported(|now| now.lt(100)) && is_reported(|now| now.gt(5) & !now.ge(100)));
    assert!(!is_reported(|now| now.ge(100)) && !is_reported(|now| !now.lt(100)));
}

#[test]
fn a_coin_that_cannot_afford_its_fee_or_passes_one_bitcoin_is_refused_by_its_script() {
    for &target in Target::all() {
        let world = World::new(target);
        world.chain.fund(world.key.public(), 400_000_000).unwrap();
        let wallet = world.wallet().fees(Fees::default().ceiling(u64::MAX));
        let drip = build_artifact(Drip, target).unwrap();
        let poor = wallet.deploy(&drip, (), Drops { count: 0 }, 900).unwrap();
        refused(wallet.call(&poor, Step { tip: true }), Check::Operation);

        let definition = Definition::new("Lavish").method("run", <()>::ty(), |_, _, _, ctx| {
            fee_from_coin(ctx.value, |left| p2pkh_output(left, SOMEBODY), [])
        });
        let nothing = || Dynamic::from(serde_json::json!({}));
        let lavish = build_artifact(definition, target).unwrap();
        let rich = wallet.deploy(&lavish, nothing(), nothing(), 300_000_000).unwrap();
        let draft = |fee| wallet.draft(&rich.with_fee(fee), DynamicCall::new("run", nothing()));
        assert!(draft(100_000_000).unwrap().is_allowed());
        refused(
            wallet.submit(draft(100_000_001).unwrap()),
            Check::Named("the fee is within its bound"),
        );
    }
}

#[test]
fn on_tapscript_no_method_follows_pushes_that_it_could_not_read() {
    let error = build_error(Target::Tapscript, |ctx| {
        ctx.seat(1, 1);
        let _notice = ctx.companion::<Notice>(0, [1_u8; 32]);
        outputs([p2pkh_output(ctx.value, SOMEBODY)])
    });
    assert!(error.contains("cannot follow the long pushes of `Notice`"), "{error}");
}

#[test]
fn a_floating_coin_reads_its_lock_time_and_digest_and_publishes_long_data() {
    let world = World::new(Target::OpCatLayer);
    let definition = Definition::new("Afloat").method("run", <()>::ty(), |_, _, _, ctx| {
        ctx.float();
        let items = [ctx.lock_height().to_bytes(4), lit(vec![1_u8; 300])];
        outputs_then_any([pushes_output(items)]).check("any", ctx.digest().ne([0_u8; 32]))
    });
    let (wallet, artifact) =
        (world.wallet(), build_artifact(definition, Target::OpCatLayer).unwrap());
    let nothing = || Dynamic::from(serde_json::json!({}));
    let coin = wallet.deploy(&artifact, nothing(), nothing(), 10_000).unwrap();
    let receipt = wallet.call(&coin.with_lock_time(9), DynamicCall::new("run", nothing())).unwrap();
    let expected = [&[4, 9, 0, 0, 0, 0x4d, 44, 1][..], &[1; 300]].concat();
    assert_eq!(
        (receipt.transaction.lock_time, &receipt.transaction.outputs[0].data),
        (9, &expected)
    );
}
