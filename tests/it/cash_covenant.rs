//! What is particular to a covenant on Bitcoin Cash: its commitment, budget and two sets of rules.

use covenantry::chain::{CashRules, ScriptError};
use covenantry::contracts::counter::{Count, Counter, Increment};
use covenantry::contracts::{tictactoe_compact, token};
use covenantry::prelude::*;
use covenantry::{Abi, build_artifact_under};

use crate::party::*;

const CASH: Target = Target::BitcoinCash;

fn commitment<C: Abi>(instance: &Instance<C>) -> Vec<u8> {
    instance.coin().output.token().unwrap().nft.unwrap().commitment
}

/// Keeps `width` bytes, and replaces them with any others.
fn notebook(width: usize) -> Definition {
    let page = |name| Type::record(name, [("text", Type::bytes(width))]);
    Definition::new("Notebook").state(page("Page")).method(
        "write",
        page("Write"),
        |_, page, args, _| next(page.with("text", args.field::<Bytes>("text"))),
    )
}

#[test]
fn a_state_is_hashed_only_when_it_does_not_fit() {
    for (rules, room) in [(CashRules::May2026, 128), (CashRules::May2025, 40)] {
        for (width, committed) in [(room, room), (room + 1, 32)] {
            let (chain, key) = (MemoryProvider::new(CASH).under(rules), Key::from_seed("alice"));
            chain.fund(key.public(), 100_000).unwrap();
            let (wallet, text) =
                (Wallet::new(&chain, &key), |byte: u8| named! { text: vec![byte; width] });
            let books = build_artifact_under(notebook(width), CASH, rules).unwrap();
            let first = wallet.deploy(&books, named! {}, text(1), 2_000).unwrap();
            assert_eq!(commitment(&first).len(), committed);

            let write = || DynamicCall::new("write", text(2));
            if committed == 32 {
                assert_refused(
                    wallet.call(&first.claiming(text(3)).unwrap(), write()),
                    Check::State,
                );
            }
            let second = wallet.call(&first, write()).unwrap().next.unwrap();
            assert_eq!(first.follow(&chain).unwrap().current.unwrap().state(), &text(2));
            let attach =
                |byte| books.attach_with_state(&chain, named! {}, second.outpoint(), text(byte));
            assert_eq!(attach(2).unwrap(), second);
            assert!(attach(3).is_err());
        }
    }
}

contract! {
    /// Hashes far more than its few bytes pay for.
    Grinder {
        method Grind { seed: Bytes<0, 40> } => |_, state, args, _| {
            let long = (0..7).fold(concat(args.seed, [1_u8]), |half, _| concat(half, half));
            next(state).check("ground", sha256(long).ne(hash256(long)))
        };
    }
}

#[test]
fn a_spend_is_padded_by_just_enough() {
    let (chain, alice, _) = world(CASH);
    let grinder = alice.deploy(&built(Grinder, CASH), (), (), 2_000).unwrap();
    let signed = |length| {
        alice.sign(alice.draft(&grinder, Grind { seed: vec![5; length] }).unwrap()).unwrap()
    };
    let padding = |length| signed(length).items().pop().unwrap().len();
    assert_eq!(padding(0), 0);
    assert!(padding(40) > padding(30) && padding(30) > 0);

    let mut short = signed(40);
    short.edit_items(|items| _ = items.last_mut().unwrap().pop());
    let error = short.send(&chain).unwrap_err();
    assert_eq!(error.script_failure().unwrap().error, ScriptError::HashBudget, "{error}");
    let receipt = signed(40).send(&chain).unwrap();
    assert!(receipt.fee.unwrap() >= receipt.transaction.vsize(CASH) as u64);
    assert_eq!(grinder.observe(&receipt.transaction).unwrap().next, receipt.next);
}

#[test]
fn a_script_that_pays_for_itself_has_no_padding() {
    let (_, alice, _) = world(CASH);
    let counter = alice.deploy(&built(Counter, CASH), (), Count { count: 0 }, 2_000).unwrap();
    assert!(alice.sign(alice.draft(&counter, Increment {}).unwrap()).unwrap().items().is_empty());
}

