//! Choosing coins while transactions wait in the mempool, on any provider.

use covenantry::chain::{FeeRate, Reason, Txid};
use covenantry::contracts::counter::{Count, Counter, Increment};
use covenantry::prelude::*;
use covenantry::provider::TxStatus;
use covenantry::{Fees, Instance};

use crate::coins::*;
use crate::party::built;

/// `mine` adds one block. Until then transactions must stay unconfirmed.
pub fn run(faucet: &impl Faucet, mine: &dyn Fn()) {
    a_full_chain_is_left_for_a_coin_that_can_move(faucet);
    mine();
    a_child_pays_for_its_slow_ancestors(faucet, mine);
    if faucet.provider().target() == Target::Tapscript {
        a_repeat_at_a_higher_rate_replaces_the_first_try(faucet, mine);
    }
}

fn at<'a>(rate: u64, chain: &'a dyn Provider, key: &'a Key) -> Wallet<&'a dyn Provider, &'a Key> {
    Wallet::new(chain, key).fees(Fees::default().rate(FeeRate::per_vbyte(rate)))
}

fn counter(chain: &dyn Provider, key: &Key) -> Instance<Counter> {
    at(1, chain, key)
        .deploy(&built(Counter, chain.target()), (), Count { count: 0 }, 1_000)
        .unwrap()
}

fn a_full_chain_is_left_for_a_coin_that_can_move(faucet: &impl Faucet) {
    let (chain, key) = (faucet.provider(), Key::from_seed("busy"));
    faucet.pay_key(&key, 1_000_000);
    let spare = faucet.pay_key(&key, 5_000).outpoint;
    let pay = |value| at(1, chain, &key).pay(&Address::p2pkh(keys()[2].public()), value);
    let chained: Vec<Txid> = (0..25).map(|_| pay(10_000).unwrap()).collect();
    let entry = chain.mempool_entry(chained[1]).unwrap().unwrap();
    assert_eq!((entry.parents, entry.children), ([chained[0]].into(), [chained[2]].into()));

    let small = pay(1_000).unwrap();
    assert_eq!(chain.spender(spare), Ok(Some(small)));
    // The spare's change is unconfirmed too, and its chain has room.
    let next = pay(1_000).unwrap();
    assert_eq!(chain.mempool_entry(next).unwrap().unwrap().parents, [small].into());
    assert!(pay(10_000).unwrap_err().to_string().contains("refused by relay policy"));
}

fn a_child_pays_for_its_slow_ancestors(faucet: &impl Faucet, mine: &dyn Fn()) {
    let (chain, key) = (faucet.provider(), Key::from_seed("hurried"));
    faucet.pay_key(&key, 1_000_000);
    let rate_of = |txids: &[Txid]| {
        let entries = txids.iter().map(|txid| chain.mempool_entry(*txid).unwrap().unwrap());
        let (fee, vsize) = entries.fold((0, 0), |sum, one| (sum.0 + one.fee, sum.1 + one.vsize));
        fee / vsize as u64
    };
    // Miners take a dear grandparent alone, so its surplus helps nobody.
    let wallet = at(500, chain, &key);
    wallet.pay(&wallet.address(), 1_000).unwrap();
    let slow = counter(chain, &key);
    let first = at(20, chain, &key).call(&slow, Increment {}).unwrap();
    assert_eq!(rate_of(&[slow.outpoint().txid, first.txid]), 20);
    let second = at(20, chain, &key).call(&first.next.unwrap(), Increment {}).unwrap();
    assert_eq!(rate_of(&[second.txid]), 20);
    mine();
}

fn a_repeat_at_a_higher_rate_replaces_the_first_try(faucet: &impl Faucet, mine: &dyn Fn()) {
    let (chain, key) = (faucet.provider(), Key::from_seed("insistent"));
    faucet.pay_key(&key, 1_000_000);
    let counter = counter(chain, &key);
    mine();
    let call = |rate| at(rate, chain, &key).call(&counter, Increment {});
    let first = call(1).unwrap();
    assert!(call(1).unwrap_err().refusal().is_some());
    let second = call(5).unwrap();
    assert_eq!(second.transaction.inputs[1].outpoint, first.transaction.inputs[1].outpoint);
    assert_eq!(chain.status(first.txid), Ok(TxStatus::Unknown));

    // Once a payment rests on the call's change, replacing the call would undo the payment.
    let early = at(50, chain, &key).draft(&counter, Increment {}).unwrap();
    let payment = at(5, chain, &key).pay(&Address::p2pkh(keys()[2].public()), 1_000).unwrap();
    for error in [call(50).unwrap_err(), at(50, chain, &key).submit(early).unwrap_err()] {
        assert!(matches!(error.refusal().unwrap().reason, Reason::Conflict { .. }), "{error}");
    }
    assert_eq!(chain.status(payment), Ok(TxStatus::Unconfirmed));
}

#[test]
fn the_chain_in_memory_passes() {
    // Bitcoin Cash's nodes neither limit unconfirmed chains nor count a child's fee.
    for chain in chains().filter(|chain| chain.target() != Target::BitcoinCash) {
        chain.set_auto_mine(false);
        run(&chain, &|| chain.mine(1));
    }
}
