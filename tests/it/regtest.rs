//! `RpcProvider` and the simulator's rules against a real node.
//!
//! Run with `BITCOIND=path/to/bitcoind cargo test --features rpc --test it regtest -- --ignored`.

use covenantry::chain::{Network, OutPoint, Transaction, TxOut};
use covenantry::provider::{Endpoint, RpcProvider, TxStatus};
use covenantry::wallet::{Funding, Proposal};
use covenantry::{Address, MemoryProvider, Provider, ProviderError, Target, Wallet};
use serde_json::json;

use crate::coins::*;
use crate::regtest_node::Node;
use crate::scenarios::{self, Stage};
use crate::two_players::{self, Connect};

const TARGET: Target = Target::Tapscript;

#[test]
#[ignore = "needs BITCOIND"]
fn the_node_passes_the_suite() {
    let node = Node::start();
    assert_eq!(node.rpc.check_deployment(), Ok(()));
    crate::provider_suite::run(&node, &|| drop(node.mine(1)));
}

#[test]
#[ignore = "needs BITCOIND"]
fn the_node_takes_every_kind_of_wallet_coin() {
    let (node, [alice, ..]) = (Node::start(), keys());
    for kind in [Address::p2pkh, Address::p2wpkh, Address::p2tr] {
        node.pay_out(kind(alice.public()).output(10_000));
    }
    let wallet = Wallet::new(&node.rpc, &alice);
    let txid = wallet.sweep(&wallet.address()).unwrap();
    assert_eq!(node.rpc.transaction(txid).unwrap().unwrap().inputs.len(), 3);
}

#[test]
#[ignore = "needs BITCOIND"]
fn a_coin_is_followed_through_replacement_and_reorganisation() {
    let node = Node::start();
    let (coin, watcher) = (open_coin(&node, 10_000), node.connect());
    let script = open_output(TARGET, 0).script;
    let replace = |value: u64| {
        let txid = node.rpc.broadcast(&spend(TARGET, &[coin], &[value])).unwrap();
        assert_eq!(watcher.spender(coin), Ok(Some(txid)));
        let coins = watcher.coins(&script).unwrap();
        assert_eq!(coins.iter().map(|c| c.outpoint).collect::<Vec<_>>(), [OutPoint::new(txid, 0)]);
        txid
    };
    let (first, second) = (replace(9000), replace(8000));
    assert_eq!(watcher.status(first), Ok(TxStatus::Unknown));
    let block = node.mine(1);
    assert_eq!(
        (watcher.spender(coin), watcher.coins(&script).unwrap().len()),
        (Ok(Some(second)), 1)
    );

    node.rpc.call("invalidateblock", json!([block])).unwrap();
    assert_eq!(watcher.status(second), Ok(TxStatus::Unconfirmed));
    let third = replace(7000);
    node.mine(5);
    assert_eq!(
        (watcher.spender(coin), watcher.status(second)),
        (Ok(Some(third)), Ok(TxStatus::Unknown))
    );

    let near_sighted = node.connect().search_depth(2);
    assert!(near_sighted.transaction(third).unwrap().is_some());
    assert!(matches!(near_sighted.spender(coin), Err(ProviderError::Unsupported(_))));
}