#[test]
fn the_opcodes_of_2026_make_scripts_shorter_and_an_older_chain_refuses_them() {
    for definition in [token::Token::definition(), tictactoe_compact::TicTacToe::definition()] {
        let [old, new] = [CashRules::May2025, CashRules::May2026].map(|rules| {
            let artifact = build_artifact_under(definition.clone(), CASH, rules).unwrap();
            artifact.scripts().next().unwrap().size()
        });
        assert!(new < old, "{new} against {old}");
    }
    let shifts = Definition::new("Shifts").method(
        "go",
        Type::record("Go", [("b", Type::bytes(2))]),
        |_, state, args, _| {
            next(state).check("shifted", (args.field::<Bytes>("b") << 1).eq([0_u8, 2]))
        },
    );
    let error = build_artifact_under(shifts.clone(), CASH, CashRules::May2025).unwrap_err();
    assert!(error.to_string().contains("the rules of 2025 cannot shift bytes"), "{error}");

    let (chain, key) =
        (MemoryProvider::new(CASH).under(CashRules::May2025), Key::from_seed("alice"));
    chain.fund(key.public(), 100_000).unwrap();
    let wallet = Wallet::new(&chain, &key);
    let coin =
        wallet.deploy(&build_artifact(shifts, CASH).unwrap(), named! {}, named! {}, 2_000).unwrap();
    let error = wallet.call(&coin, DynamicCall::new("go", named! { b: [0_u8, 1] })).unwrap_err();
    assert!(error.script_failure().is_some() && error.to_string().contains("May 2026"), "{error}");
}

contract! {
    /// Starts two counters, and goes on.
    Nursery {
        props Seed { counter: Hash256 }
        state Sown { times: Int<0, 9> }
        method Sow {} => |seed, sown, _, ctx| outputs([
            successor(ctx.value, expr!(Sown { times: sown.times + 1 })),
            contract_output(2_000, seed.counter, expr!(Count { count: 5 })),
            contract_output(2_000, seed.counter, expr!(Count { count: 6 })),
        ]);
    }
}

#[test]
fn a_payment_to_a_contract_with_state_starts_a_category() {
    let (chain, alice, _) = world(CASH);
    let counters = built(Counter, CASH);
    let script = counters.locking(&()).unwrap();
    let nursery = alice.deploy(
        &built(Nursery, CASH),
        Seed { counter: script.id() },
        Sown { times: 0 },
        2_000,
    );
    let nursery = nursery.unwrap().paying(script);
    covenantry::check::Adversary::new()
        .attack(&alice.draft(&nursery, Sow {}).unwrap())
        .unwrap()
        .assert_harmless();
    let txid = alice.call(&nursery, Sow {}).unwrap().next.unwrap().outpoint().txid;
    for (vout, count) in [(1, 5), (2, 6)] {
        let counter = counters.attach(&chain, (), OutPoint::new(txid, vout)).unwrap();
        assert_ne!(
            counter.coin().output.token().unwrap().category,
            nursery.coin().output.token().unwrap().category
        );
        assert_eq!(
            alice.call(&counter, Increment {}).unwrap().next.unwrap().state().count,
            count + 1
        );
    }
}

#[test]
fn a_caller_cannot_choose_who_gets_a_minting_nft() {
    contract! {
        Careless {
            identity Genesis;
            method Give { to: Hash256 } => |_, state, args, ctx| {
                outputs([successor(ctx.value, state), mint::<Child>(2_000, args.to, expr!(Toy { wear: 0 }))])
            };
        }
    }
    contract! {
        Child {
            identity Minted;
            state Toy { wear: Int<0, 9> }
            method Play {} => |_, toy, _, _| next(toy);
        }
    }
    let error = build_artifact(Careless, CASH).unwrap_err().to_string();
    assert!(error.contains("could forge this one"), "{error}");
}

#[test]
fn a_caller_cannot_choose_the_input_before_a_minting_nft() {
    contract! {
        Cell {
            identity Genesis;
            state Link { friend: Hash256 }
            method Split {} => |_, link, _, _| outputs([successor(2_000, link), successor(2_000, link)]);
            method Meet {} => |_, link, _, ctx| {
                ctx.seat(1, 0);
                let _: Companion<Idle> = ctx.companion(0, link.friend);
                outputs_then_any([successor(2_000, link)])
            };
        }
    }
    contract! {
        Idle {
            method Go {} => |_, _, _, _| any_outputs();
        }
    }
    let error = build_artifact(Cell, CASH).unwrap_err().to_string();
    assert!(error.contains("the contract of an earlier input"), "{error}");
}

#[test]
fn a_wallet_mints_only_for_a_script_that_it_knows_and_that_fits() {
    contract! {
        Press {
            identity Genesis;
            props Plate { medal: Hash256 }
            method Strike {} => |plate, state, _, ctx| {
                outputs([successor(ctx.value, state), mint::<Medal>(2_000, plate.medal, expr!(Face { year: 1 }))])
            };
        }
    }
    contract! {
        Medal {
            identity Minted;
            state Face { year: Int<0, 9> }
            method Polish {} => |_, face, _, _| next(face);
        }
    }
    let (_, alice, _) = world(CASH);
    let old = build_artifact_under(Medal, CASH, CashRules::May2025).unwrap().locking(&()).unwrap();
    let press = alice.deploy(&built(Press, CASH), Plate { medal: old.id() }, (), 2_000).unwrap();
    assert!(matches!(alice.call(&press, Strike {}), Err(CallError::UnknownPayee(_))));
    let error = alice.call(&press.paying(old), Strike {}).unwrap_err();
    assert!(error.to_string().contains("built for other rules"), "{error}");
}

