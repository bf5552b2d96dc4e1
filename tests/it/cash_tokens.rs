//! Contracts that hold, read, require and pay fungible CashTokens.

use covenantry::chain::{Category, Token};
use covenantry::check::{Adversary, Explorer, audit};
use covenantry::prelude::*;

use crate::party::*;

const CASH: Target = Target::BitcoinCash;

contract! {
    /// Sells its tokens one lot at a time, from its own coin.
    Kiosk {
        props Stock { token: Hash256, owner: PubKey }
        method Buy { count: Int<1, 3> } => |stock, state, args, ctx| {
            let left = ctx.tokens() - args.count;
            outputs_then_any([successor(ctx.value + args.count * 100, state).with_tokens(stock.token, left)])
        };
        method Close { sig: Sig } => |stock, _, args, ctx| {
            outputs([key_output(ctx.value, stock.owner).with_tokens(ctx.category(), ctx.tokens())])
                .check("owner signed", check_sig(args.sig, stock.owner))
        };
    }
}

contract! {
    /// Takes two tokens a visit into its purse, and pays them all out at the third.
    Turnstile {
        props Gate { token: Hash256, owner: PubKey }
        state Visits { count: Int<0, 2> } = Visits { count: 0 };
        method Enter {} => |gate, visits, _, ctx| {
            let taken = ctx.purse_tokens() + 2;
            let all = key_output(ctx.value + least_coin_value(), gate.owner).with_tokens(gate.token, taken);
            let next = successor(ctx.value, expr!(Visits { count: visits.count + 1 }));
            branches(
                [when(visits.count.eq(2), outputs_then_any([all]))],
                outputs_then_any([next, purse_output(gate.token, taken)]),
            )
        };
    }
}

fn kiosk(owner: &Party, count: u64) -> (Category, Instance<Kiosk>) {
    let gold = owner.create_tokens(100, None).unwrap();
    let stock = Stock { token: gold.to_bytes(), owner: owner.public() };
    (gold, owner.deploy_with_tokens(&built(Kiosk, CASH), stock, (), 2_000, (gold, count)).unwrap())
}

fn turnstile(owner: &Party, guest: &Party) -> (Category, Instance<Turnstile>) {
    let gold = guest.create_tokens(100, None).unwrap();
    let gate = Gate { token: gold.to_bytes(), owner: owner.public() };
    (gold, owner.deploy(&built(Turnstile, CASH), gate, Visits { count: 0 }, 2_000).unwrap())
}

#[test]
fn a_stateless_contract_sells_the_tokens_in_its_coin() {
    let (chain, alice, bob) = world(CASH);
    let (gold, full) = kiosk(&alice, 4);
    let mut greedy = bob.draft(&full, Buy { count: 3 }).unwrap();
    Adversary::new().attack(&greedy).unwrap().assert_harmless();
    greedy.outputs[0].data.clear();
    assert_refused(bob.submit(greedy), Check::Outputs);

    let low = bob.call(&full, Buy { count: 3 }).unwrap().next.unwrap();
    assert_eq!(low.coin().output.token(), Some(Token::fungible(gold, 1)));
    assert_eq!(low.artifact().attach(&chain, low.props(), low.outpoint()).unwrap(), low);
    assert_refused(bob.call(&low, Buy { count: 2 }), Check::Operation);
    alice.call(&low, Close { sig: alice.sig() }).unwrap();
    assert_eq!([&alice, &bob].map(|it| it.token_balance(gold).unwrap()), [97, 3]);
}

#[test]
fn the_last_token_leaves_a_coin_with_none() {
    let (_, alice, bob) = world(CASH);
    let empty = bob.call(&kiosk(&alice, 3).1, Buy { count: 3 }).unwrap().next.unwrap();
    assert_eq!(empty.coin().output.token(), None);
    let paid = alice.call(&empty, Close { sig: alice.sig() }).unwrap();
    assert_eq!(paid.payouts(), [&TxOut::p2pkh(2_300, alice.public())]);
}

