//! Several covenants in one transaction, on every target.

use covenantry::prelude::*;

contract! {
    /// Pays its owner whatever the voucher beside it is worth, and carries on.
    Till {
        props Shop { owner: PubKey, voucher: Hash256 }
        state Sales { count: Int<0, 100> }
        method Redeem {} => |shop, sales, _, ctx| {
            let voucher: Companion<Voucher> = ctx.companion(1, shop.voucher);
            next(expr!(Sales { count: sales.count + 1 })).paying(key_output(voucher.value(), shop.owner))
        };
    }
}

contract! {
    /// Spendable only after a till, which it names in its state, so that neither hash needs the other.
    Voucher {
        state Issuer { till: Hash256 }
        method Spend {} => |_, issuer, _, ctx| {
            ctx.seat(1, 0);
            let till: Companion<Till> = ctx.companion(0, issuer.till);
            any_outputs().check("the till is stocked", till.value().ge(5_000))
        };
    }
}

contract! {
    /// Pays its owner output 0, and is the first half of a swap.
    Ask {
        props Asker { owner: PubKey }
        method Sell {} => |asker, _, _, _| outputs_then_any([key_output(7_000, asker.owner)]);
    }
}

contract! {
    /// Pays its owner output 1, beside an `Ask`.
    Bid {
        props Bidder { owner: PubKey, ask: Hash256 }
        method Buy {} => |bidder, _, _, ctx| {
            ctx.seat(1, 1);
            let _: Companion<Ask> = ctx.companion(0, bidder.ask);
            outputs([key_output(7_000, bidder.owner)])
        };
    }
}

fn funded(
    target: Target,
) -> (Wallet<std::sync::Arc<MemoryProvider>, Key>, std::sync::Arc<MemoryProvider>) {
    let (chain, payer) =
        (std::sync::Arc::new(MemoryProvider::new(target)), Key::from_seed("payer"));
    chain.fund(payer.public(), 1_000_000).unwrap();
    (Wallet::new(chain.clone(), payer), chain)
}

#[track_caller]
fn refused<T: std::fmt::Debug>(result: Result<T, CallError>, input: usize, check: Check<'_>) {
    let error = result.unwrap_err();
    assert_eq!(
        (error.script_failure().map(|failure| failure.input), error.failed_check()),
        (Some(input), Some(check)),
        "{error}"
    );
}

#[test]
fn two_contracts_name_each_other_and_read_each_other_s_value() {
    for &target in Target::all() {
        let (wallet, chain) = funded(target);
        let (tills, vouchers) =
            (build_artifact(Till, target).unwrap(), build_artifact(Voucher, target).unwrap());
        let shop = Shop {
            owner: Key::from_seed("owner").public(),
            voucher: vouchers.locking(&()).unwrap().id(),
        };
        let till = |value| wallet.deploy(&tills, shop.clone(), Sales { count: 0 }, value).unwrap();
        let (poor, till) = (till(4_999), till(5_000));
        let voucher = |till| wallet.deploy(&vouchers, (), Issuer { till }, 2_000).unwrap();
        let (foreign, voucher) = (voucher([7; 32]), voucher(till.locking().id()));
        let redeem = |till, voucher| wallet.joint(till, Redeem {}).with(voucher, Spend {});

        refused(wallet.call(&till, Redeem {}), 0, Check::Named("input 1 is a Voucher"));
        assert!(wallet.call(&till, Redeem {}).unwrap_err().to_string().contains("Wallet::joint"));
        refused(wallet.call(&voucher, Spend {}), 0, Check::Inputs);
        refused(redeem(&poor, &voucher).send(), 1, Check::Named("the till is stocked"));
        refused(redeem(&till, &foreign).send(), 1, Check::Named("input 0 is a Till"));

        let mut swapped = redeem(&till, &voucher).draft().unwrap();
        swapped.inputs.swap(0, 1);
        assert!(wallet.submit(swapped).unwrap_err().script_failure().is_some());

        // The till is told of a voucher, and the transaction spends an ordinary coin there.
        let mut lying = redeem(&till, &voucher).draft().unwrap();
        lying.add_input(chain.fund(Key::from_seed("payer").public(), 2_000).unwrap());
        let last = lying.inputs.len() - 1;
        lying.inputs.swap(1, last);
        refused(wallet.submit(lying), 0, Check::Inputs);

        let receipt = redeem(&till, &voucher).send().unwrap();
        assert_eq!(chain.balance(shop.owner), 2_000);
        assert_eq!(till.observe(&receipt.transaction).unwrap().next, receipt.next);
        assert_eq!(voucher.observe(&receipt.transaction).unwrap().call().method, "spend");
        let again =
            wallet.deploy(&vouchers, (), Issuer { till: till.locking().id() }, 3_000).unwrap();
        let next = receipt.next.unwrap();
        let loaded = Artifact::from_json(&tills.to_json()).unwrap().typed::<Till>().unwrap();
        let attached = loaded.attach(&chain, shop.clone(), next.outpoint()).unwrap();
        assert_eq!(
            wallet
                .joint(&attached, Redeem {})
                .with(&again, Spend {})
                .send()
                .unwrap()
                .next
                .unwrap()
                .state()
                .count,
            2
        );
    }
}