/// Each form is tried on both chains, with values on either side of each limit.
#[test]
#[ignore = "needs BITCOIND"]
fn the_simulator_relays_what_the_node_relays() {
    fn carrier(size: u8) -> TxOut {
        TxOut::new(0, [vec![0x6a, 0x4c, size - 3], vec![7; usize::from(size) - 3]].concat())
    }
    fn multisig(count: u8) -> TxOut {
        let key = [&[33], &keys()[0].public().as_bytes()[..]].concat();
        TxOut::new(1000, [vec![0x51], key.repeat(count.into()), vec![0x50 + count, 0xae]].concat())
    }
    type Form = fn(&mut Transaction, u32);
    let forms: [(Form, &[u32]); 13] = [
        (|tx, n| tx.version = n, &[0, 1, 3, 4]),
        (|tx, n| tx.outputs[0].value = n.into(), &[329, 330]),
        (|tx, n| tx.outputs.push(TxOut::p2pkh(n.into(), keys()[0].public())), &[545, 546]),
        (
            |tx, n| tx.outputs.push(Address::p2wpkh(keys()[0].public()).output(n.into())),
            &[293, 294],
        ),
        (|tx, n| tx.outputs[0].value = (100_000 - tx.vsize(TARGET) as u32 + n).into(), &[0, 1]),
        (|tx, n| tx.outputs.push(carrier(n as u8)), &[83, 84]),
        (|tx, n| tx.outputs.extend(vec![carrier(9); n as usize]), &[1, 2]),
        (|tx, n| tx.outputs = vec![carrier(n as u8)], &[4, 5]),
        (|tx, n| tx.outputs.push(multisig(n as u8)), &[3, 4]),
        (
            |tx, n| tx.outputs = vec![TxOut { value: (100_000 - n).into(), ..multisig(1) }],
            &[399, 400],
        ),
        (|tx, n| tx.inputs[0].witness[0] = vec![7; n as usize], &[80, 81]),
        (|tx, n| tx.inputs[0].witness.extend(vec![vec![0x50]; n as usize]), &[0, 1]),
        (|tx, n| tx.inputs[0].sequence = n, &[1, 2, 1 << 22, 1 << 22 | 1, 1 << 31 | 9]),
    ];
    let (node, memory) = (Node::start(), MemoryProvider::new(TARGET));
    let spends = [script_spend(&node, &[0x75, 0x51]), script_spend(&memory, &[0x75, 0x51])];
    for (index, (form, values)) in forms.into_iter().enumerate() {
        let mut verdicts = Vec::new();
        for &value in values {
            let [real, simulated] = spends.clone().map(|mut transaction| {
                transaction.inputs[0].witness.insert(0, vec![]);
                form(&mut transaction, value);
                transaction
            });
            let (real, simulated) = (node.rpc.check(&real), memory.check(&simulated));
            let authority = |e: &ProviderError| e.refusal().unwrap().authority;
            assert_eq!(
                real.as_ref().err().map(authority),
                simulated.as_ref().err().map(authority),
                "form {index} with {value}: {real:?} and {simulated:?}"
            );
            verdicts.push(real.is_ok());
        }
        assert!(verdicts.contains(&true) && verdicts.contains(&false), "form {index}");
    }
}

#[test]
#[ignore = "needs BITCOIND"]
fn the_node_can_sign_our_psbt() {
    let (node, [alice, bob, _]) = (Node::start(), keys());
    for finalize in [false, true] {
        node.pay_key(&alice, 30_000);
        node.pay_out(TxOut::p2pkh(30_000, alice.public()));
        let funding = Funding::new(vec![TxOut::p2pkh(55_000, bob.public())]);
        let mut payment = funding.build(&node.rpc, alice.public()).unwrap();
        let descriptor = format!("combo({})", alice.reveal_wif(Network::Regtest));
        let params = json!([payment.export().encode(), [descriptor], "ALL", true, finalize]);
        let signed = node.rpc.call("descriptorprocesspsbt", params).unwrap();
        payment.import(&Proposal::decode(&signed.to_string()).unwrap()).unwrap();
        payment.send(&node.rpc).unwrap();
    }
}

impl Stage for Node {
    fn mine_blocks(&self, blocks: u32) {
        self.mine(blocks);
    }

    fn judge(&self, transaction: &Transaction) -> Result<(), ProviderError> {
        self.rpc.check(transaction).map(drop)
    }
}

#[test]
#[ignore = "needs BITCOIND"]
fn the_node_mines_the_gallery_and_refuses_its_cheats() {
    scenarios::run(&Node::start());
}

#[test]
#[ignore = "needs BITCOIND"]
fn two_processes_play_a_wager() {
    let connect: Connect = |address, _| {
        let (url, cookie) = address.split_once(' ').unwrap();
        Box::new(RpcProvider::connect(Endpoint::new(url).cookie(cookie)).unwrap())
    };
    if !two_players::is_bob(connect) {
        let node = Node::start();
        two_players::play_as_alice(&node, &node.address, connect);
    }
}
