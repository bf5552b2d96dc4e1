//! `Ok` means that it happened, once.

use std::collections::BTreeSet;
use std::sync::Barrier;

use covenantry::chain::{FeeRate, Reason, Txid};
use covenantry::contracts::counter::{Count, Counter, Increment};
use covenantry::contracts::wager::{Game, Match, Move, Wager};
use covenantry::prelude::*;
use covenantry::wallet::Funding;
use covenantry::{Fees, Instance, WalletError};

use crate::coins::*;
use crate::party::{assert_refused, built};

/// The results of `task` on four threads that start together.
fn race<T: Send>(task: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, task) = (&Barrier::new(4), &task);
    std::thread::scope(|scope| {
        let run = |index| move || (start.wait(), task(index)).1;
        let threads: Vec<_> = (0..4).map(|index| scope.spawn(run(index))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Four threads make five payments each from one coin, equal or at rates that could replace.
pub fn racing_payments_all_arrive<P: Provider>(
    faucet: &impl Faucet,
    connect: impl Fn() -> P + Sync,
) {
    let [payer, payee] = ["racer", "racer's payee"].map(Key::from_seed);
    faucet.pay_key(&payer, 1_000_000);
    let txids = race(|index| {
        let rate = FeeRate::per_vbyte([2, 2, 2, 9][index]);
        let wallet = Wallet::new(connect(), &payer).fees(Fees::default().rate(rate));
        [(); 5].map(|()| wallet.pay(&Address::p2pkh(payee.public()), 1_000).unwrap())
    });
    assert_eq!(txids.concat().iter().collect::<BTreeSet<&Txid>>().len(), 20);
    assert_eq!(Wallet::new(faucet.provider(), &payee).balance(), Ok(20_000));
}

#[test]
fn each_racing_payment_is_made() {
    for auto_mine in [true, false] {
        for chain in chains() {
            chain.set_auto_mine(auto_mine);
            racing_payments_all_arrive(&chain, || &chain);
        }
    }
}

/// Alice's confirmed counters, on a chain that then stops mining.
pub fn counters<const N: usize>(chain: &MemoryProvider) -> [Instance<Counter>; N] {
    let (artifact, [alice, ..]) = (built(Counter, chain.target()), keys());
    chain.fund(alice.public(), 1_000_000).unwrap();
    let deploy = |()| Wallet::new(chain, &alice).deploy(&artifact, (), Count { count: 0 }, 1_000);
    let counters = [(); N].map(|()| deploy(()).unwrap());
    chain.set_auto_mine(false);
    counters
}

#[test]
fn racing_calls_share_a_fee_coin_but_not_an_instance() {
    for chain in chains() {
        let ([first, own @ ..], [alice, ..]) = (counters::<5>(&chain), keys());
        let call = |counter| Wallet::new(&chain, &alice).call(counter, Increment {}).is_ok();
        assert_eq!(race(|index| call(&own[index])), [true; 4]);
        assert_eq!(race(|_| call(&first)).iter().filter(|is_ok| **is_ok).count(), 1);
        assert_eq!(chain.mempool().len(), 5);
    }
}

#[test]
fn racing_deployments_each_happen_once() {
    for chain in chains() {
        let (artifact, [alice, ..]) = (built(Counter, chain.target()), keys());
        chain.fund(alice.public(), 1_000_000).unwrap();
        chain.set_auto_mine(false);
        let deploy =
            |()| Wallet::new(&chain, &alice).deploy(&artifact, (), Count { count: 0 }, 900);
        let coins = race(|_| [(); 5].map(|()| deploy(()).unwrap().outpoint())).concat();
        assert_eq!(coins.iter().collect::<BTreeSet<_>>().len(), 20);
        // On Bitcoin Cash a wallet also pays itself, for a coin that can make a category.
        let pays_counter = |txid: &Txid| {
            let first = chain.transaction(*txid).unwrap().unwrap().outputs.remove(0);
            first.script == artifact.locking(&()).unwrap().script()
        };
        assert_eq!(chain.mempool().into_iter().filter(pays_counter).count(), 20);
    }
}

#[test]
fn a_held_deployment_keeps_its_coin() {
    for chain in chains() {
        let (artifact, [alice, bob, _]) = (built(Counter, chain.target()), keys());
        for value in [90_000, 50_000] {
            chain.fund(alice.public(), value).unwrap();
        }
        let wallet = Wallet::new(&chain, &alice);
        let mut held =
            wallet.draft_deployment(&artifact, (), Count { count: 0 }, 900, &[]).unwrap();
        wallet.pay(&Address::p2pkh(bob.public()), 1_000).unwrap();
        held.sign(&alice).unwrap();
        assert_eq!(held.send(&chain).unwrap().value(), 900);
    }
}

#[test]
fn a_second_payment_of_one_coin_neither_replaces_nor_repeats_the_first() {
    for chain in chains() {
        let [alice, bob, _] = keys();
        chain.fund(alice.public(), 100_000).unwrap();
        chain.set_auto_mine(false);
        let [first, equal, dearer] = [1, 1, 9].map(|rate| {
            let fees = Fees::default().rate(FeeRate::per_vbyte(rate));
            let funding = Funding::new(vec![TxOut::p2pkh(1_000, bob.public())]).fees(fees);
            let mut payment = funding.build(&chain, alice.public()).unwrap();
            payment.sign(&alice).unwrap();
            payment
        });
        let txid = first.send(&chain).unwrap();
        assert_eq!(first.clone().send(&chain), Ok(txid));
        for other in [&equal, &equal, &dearer] {
            let Err(WalletError::Provider(error)) = other.send(&chain) else {
                panic!("it was sent")
            };
            let (Reason::Spent { by, .. } | Reason::Conflict { with: by, .. }) =
                error.refusal().unwrap().reason
            else {
                panic!("{error}")
            };
            assert_eq!((by, chain.mempool()), (txid, vec![txid]));
        }
        // Whoever has taken the signed bytes may have sent them.
        assert_eq!(chain.broadcast(equal.transaction()), Ok(txid));
        assert_eq!(equal.send(&chain), Ok(txid));
    }
}

#[test]
fn drafts_take_different_coins_while_there_are_any() {
    for chain in chains() {
        let ([a, b, c], [alice, ..]) = (counters(&chain), keys());
        let spare = chain.fund(alice.public(), 50_000).unwrap().outpoint;
        let wallet = Wallet::new(&chain, &alice);
        let draft = |counter| wallet.draft(counter, Increment {}).unwrap();
        let largest = draft(&b).inputs[1].outpoint;
        let drafts = [&a, &a, &b, &c].map(draft);
        assert_eq!(
            drafts.each_ref().map(|draft| draft.inputs[1].outpoint),
            [largest, largest, spare, largest]
        );

        // A signed call cannot take another coin, and a draft can.
        let [first, same, second, third] = drafts;
        let signed = wallet.sign(third.clone()).unwrap();
        let sent = [first, second].map(|draft| wallet.submit(draft).unwrap().txid);
        assert!(wallet.submit(same).unwrap_err().refusal().is_some());
        assert!(signed.send(&chain).unwrap_err().refusal().is_some());
        let last = wallet.submit(third).unwrap().txid;
        assert_eq!(chain.mempool(), [sent[0], sent[1], last]);
    }
}

#[test]
fn a_held_draft_keeps_nothing_from_a_later_call() {
    for chain in chains() {
        let ([a, b], [alice, bob, _]) = (counters(&chain), keys());
        chain.fund(alice.public(), 400).unwrap();
        let wallet = Wallet::new(&chain, &alice);
        let held = wallet.draft(&a, Increment {}).unwrap();
        wallet.call(&b, Increment {}).unwrap();
        wallet.pay(&Address::p2pkh(bob.public()), 5_000).unwrap();
        assert_eq!(wallet.submit(held).unwrap().next.unwrap().state().count, 1);
        assert_eq!(chain.mempool().len(), 3);
    }
}

#[test]
fn a_held_coin_is_taken_when_the_free_one_is_too_dear() {
    // On Bitcoin Cash no coin is dearer for its ancestors.
    for chain in chains().filter(|chain| chain.target() != Target::BitcoinCash) {
        let ([a, b], [alice, bob, _]) = (counters(&chain), keys());
        chain.fund(bob.public(), 9_000_000).unwrap();
        let wallet = Wallet::new(&chain, &alice)
            .fees(Fees::default().rate(FeeRate::per_vbyte(10)).ceiling(20_000));
        let mut bulky = vec![TxOut::p2pkh(600, bob.public()); 200];
        bulky.push(wallet.address().output(5_000_000));
        Wallet::new(&chain, &bob).send(bulky).unwrap();
        let held = wallet.draft(&a, Increment {}).unwrap();
        let receipt = wallet.call(&b, Increment {}).unwrap();
        assert_eq!(receipt.transaction.inputs[1].outpoint, held.inputs[1].outpoint);
    }
}

contract! {
    Voucher {
        props Holder { holder: PubKey }
        method Redeem { code: Int<0, 9> } => |props, _, args, ctx| {
            outputs([key_output(ctx.value - 2_000, props.holder)]).check("the code", args.code.eq(7))
        };
    }
}

contract! {
    Front {
        props Giver { to: PubKey }
        method Give {} => |props, _, _, _| outputs_then_any([key_output(1_000, props.to)]);
    }
}

contract! {
    Back {
        props Behind { front: Hash256, to: PubKey }
        method Follow {} => |props, _, _, ctx| {
            ctx.seat(1, 1);
            let _: Companion<Front> = ctx.companion(0, props.front);
            outputs([key_output(2_500, props.to)])
        };
    }
}

#[test]
fn a_call_that_leaves_its_fee_needs_no_coin() {
    for chain in chains() {
        let [alice, bob, _] = keys();
        chain.fund(alice.public(), 100_000).unwrap();
        let (artifact, holder) = (built(Voucher, chain.target()), Holder { holder: bob.public() });
        let voucher = Wallet::new(&chain, &alice).deploy(&artifact, holder, (), 20_000).unwrap();
        let wallet = Wallet::new(&chain, &bob);
        assert_refused(wallet.call(&voucher, Redeem { code: 6 }), Check::Named("the code"));
        let receipt = wallet.call(&voucher, Redeem { code: 7 }).unwrap();
        assert_eq!((receipt.transaction.inputs.len(), receipt.paid_to(bob.public())), (1, 18_000));
        assert_eq!(chain.balance(bob.public()), 20_000 - receipt.fee.unwrap());
    }
}

#[test]
fn a_joint_receipt_has_every_calls_payouts() {
    let (chain, [alice, bob, _]) = (MemoryProvider::new(Target::OpCatLayer), keys());
    chain.fund(alice.public(), 100_000).unwrap();
    let (wallet, to) = (Wallet::new(&chain, &alice), bob.public());
    let front = wallet.deploy(&built(Front, chain.target()), Giver { to }, (), 1_000).unwrap();
    let behind = Behind { front: front.locking().id(), to };
    let back = wallet.deploy(&built(Back, chain.target()), behind, (), 2_500).unwrap();
    let receipt = wallet.joint(&back, Follow {}).with(&front, Give {}).send().unwrap();
    assert_eq!(receipt.all_payouts(), [&TxOut::p2pkh(2_500, to), &TxOut::p2pkh(1_000, to)]);
    assert_eq!((receipt.payouts().len(), receipt.paid_to(to)), (1, 3_500));
}

#[test]
fn a_failed_check_is_named_before_missing_funds() {
    for chain in chains() {
        let [alice, bob, poor] = keys();
        chain.fund(alice.public(), 100_000).unwrap();
        let (wallet, terms) = (
            Wallet::new(&chain, &alice),
            Match { alice: alice.public(), bob: bob.public(), period: 9 },
        );
        let game =
            wallet.deploy(&built(Wager, chain.target()), terms, Game::start(2_000), 5_000).unwrap();
        let by = |player: &Key| Move { player_sig: player.sig(), n: 4 };
        let funded = wallet.call(&game, by(&bob)).unwrap_err();
        let wallet = Wallet::new(&chain, &poor);
        assert_refused(wallet.call(&game, by(&bob)), funded.failed_check().unwrap());
        let short = wallet.call(&game, by(&alice)).unwrap_err();
        assert!(
            matches!(short, CallError::Wallet(WalletError::InsufficientFunds { .. })),
            "{short}"
        );
    }
}