#[test]
fn one_output_does_not_satisfy_two_coins() {
    for &target in Target::all() {
        let (wallet, chain) = funded(target);
        let owner = Key::from_seed("owner").public();
        let ask = wallet
            .deploy(&build_artifact(Ask, target).unwrap(), Asker { owner }, (), 7_000)
            .unwrap();
        let bidder = Bidder { owner, ask: ask.locking().id() };
        let bid = wallet.deploy(&build_artifact(Bid, target).unwrap(), bidder, (), 7_000).unwrap();
        let both = || wallet.joint(&bid, Buy {}).with(&ask, Sell {});

        let mut once = both().draft().unwrap();
        once.outputs.remove(1);
        refused(wallet.submit(once), 1, Check::Outputs);
        assert_eq!(both().send().unwrap().payouts(), [&TxOut::p2pkh(7_000, owner)]);
        assert_eq!(chain.balance(owner), 14_000);
    }
}

fn mistake(target: Target, body: fn(Ctx) -> Outcome<Any>) -> String {
    let definition = Definition::new("Wrong").method("run", <()>::ty(), |_, _, _, ctx| body(ctx));
    build_artifact(definition, target).unwrap_err().message().to_owned()
}

#[test]
fn mistaken_seats_do_not_build() {
    let layer = Target::OpCatLayer;
    let overlap = mistake(layer, |ctx| {
        ctx.seat(1, 0);
        ctx.companion::<Ask>(0, [0_u8; 32]);
        outputs([p2pkh_output(1, [0_u8; 20])])
    });
    assert_eq!(overlap, "output 0 could satisfy both this method and `Ask::sell`");
    let unnamed = mistake(layer, |ctx| {
        ctx.seat(1, 1);
        any_outputs()
    });
    assert!(unnamed.contains("must take the first inputs"), "{unnamed}");
    let absent = mistake(layer, |ctx| {
        ctx.companion::<Ask>(1, [0_u8; 32]);
        any_outputs()
    });
    assert_eq!(absent, "no method of `Ask` runs as input 1");
    let anonymous =
        mistake(layer, |ctx| any_outputs().check("same", ctx.identity().eq(ctx.contract())));
    assert_eq!(anonymous, "this contract declares no identity");
    let plain =
        mistake(layer, |_| outputs([mint::<Voucher>(1, [0_u8; 32], Issuer { till: [0; 32] })]));
    assert!(plain.contains("does not declare `identity Minted`"), "{plain}");
}

#[test]
fn tapscript_says_why_it_has_no_companion_state_and_no_identity() {
    let state = mistake(Target::Tapscript, |ctx| {
        let voucher = ctx.companion::<Voucher>(1, [0_u8; 32]);
        any_outputs().check("ours", voucher.state().till.eq(ctx.contract()))
    });
    assert!(state.contains("but not its state"), "{state}");
    let identity =
        build_artifact(covenantry::contracts::ownership::trophy::Trophy, Target::Tapscript)
            .unwrap_err();
    assert!(identity.message().contains("cannot prove an identity"), "{identity}");
}

