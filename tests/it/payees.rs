//! A payment that would be lost is refused before money moves.

use covenantry::artifact::Locking;
use covenantry::chain::{Coin, FeeRate, Network, Transaction, Txid};
use covenantry::contracts::counter::{Count, Counter};
use covenantry::prelude::*;
use covenantry::provider::{Tip, TxStatus};
use covenantry::{ProviderError, WatchOnly};

use crate::party::{built, world};

#[track_caller]
fn assert_unsafe<T: std::fmt::Debug>(outcome: Result<T, CallError>, words: &[&str]) {
    let error = outcome.unwrap_err();
    assert!(matches!(error, CallError::UnsafePayee { .. }), "{error}");
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{error}");
}

contract! {
    Relay {
        props Heirs { to: [Address; 2] }
        state Last { to: Address }
        method Name { to: Address } => |_, state, args, _| {
            next(expr!(Last { to: args.to })).paying(address_output(1_000, state.to))
        };
        method Pay { script: Bytes<1, 75> } => |_, _, args, ctx| {
            outputs([address_output(ctx.value, args.script)]).check("short", args.script.len().lt(30))
        };
    }
}

#[test]
fn an_address_of_another_network_is_refused_wherever_it_is_given() {
    for &target in Target::all() {
        let ((chain, alice, _), artifact) = (world(target), built(Relay, target));
        let own = Address::p2pkh(alice.public());
        let main = Address::p2pkh(Key::from_seed("far").public()).on(Network::Main);
        let deploy = |heir: &Address, last: &Address| {
            let heirs = Heirs { to: [own.clone(), heir.clone()] };
            alice.deploy(&artifact, heirs, Last { to: last.clone() }, 5_000)
        };
        let coin = deploy(&own, &own).unwrap();
        let before = chain.balance(alice.public());
        assert_unsafe(deploy(&main, &own), &["`Heirs.to[1]`", "another network"]);
        assert_unsafe(deploy(&own, &main), &["`Last.to`"]);
        assert_unsafe(alice.call(&coin, Name { to: main.clone() }), &["`Name.to`"]);
        assert_unsafe(alice.joint(&coin, Name { to: main.clone() }).send(), &["`Name.to`"]);
        for args in [named! { to: main.to_string() }, format!("{{ to: {main} }}").into()] {
            assert_unsafe(alice.call(&coin, DynamicCall::new("name", args)), &["`Name.to`"]);
        }
        assert_eq!(chain.balance(alice.public()), before);
        alice.call(&coin, Name { to: main.on(Network::Regtest) }).unwrap();
    }
}

#[test]
fn a_script_that_the_chain_does_not_protect_is_refused() {
    let key = Key::from_seed("far").public();
    let segwit = Address::p2wpkh(key).script().to_vec();
    let p2sh = [&[0xa9, 20][..], &[7; 20], &[0x87]].concat();
    let future = [&[0x52, 20][..], &[7; 20]].concat();
    for (target, script, is_safe) in [
        (Target::OpCatLayer, &segwit, false),
        (Target::OpCatLayer, &p2sh, false),
        (Target::Tapscript, &segwit, true),
        (Target::Tapscript, &p2sh, true),
        (Target::Tapscript, &future, false),
    ] {
        let ((_chain, alice, _), own) = (world(target), Address::p2pkh(key));
        let heirs = Heirs { to: [own.clone(), own.clone()] };
        let deploy =
            || alice.deploy(&built(Relay, target), heirs.clone(), Last { to: own.clone() }, 5_000);
        let constant = Definition::new("Fixed").method("go", <()>::ty(), |_, _, _, ctx| {
            outputs([address_output(ctx.value, script.clone())])
        });
        let constant = build_artifact(constant, target).unwrap();
        let named = DynamicCall::new("name", named! { to: script.clone() });
        for (outcome, what) in [
            (alice.call(&deploy().unwrap(), named).map(drop), "`Name.to`"),
            (
                alice.call(&deploy().unwrap(), Pay { script: script.clone() }).map(drop),
                "`Pay.script`",
            ),
            (alice.deploy(&constant, named! {}, named! {}, 5_000).map(drop), "payees.rs:"),
        ] {
            if is_safe { outcome.unwrap() } else { assert_unsafe(outcome, &[what, "anybody"]) }
        }
    }
}

contract! {
    Either {
        props Scripts { first: Bytes<1, 75>, second: Bytes<1, 75> }
        method Choose { first: bool } => |props, _, args, ctx| {
            outputs([address_output(ctx.value, cond(args.first, props.first, props.second))])
        };
    }
}

#[test]
fn a_prop_is_judged_when_an_output_may_pay_it() {
    let (_chain, alice, _) = world(Target::OpCatLayer);
    let [first, second] =
        [Address::p2pkh, Address::p2wpkh].map(|form| form(alice.public()).script().to_vec());
    let artifact = built(Either, Target::OpCatLayer);
    let outcome = alice.deploy(&artifact, Scripts { first, second }, (), 5_000);
    assert_unsafe(outcome, &["`Scripts.second`"]);
}

#[test]
fn a_hostile_address_reaches_the_script_in_a_draft_and_then_blocks_nobody() {
    let (chain, alice, bob) = world(Target::OpCatLayer);
    let (own, segwit) = (Address::p2pkh(alice.public()), Address::p2wpkh(bob.public()));
    let heirs = Heirs { to: [own.clone(), own.clone()] };
    let artifact = built(Relay, Target::OpCatLayer);
    let coin = alice.deploy(&artifact, heirs, Last { to: own.clone() }, 5_000).unwrap();
    let long = Pay { script: Address::p2tr(bob.public()).script().to_vec() };
    assert_eq!(bob.call(&coin, long).unwrap_err().failed_check(), Some(Check::Named("short")));

    bob.submit(bob.draft(&coin, Name { to: segwit.clone() }).unwrap()).unwrap();
    let seen = coin.follow(&chain).unwrap().current.unwrap();
    assert_eq!(alice.call(&seen, Name { to: own }).unwrap().payouts(), [&segwit.output(1_000)]);
}