#[test]
fn a_purse_goes_with_its_coin_and_a_follower_finds_it() {
    let (chain, alice, bob) = world(CASH);
    let (gold, first) = turnstile(&alice, &bob);
    assert!(matches!(alice.call(&first, Enter {}), Err(CallError::Wallet(_))));
    let second = bob.call(&first, Enter {}).unwrap().next.unwrap();
    assert_eq!(second.purse().unwrap().output.token(), Some(Token::fungible(gold, 2)));
    assert_eq!(first.follow(&chain).unwrap().current.unwrap().purse(), second.purse());

    let mut draft = bob.draft(&second, Enter {}).unwrap();
    let attack = Adversary::new().attack(&draft).unwrap();
    attack.assert_harmless();
    draft.outputs[1] = draft.outputs[1].clone().with_token(&Token::fungible(gold, 3));
    assert_refused(bob.submit(draft), Check::Outputs);

    let third = bob.call(&second, Enter {}).unwrap().next.unwrap();
    assert!(bob.call(&third, Enter {}).unwrap().next.is_none());
    assert_eq!([&alice, &bob].map(|it| it.token_balance(gold).unwrap()), [6, 94]);
}

#[test]
fn another_coin_s_purse_is_refused() {
    let (_, alice, bob) = world(CASH);
    let (_, one) = turnstile(&alice, &bob);
    let other = alice.deploy(&one.artifact(), one.props(), Visits { count: 0 }, 2_000).unwrap();
    let mut draft = bob.draft(&one, Enter {}).unwrap();
    let own = draft.inputs.remove(1);
    draft.add_input(other.purse().unwrap().clone());
    let mut stranger = draft.inputs.pop().unwrap();
    stranger.script_sig = own.script_sig;
    draft.inputs.insert(1, stranger);
    assert_refused(bob.submit(draft), Check::Inputs);
}

#[test]
fn the_explorer_tells_coins_apart_by_their_tokens() {
    let (chain, alice, _) = world(CASH);
    let free = Definition::new("Tap").method("take", <()>::ty(), |_, state, _, ctx| {
        outputs_then_any(
            [successor(ctx.value, state).with_tokens(ctx.category(), ctx.tokens() - 1)],
        )
    });
    let (tap, gold) = (build_artifact(free, CASH).unwrap(), alice.create_tokens(9, None).unwrap());
    let full = alice.deploy_with_tokens(&tap, named! {}, named! {}, 2_000, (gold, 3)).unwrap();
    let found = Explorer::new(&chain, &full).run().unwrap();
    found.assert_holds();
    assert_eq!(found.states, 4);
}

#[test]
fn the_audit_finds_tokens_that_are_burnt_or_left_to_the_spender() {
    let codes = |kept: i64, end: fn([Output; 1]) -> Outcome<Any>| {
        let definition = Definition::new("Pays").method("pay", <()>::ty(), move |_, _, _, ctx| {
            end([p2pkh_output(ctx.value, [7_u8; 20])
                .with_tokens(ctx.category(), ctx.tokens() - kept)])
        });
        let findings = audit(&build_artifact(definition, CASH).unwrap()).findings;
        let codes = findings.into_iter().filter(|it| it.allowed.is_none()).map(|it| it.code);
        Vec::from_iter(codes.filter(|code| [Code::TokensBurnt, Code::FreeOutputs].contains(code)))
    };
    assert_eq!(codes(1, outputs), [Code::TokensBurnt]);
    assert_eq!(codes(1, outputs_then_any), [Code::FreeOutputs]);
    assert_eq!([codes(0, outputs), codes(0, outputs_then_any)], [[], []]);
}