#[test]
fn a_companion_s_state_cannot_be_misreported() {
    let target = Target::OpCatLayer;
    let (wallet, _) = funded(target);
    let reader = Definition::new("Reader").method("read", <()>::ty(), |_, _, _, ctx| {
        ctx.seat(1, 0);
        let till = build_artifact(Till, target)
            .unwrap()
            .locking(&Shop { owner: Key::from_seed("owner").public(), voucher: [0; 32] });
        any_outputs()
            .check("sold", ctx.companion::<Till>(0, till.unwrap().id()).state().count.gt(50))
    });
    let shop = Shop { owner: Key::from_seed("owner").public(), voucher: [0; 32] };
    let till = wallet
        .deploy(&build_artifact(Till, target).unwrap(), shop, Sales { count: 100 }, 9)
        .unwrap();
    let reader =
        wallet.deploy(&build_artifact(reader, target).unwrap(), named! {}, named! {}, 9).unwrap();
    let signed = wallet
        .sign(
            wallet
                .joint(&reader, DynamicCall::new("read", ()))
                .with(&till, Redeem {})
                .draft()
                .unwrap(),
        )
        .unwrap();
    let passes = |signed: &covenantry::runtime::SignedCall| signed.trace().unwrap().verdict.is_ok();
    assert!(passes(&signed));
    for count in [99, 101] {
        let mut altered = signed.clone();
        altered.edit_items(|items| {
            *items.iter_mut().find(|item| **item == [100]).unwrap() = vec![count]
        });
        assert!(!passes(&altered), "{count}");
    }
}

contract! {
    /// Takes in three tokens at a time, the most that tapscript seats, and pays a receipt for each.
    Hub {
        props Spokes { token: Hash256 }
        state Rounds { count: Int<0, 100> }
        method Gather {} => |spokes, rounds, _, ctx| {
            let [a, b, c] = [1, 2, 3].map(|input| ctx.companion::<Token>(input, spokes.token).value());
            let receipts = [a, b, c].map(|value| p2pkh_output(value, [7_u8; 20]));
            receipts.into_iter().fold(next(expr!(Rounds { count: rounds.count + 1 })), Outcome::paying)
        };
    }
}

contract! {
    Token {
        state Home { hub: Hash256 }
        method First {} => |_, home, _, ctx| after_hub(home, ctx, 1);
        method Second {} => |_, home, _, ctx| after_hub(home, ctx, 2);
        method Third {} => |_, home, _, ctx| after_hub(home, ctx, 3);
    }
}

fn after_hub(home: Expr<Home>, ctx: Ctx, input: usize) -> Outcome<Home> {
    ctx.seat(input, 0);
    ctx.companion::<Hub>(0, home.hub);
    for earlier in 1..input {
        ctx.companion::<Token>(earlier, ctx.contract());
    }
    any_outputs()
}

#[test]
fn a_step_with_three_companions_leaves_a_coin_that_can_be_spent() {
    for &target in Target::all() {
        let (wallet, _) = funded(target);
        let (hubs, tokens) =
            (build_artifact(Hub, target).unwrap(), build_artifact(Token, target).unwrap());
        let spokes = Spokes { token: tokens.locking(&()).unwrap().id() };
        let mut hub = wallet.deploy(&hubs, spokes, Rounds { count: 0 }, 1_000).unwrap();
        for _ in 0..2 {
            let home = Home { hub: hub.locking().id() };
            let [a, b, c] = [800, 900, 1_000]
                .map(|sats| wallet.deploy(&tokens, (), home.clone(), sats).unwrap());
            let joint = wallet.joint(&hub, Gather {}).with(&c, Third {}).with(&a, First {});
            let receipt = joint.with(&b, Second {}).send().unwrap();
            let paid: Vec<_> = receipt.payouts().iter().map(|output| output.value).collect();
            assert_eq!(paid, [800, 900, 1_000]);
            hub = receipt.next.unwrap();
        }
        assert_eq!(hub.state().count, 2);
    }
}