contract! {
    Badge {
        identity Minted;
        state Worn { count: Int<0, 9> }
        method Burn {} => |_, _, _, _| any_outputs();
    }
}

contract! {
    Press {
        identity Genesis;
        method Plain { id: Hash256 } => |_, _, args, _| {
            outputs([contract_output(500, args.id, Worn { count: 1 })])
        };
        method Counted { id: Hash256 } => |_, _, args, _| {
            outputs([contract_output(500, args.id, Count { count: 1 })])
        };
        method Mint { id: Hash256 } => |_, _, args, _| {
            outputs([mint::<Badge>(500, args.id, Worn { count: 1 })])
        };
    }
}

contract! {
    Bulky {
        state Load { count: Int<0, 9> }
        method Lift { weights: [Bytes<0, 60_000>; 2] } => |_, state, _, _| next(state);
    }
}

#[test]
fn a_coin_that_its_contract_could_not_spend_is_not_made() {
    let target = Target::OpCatLayer;
    let (_chain, alice, _) = world(target);
    let call = |method: &str, payee: &Locking| {
        let press = alice.deploy(&built(Press, target), (), (), 500).unwrap();
        alice
            .call(&press.paying(payee.clone()), DynamicCall::new(method, named! { id: payee.id() }))
    };
    let badge = built(Badge, target).locking(&()).unwrap();
    let counter = built(Counter, target).locking(&()).unwrap();
    let bulky = built(Bulky, target).locking(&()).unwrap();
    assert_unsafe(call("plain", &badge), &["payees.rs:", "`Badge`", "has an identity"]);
    assert_unsafe(call("mint", &counter), &["`identity Minted`"]);
    assert_unsafe(call("plain", &counter), &["not its `Count`"]);
    assert_unsafe(call("plain", &bulky), &["`lift`", "virtual bytes"]);
    call("mint", &badge).unwrap();
    call("counted", &counter).unwrap();
}

#[test]
fn a_contract_needs_one_ending_that_nodes_relay() {
    let key = Key::from_seed("far").public();
    let cases: [(&dyn Fn() -> Outcome<Any>, &str); 3] = [
        (&|| outputs([data_output(*b"one"), data_output(*b"two")]), "data output"),
        (&|| outputs([address_output(1_000, vec![0x51_u8])]), "no standard kind"),
        (&|| outputs([key_output(545, key)]), "dust limit of 546"),
    ];
    for (ending, why) in cases {
        let deploy = |target, has_exit, has_policy| {
            let (chain, alice, _) = world(target);
            chain.set_policy(has_policy);
            let mut stuck =
                Definition::new("Stuck").method("go", <()>::ty(), |_, _, _, _| ending());
            if has_exit {
                stuck =
                    stuck.method("exit", <()>::ty(), |_, _, _, _| outputs([key_output(546, key)]));
            }
            alice.deploy(&build_artifact(stuck, target).unwrap(), named! {}, named! {}, 5_000)
        };
        assert_unsafe(deploy(Target::Tapscript, false, true), &["payees.rs:", why]);
        deploy(Target::Tapscript, true, true).unwrap();
        deploy(Target::Tapscript, false, false).unwrap();
        deploy(Target::OpCatLayer, false, true).unwrap();
    }
}

/// A simulated chain that says it is the main network.
struct Public<'a>(&'a MemoryProvider);

macro_rules! forward {
    ($(fn $name:ident($($argument:ident: $ty:ty)?) -> $answer:ty;)*) => {$(
        fn $name(&self $(, $argument: $ty)?) -> Result<$answer, ProviderError> {
            Provider::$name(self.0 $(, $argument)?)
        }
    )*};
}

impl Provider for Public<'_> {
    fn target(&self) -> Target {
        self.0.target()
    }

    fn network(&self) -> Network {
        Network::Main
    }

    forward! {
        fn coins(script: &[u8]) -> Vec<Coin>;
        fn coin(outpoint: OutPoint) -> Option<Coin>;
        fn transaction(txid: Txid) -> Option<Transaction>;
        fn spender(outpoint: OutPoint) -> Option<Txid>;
        fn status(txid: Txid) -> TxStatus;
        fn tip() -> Tip;
        fn fee_rate() -> FeeRate;
        fn broadcast(transaction: &Transaction) -> Txid;
        fn check_deployment() -> ();
    }
}

#[test]
fn on_a_public_network_a_draft_is_checked_too() {
    let (chain, alice, _) = world(Target::Tapscript);
    let own = Address::p2pkh(alice.public());
    let (heirs, last) = (Heirs { to: [own.clone(), own.clone()] }, Last { to: own.clone() });
    let coin = alice.deploy(&built(Relay, Target::Tapscript), heirs, last, 5_000).unwrap();
    let wallet = Wallet::new(Public(&chain), WatchOnly(alice.public()));
    let draft = |to| wallet.draft(&coin, Name { to });
    assert_unsafe(draft(own.clone().on(Network::Test)), &["`Name.to`", "another network"]);
    draft(own.clone().on(Network::Main)).unwrap();
    draft(own).unwrap();
}