#[test]
fn tokens_with_no_place_to_go_are_a_build_error() {
    type Body = fn(Expr<Any>, Ctx) -> Outcome<Any>;
    let error = |is_stateful: bool, target: Target, body: Body| {
        let fields = is_stateful.then_some(("on", Type::Bool));
        let definition = Definition::new("Loses").state(Type::record("State", fields));
        let definition =
            definition.method("go", <()>::ty(), move |_, state, _, ctx| body(state, ctx));
        build_artifact(definition, target).unwrap_err().to_string()
    };
    const GOLD: [u8; 32] = [9; 32];
    let cases: [(bool, Body, &str); 7] = [
        (
            false,
            |state, ctx| next(state).check("some", ctx.tokens().gt(0)),
            "would lose the coin's tokens",
        ),
        (false, |_, ctx| outputs([p2pkh_output(ctx.tokens(), [7_u8; 20])]), "would burn"),
        (
            false,
            |state, _| outputs([successor(2_000, state), purse_output(GOLD, 1)]),
            "has no purse",
        ),
        (false, |_, _| outputs([data_output([1_u8]).with_tokens(GOLD, 1)]), "nobody could own"),
        (
            true,
            |state, _| outputs([successor(2_000, state).with_tokens(GOLD, 1)]),
            "its own category",
        ),
        (
            true,
            |state, _| outputs([successor(2_000, state).with_own_tokens(1)]),
            "identity Genesis",
        ),
        (
            true,
            |state, _| outputs([purse_output(GOLD, 1), successor(2_000, state)]),
            "and then the purse",
        ),
    ];
    for (is_stateful, body, why) in cases {
        let error = error(is_stateful, CASH, body);
        assert!(error.contains(why) && error.contains("cash_tokens.rs"), "{error}");
    }
    for target in [Target::OpCatLayer, Target::Tapscript] {
        let error = error(false, target, |_, _| {
            outputs([p2pkh_output(2_000, [7_u8; 20]).with_tokens(GOLD, 1)])
        });
        assert!(error.contains("Bitcoin Cash"), "{error}");
    }
}

#[test]
fn a_wallet_does_not_burn_what_an_ending_leaves_over() {
    let (_, alice, _) = world(CASH);
    let wasteful = Definition::new("Sieve").method("sift", <()>::ty(), |_, state, _, ctx| {
        outputs([successor(ctx.value, state).with_tokens(ctx.category(), ctx.tokens() - 1)])
    });
    let (sieves, gold) =
        (build_artifact(wasteful, CASH).unwrap(), alice.create_tokens(9, None).unwrap());
    let sieve = alice.deploy_with_tokens(&sieves, named! {}, named! {}, 2_000, (gold, 3)).unwrap();
    let error = alice.call(&sieve, DynamicCall::new("sift", ())).unwrap_err();
    assert!(error.to_string().contains("use `outputs_then_any`"), "{error}");
}

#[test]
fn a_coin_with_tokens_cannot_defer() {
    let jars = Definition::new("Jar")
        .method("merge", <()>::ty(), |_, state, _, ctx| {
            let value = ctx.kin(state, 2).value();
            outputs_then_any([successor(value, state).with_tokens(ctx.category(), ctx.tokens())])
        })
        .method("join", <()>::ty(), |_, _, _, ctx| ctx.defer());
    let error = build_artifact(jars, CASH).unwrap_err().to_string();
    assert!(error.contains("the tokens of a coin that defers"), "{error}");
}

#[test]
fn tokens_are_not_paid_to_a_contract_that_would_burn_them() {
    let (_, alice, _) = world(CASH);
    let sink = Definition::new("Sink").method("stay", <()>::ty(), |_, state, _, _| next(state));
    let sink = build_artifact(sink, CASH).unwrap().locking(&named! {}).unwrap();
    let id = sink.id();
    let pipe = Definition::new("Pipe").method("pour", <()>::ty(), move |_, state, _, ctx| {
        outputs([contract_output(ctx.value, id, state.cast::<()>())
            .with_tokens(ctx.category(), ctx.tokens())])
    });
    let (pipes, gold) =
        (build_artifact(pipe, CASH).unwrap(), alice.create_tokens(9, None).unwrap());
    let pipe = alice.deploy_with_tokens(&pipes, named! {}, named! {}, 2_000, (gold, 3)).unwrap();
    let error = alice.call(&pipe.paying(sink), DynamicCall::new("pour", ())).unwrap_err();
    assert!(error.to_string().contains("would burn these"), "{error}");
}

#[test]
fn tokens_are_not_deployed_where_a_call_would_burn_them() {
    use covenantry::contracts::counter::{Count, Counter};
    let (_, alice, _) = world(CASH);
    let gold = alice.create_tokens(9, None).unwrap();
    let deployed =
        alice.deploy_with_tokens(&built(Counter, CASH), (), Count { count: 0 }, 2_000, (gold, 1));
    assert!(deployed.unwrap_err().to_string().contains("no place for such tokens"));
    assert_eq!(alice.token_balance(gold).unwrap(), 9);
}
