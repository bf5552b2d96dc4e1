//! What every provider must do.

use covenantry::chain::{Authority, OutPoint, ScriptError, Transaction, TxOut, Txid};
use covenantry::provider::TxStatus;
use covenantry::wallet::Funding;
use covenantry::{Address, Provider, Wallet};

use crate::coins::*;

/// `mine` adds one block. Until then transactions must stay unconfirmed.
pub fn run(chain: &impl Faucet, mine: &dyn Fn()) {
    payments_are_seen_before_and_after_they_are_mined(chain, mine);
    unknown_things_are_absent(chain);
    long_lists_of_coins_are_whole(chain);
    refusals_say_whose_rule_spoke(chain, mine);
}

fn payments_are_seen_before_and_after_they_are_mined(faucet: &impl Faucet, mine: &dyn Fn()) {
    let chain = faucet.provider();
    let [alice, bob, _] = keys();
    let coin = faucet.pay_key(&alice, 100_000);
    assert_eq!(chain.coin(coin.outpoint), Ok(Some(coin.clone())));
    assert_eq!(chain.spender(coin.outpoint), Ok(None));

    let funding = Funding::new(vec![TxOut::p2pkh(30_000, bob.public())]);
    let mut payment = funding.build(chain, alice.public()).unwrap();
    payment.sign(&alice).unwrap();
    let (txid, before) = (payment.transaction().txid(chain.target()), chain.tip().unwrap());
    for status in [TxStatus::Unconfirmed, TxStatus::Confirmed { height: before.height + 1 }] {
        assert_eq!((payment.send(chain), payment.send(chain)), (Ok(txid), Ok(txid)));
        assert_eq!(chain.status(txid), Ok(status));
        assert_eq!(chain.transaction(txid).unwrap().as_ref(), Some(payment.transaction()));
        assert_eq!(chain.coin(coin.outpoint), Ok(None));
        assert_eq!(chain.spender(coin.outpoint), Ok(Some(txid)));
        assert_eq!(Wallet::new(chain, &alice).balance(), Ok(70_000 - payment.quote().fee));
        assert_eq!(Wallet::new(chain, &bob).balance(), Ok(30_000));
        mine();
    }
    let after = chain.tip().unwrap();
    assert!(after.height == before.height + 2 && after.median_time >= before.median_time);

    // With all of its outputs spent, the transaction is still found and still safe to repeat.
    for key in [&alice, &bob] {
        Wallet::new(chain, key).sweep(&Wallet::new(chain, &alice).address()).unwrap();
    }
    mine();
    assert_eq!(payment.send(chain), Ok(txid));
    assert_eq!(chain.status(txid), Ok(TxStatus::Confirmed { height: before.height + 1 }));
}

fn unknown_things_are_absent(faucet: &impl Faucet) {
    let chain = faucet.provider();
    let txid: Txid = "07".repeat(32).parse().unwrap();
    assert_eq!((chain.transaction(txid), chain.status(txid)), (Ok(None), Ok(TxStatus::Unknown)));
    let known = open_coin(faucet, 1000).txid;
    for outpoint in [OutPoint::new(txid, 0), OutPoint::new(known, u32::MAX)] {
        assert_eq!((chain.coin(outpoint), chain.spender(outpoint)), (Ok(None), Ok(None)));
    }
    assert_eq!(chain.coins(Address::p2pkh(keys()[2].public()).script()), Ok(vec![]));
}

fn long_lists_of_coins_are_whole(faucet: &impl Faucet) {
    let chain = faucet.provider();
    let [alice, _, carol] = keys();
    faucet.pay_key(&alice, 500_000);
    let address = Address::p2pkh(carol.public());
    Wallet::new(chain, &alice).send((1000..1100).map(|v| address.output(v)).collect()).unwrap();
    assert_eq!(chain.coins(address.script()).unwrap().len(), 100);
    let largest = chain.largest_coins(address.script(), 2).unwrap();
    assert_eq!(largest.iter().map(|coin| coin.output.value).collect::<Vec<_>>(), [1099, 1098]);
}

fn refusals_say_whose_rule_spoke(faucet: &impl Faucet, mine: &dyn Fn()) {
    let chain = faucet.provider();
    let target = chain.target();
    let error = chain.broadcast(&script_spend(faucet, &[0x51, 0x52, 0x88])).unwrap_err();
    assert_eq!(error.script_failure().unwrap().error, ScriptError::NotEqual);

    let coin = open_coin(faucet, 10_000);
    let lock_time = chain.tip().unwrap().height + 1;
    let locked = Transaction { lock_time, ..spend(target, &[coin], &[9000]) };
    let refuses = |transaction: &Transaction, authority| {
        let error = chain.broadcast(transaction).unwrap_err();
        assert_eq!(error.refusal().map(|refusal| refusal.authority), Some(authority), "{error}");
        assert_eq!(chain.status(transaction.txid(target)), Ok(TxStatus::Unknown));
    };
    refuses(&locked, Authority::Consensus);
    refuses(&spend(target, &[coin], &[10_001]), Authority::Consensus);
    refuses(&spend(target, &[coin, coin], &[9000]), Authority::Consensus);
    refuses(&spend(target, &[OutPoint::new(coin.txid, 77)], &[9000]), Authority::Consensus);
    refuses(&spend(target, &[coin], &[10_000]), Authority::Policy);
    refuses(&spend(target, &[coin], &[9000, 0]), Authority::Policy);
    mine();
    chain.broadcast(&locked).unwrap();
    refuses(&spend(target, &[coin], &[9001]), Authority::Policy);
    mine();
    refuses(&spend(target, &[coin], &[5000]), Authority::Consensus);
}

#[test]
fn the_chain_in_memory_passes() {
    for chain in chains() {
        chain.set_auto_mine(false);
        run(&chain, &|| chain.mine(1));
        assert_eq!(chain.check_deployment(), Ok(()));
    }
}