contract! {
    Badge {
        identity Genesis;
        state Uses { count: Int<0, 9> }
        method Show {} => |_, _, _, ctx| {
            ctx.seat(1, 0);
            let _: Companion<Ask> = ctx.companion(0, [0_u8; 32]);
            any_outputs()
        };
    }
}

#[test]
fn what_two_methods_need_of_their_companions_is_not_asked_of_a_third() {
    let needs: [fn(Ctx) -> Expr<bool>; 3] = [
        |ctx| {
            ctx.seat(1, 1);
            ctx.companion::<Ask>(0, [9_u8; 32]).value().gt(0)
        },
        |ctx| ctx.companion::<Badge>(1, [9_u8; 32]).identity().eq([3_u8; 32]),
        |ctx| ctx.companion::<Badge>(1, [9_u8; 32]).state().count.gt(0),
    ];
    for need in needs {
        let joint = |_, _, _, ctx| any_outputs().check("suits", need(ctx));
        let definition = Definition::new("Mixed")
            .method("one", <()>::ty(), joint)
            .method("two", <()>::ty(), joint)
            .method("alone", <()>::ty(), |_, _, _, _| outputs([p2pkh_output(900, [7_u8; 20])]));
        let (wallet, _) = funded(Target::OpCatLayer);
        let artifact = build_artifact(definition, Target::OpCatLayer).unwrap();
        let coin = wallet.deploy(&artifact, named! {}, named! {}, 1_000).unwrap();
        assert_eq!(
            wallet.call(&coin, DynamicCall::new("alone", ())).unwrap().transaction.outputs[0].value,
            900
        );
    }
}

contract! {
    Crier {
        method Cry { news: Bytes<0, 75> } => |_, _, args, _| {
            outputs_then_any([data_output(args.news).only_if(!args.news.is_empty())])
        };
    }
}

contract! {
    Tip {
        props Tipper { crier: Hash256 }
        method Give {} => |tipper, _, _, ctx| {
            ctx.seat(1, 1);
            let _: Companion<Crier> = ctx.companion(0, tipper.crier);
            outputs([p2pkh_output(900, [7_u8; 20])])
        };
    }
}

#[test]
fn a_later_seat_follows_the_longest_output_and_an_absent_one() {
    for &target in Target::all() {
        let (wallet, _) = funded(target);
        let (criers, tips) =
            (build_artifact(Crier, target).unwrap(), build_artifact(Tip, target).unwrap());
        for length in [75, 0] {
            let crier = wallet.deploy(&criers, (), (), 5_000).unwrap();
            let tip =
                wallet.deploy(&tips, Tipper { crier: crier.locking().id() }, (), 5_000).unwrap();
            let joint = wallet.joint(&crier, Cry { news: vec![5; length] }).with(&tip, Give {});
            assert_eq!(joint.send().unwrap().transaction.outputs[1].value, 900);
        }
    }
}

#[test]
fn an_ending_with_no_room_for_a_companions_state_is_a_build_error_on_tapscript() {
    let definition = Definition::new("Closed").method("close", <()>::ty(), |_, _, _, ctx| {
        ctx.seat(1, 2);
        let _: Companion<Till> = ctx.companion(0, [9_u8; 32]);
        outputs([])
    });
    build_artifact(definition.clone(), Target::OpCatLayer).unwrap();
    let error = build_artifact(definition, Target::Tapscript).unwrap_err();
    assert!(error.message().contains("no room for the state of `Till`"), "{error}");
}

#[cfg(feature = "prove")]
#[test]
#[ignore = "needs z3"]
fn with_z3_seats_and_companions_are_proved() {
    for &target in Target::all() {
        for definition in [Till::definition(), Voucher::definition(), Bid::definition()] {
            covenantry::check::prove(&build_artifact(definition, target).unwrap())
                .unwrap()
                .assert_proved();
        }
    }
}