#[test]
fn a_trophy_is_believed_only_beside_its_game() {
    use covenantry::contracts::ownership::trophy::{self, Award, Trophy};
    contract! {
        /// Names itself as the referee of any win.
        Boaster {
            identity Genesis;
            props Shelf { trophy: Hash256 }
            method Boast { award: Award } => |shelf, state, args, ctx| {
                outputs([successor(ctx.value, state), mint::<Trophy>(2_000, shelf.trophy, args.award)])
            };
        }
    }
    let (_, alice, _) = world(CASH);
    let (trophies, key) = (built(Trophy, CASH), alice.public());
    let script = trophies.locking(&()).unwrap();
    let deploy =
        || alice.deploy(&built(Boaster, CASH), Shelf { trophy: script.id() }, (), 2_000).unwrap();
    let (own, other) = (deploy().paying(script.clone()), deploy());
    let (referee, game) = (own.locking().id(), own.identity().unwrap());
    let side = covenantry::contracts::ownership::rules::Side::X;
    let award = Award { owner: key, winner: key, loser: key, side, referee, game };
    let won = alice.call(&own, Boast { award }).unwrap().minted(&trophies).remove(0);
    assert!(trophy::is_won_in(&won, &own) && !trophy::is_won_in(&won, &other));
    assert!(!trophy::is_from(&won, own.locking()));
}

contract! {
    Forward {
        props Next { to: WideAddress }
        method Pass {} => |next, _, _, ctx| outputs([address_output(ctx.value, next.to)]);
    }
}

#[test]
fn a_wide_address_holds_the_script_of_a_contract() {
    let (_, alice, _) = world(CASH);
    let script = built(Counter, CASH).locking(&()).unwrap().script().to_vec();
    let to = Address::from_script(&script).unwrap();
    let coin = alice.deploy(&built(Forward, CASH), Next { to }, (), 2_000).unwrap();
    assert_eq!(alice.call(&coin, Pass {}).unwrap().payouts()[0].script, script);
    assert_eq!(script.len(), 35);
}

contract! {
    Listener {
        props Source { oracle: PubKey }
        method Hear { word: [u8; 1], sig: DataSig } => |source, state, args, _| {
            next(state).check("signed", check_data_sig(args.sig, args.word, source.oracle))
        };
    }
}

#[test]
fn an_oracle_may_sign_with_the_chain_s_schnorr() {
    // A key, and its signature of the byte 07, made by libauth.
    let oracle =
        "031b84c5567b126440995d3ed5aaba0565d71e1834604819ff9c17f5e9d5dd078f".parse().unwrap();
    let r = "05bc8c7a9ee027fcdb888d34c234373c8a060cc208a16ffb28d4d2323ccb4003";
    let s = "42836e9b432e5601e279c230bb4f42e42da34559088f64126137974740038484";
    let sig = || DataSig(hex::decode([r, s].concat()).unwrap());
    let (_, alice, _) = world(CASH);
    let listener = alice.deploy(&built(Listener, CASH), Source { oracle }, (), 2_000).unwrap();
    assert_refused(alice.call(&listener, Hear { word: [8], sig: sig() }), Check::Named("signed"));
    alice.call(&listener, Hear { word: [7], sig: sig() }).unwrap();
}

contract! {
    /// Its sequence says what it prescribes, and also holds a relative lock.
    Spore {
        identity Genesis;
        method Ripen {} => |_, state, _, ctx| {
            ctx.float();
            outputs_then_any([successor(2_000, state), successor(2_000, state)]).after_blocks(3)
        };
    }
}

#[test]
fn a_floating_coin_can_wait() {
    let (chain, alice, _) = world(CASH);
    let spore = alice.deploy(&built(Spore, CASH), (), (), 2_000).unwrap();
    assert_eq!(alice.call(&spore, Ripen {}).unwrap_err().failed_check(), Some(Check::TimeLock));
    let mut hasty = alice.draft(&spore, Ripen {}).unwrap();
    hasty.inputs[0].sequence -= 3;
    assert_refused(alice.submit(hasty), Check::TimeLock);
    chain.mine(3);
    assert_eq!(alice.call(&spore, Ripen {}).unwrap().successors().len(), 2);
}
