//! `RpcProvider` against a real node that is busy, restarting or pruned. Run as `regtest` is.

use std::time::Duration;

use covenantry::ProviderError;
use covenantry::chain::OutPoint;
use covenantry::contracts::counter::{Count, Counter, Increment};
use covenantry::prelude::*;
use covenantry::provider::{RpcProvider, TxStatus};
use serde_json::json;

use crate::coins::*;
use crate::party::built;
use crate::regtest_node::Node;

const TARGET: Target = Target::Tapscript;

#[test]
#[ignore = "needs BITCOIND"]
fn a_second_clients_scan_waits_its_turn() {
    let (node, [alice, ..]) = (Node::start(), keys());
    let coin = node.pay_key(&alice, 5_000);
    let impatient = RpcProvider::connect(node.endpoint.clone().retries(0)).unwrap();
    // Deriving this many keys holds the node's one scan for a while.
    let secret = bitcoin::bip32::Xpriv::new_master(bitcoin::Network::Regtest, &[7; 32]).unwrap();
    let slow = json!(["start", [{"desc": format!("wpkh({secret}/*h)"), "range": 10_000}]]);
    std::thread::scope(|scope| {
        let other = scope.spawn(|| node.connect().call("scantxoutset", slow).unwrap());
        while node.rpc.call("scantxoutset", json!(["status"])).unwrap().is_null() {
            assert!(!other.is_finished(), "the scan was never seen");
        }
        let busy = impatient.coins(&coin.output.script);
        assert!(
            matches!(&busy, Err(ProviderError::Connection(why)) if why.contains("code -8")),
            "{busy:?}"
        );
        assert_eq!(node.connect().coins(&coin.output.script), Ok(vec![coin.clone()]));
    });
}

#[test]
#[ignore = "needs BITCOIND"]
fn a_restart_and_its_warm_up_are_waited_for() {
    let mut node = Node::start();
    let (tip, patient) = (node.rpc.tip(), node.connect());
    let impatient = RpcProvider::connect(node.endpoint.clone().retries(0)).unwrap();
    let mut waiting = None;
    node.process.restart(&node.rpc, || {
        let gone = impatient.tip();
        assert!(
            matches!(&gone, Err(ProviderError::Connection(why)) if why.contains("cookie")),
            "{gone:?}"
        );
        waiting = Some(std::thread::spawn(move || patient.tip()));
        // Longer than the pauses between the endpoint's retries.
        std::thread::sleep(Duration::from_millis(1_500));
    });
    let is_warming_up = || match impatient.tip() {
        Ok(_) => Some(false),
        Err(error) => error.to_string().contains("code -28").then_some(true),
    };
    assert!(
        std::iter::repeat_with(is_warming_up).take(9_000_000).flatten().next().expect("it starts"),
        "no warm-up was seen"
    );
    assert_eq!(node.connect().tip(), tip);
    assert_eq!(waiting.unwrap().join().unwrap(), tip);
}

#[test]
#[ignore = "needs BITCOIND"]
fn a_pruned_node_answers_for_what_it_has() {
    let (node, [alice, ..]) = (Node::start_with(&["-prune=1", "-fastprune"]), keys());
    let old = node.pay_key(&alice, 100_000).outpoint;
    let height = node.rpc.tip().unwrap().height;
    node.mine(700);
    let pruned = node.rpc.call("pruneblockchain", json!([500])).unwrap();
    assert!(pruned.as_i64().unwrap() > height.into());

    let chain = node.connect();
    assert_eq!(chain.status(old.txid), Ok(TxStatus::Confirmed { height }));
    assert_eq!(chain.transaction(old.txid), Ok(None));
    assert_eq!(chain.status("07".repeat(32).parse().unwrap()), Ok(TxStatus::Unknown));
    let (wallet, artifact) = (Wallet::new(&chain, &alice), built(Counter, TARGET));
    let counter = wallet.deploy(&artifact, (), Count { count: 0 }, 1_000).unwrap();
    let next = wallet.call(&counter, Increment {}).unwrap().next.unwrap();
    node.mine(1);
    let attached = artifact.attach(&node.connect(), (), next.outpoint()).unwrap();
    assert_eq!(attached.state().count, 1);
}

#[test]
#[ignore = "needs BITCOIND"]
fn the_node_takes_a_burn_and_script_addresses() {
    let (node, [alice, ..]) = (Node::start(), keys());
    node.pay_key(&alice, 50_000);
    let script = bitcoin::Script::from_bytes(&[0x51]);
    let wallet = Wallet::new(&node.rpc, &alice);
    wallet.send(vec![TxOut::new(1_000, [0x6a, 1, 7])]).unwrap();
    for script in [script.to_p2sh(), script.to_p2wsh()] {
        let address = Address::from_script(script.as_bytes()).unwrap();
        wallet.pay(&address, 2_000).unwrap();
        let known = node.rpc.call("validateaddress", json!([address])).unwrap();
        assert_eq!(known["scriptPubKey"], hex::encode(address.script()));
        assert_eq!(node.rpc.coins(address.script()).unwrap().len(), 1);
    }
}

#[test]
#[ignore = "needs BITCOIND"]
fn a_confirmed_transaction_stays_so_while_the_mempool_spends_it() {
    let node = Node::start();
    for count in [1, 9] {
        let parent = spend(TARGET, &[open_coin(&node, 100_000)], &vec![9_000; count]);
        let txid = node.rpc.broadcast(&parent).unwrap();
        let height = node.rpc.tip().unwrap().height + 1;
        let outputs: Vec<_> = (0..count as u32).map(|vout| OutPoint::new(txid, vout)).collect();
        let (last, others) = outputs.split_last().unwrap();
        if !others.is_empty() {
            node.rpc.broadcast(&spend(TARGET, others, &[8_000])).unwrap();
        }
        node.mine(5);
        node.rpc.broadcast(&spend(TARGET, &[*last], &[8_000])).unwrap();
        let chain = node.connect().search_depth(2);
        assert_eq!(chain.status(txid), Ok(TxStatus::Confirmed { height }));
        assert_eq!(chain.transaction(txid), Ok(Some(parent)));
    }
}

#[test]
#[ignore = "needs BITCOIND"]
fn wallets_choose_and_race_as_they_do_in_memory() {
    let node = Node::start();
    crate::selection::run(&node, &|| drop(node.mine(1)));
    let endpoint = &node.endpoint;
    crate::once::racing_payments_all_arrive(&node, || {
        RpcProvider::connect(endpoint.clone()).unwrap()
    });
}
