//! The providers and the simulator's rules against Bitcoin Cash Node, and Fulcrum in front of it.
//!
//! Run with `BCHN=path/to/bitcoind FULCRUM=path/to/Fulcrum cargo test --features rpc,electrum
//! --test it regtest_cash -- --ignored`.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use covenantry::Target::BitcoinCash;
use covenantry::chain::{
    Capability, CashRules, Coin, Network, OutPoint, Token, Transaction, TxOut,
};
use covenantry::provider::{ElectrumProvider, Endpoint, TxStatus};
use covenantry::{MemoryProvider, Provider, ProviderError};
use serde_json::json;

use crate::cash_wallet::tokens_are_made_and_moved;
use crate::coins::*;
use crate::regtest_node::Node;
use crate::scenarios::{self, Stage};

pub const STRICT: &str = "-acceptnonstdtxn=0";
/// It then relays unlocking scripts of the lengths that 2026 allows, and any that a block may hold.
const LENIENT: &str = "-acceptnonstdtxn=1";

/// The node may be past the date by which it expects an upgrade.
pub fn start_node(options: &[&str]) -> Node {
    Node::start_from("BCHN", &[&["-expire=0"], options].concat())
}

pub struct Fulcrum {
    /// Its `ssl://` one.
    pub url: String,
    chain: ElectrumProvider,
    /// One for each transport.
    endpoints: Vec<Endpoint>,
    _process: Process,
    node: Node,
}

struct Process(
    Child,
    #[expect(dead_code, reason = "held until the process ends")] tempfile::TempDir,
);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let paced = |_| attempt().ok_or_else(|| std::thread::sleep(Duration::from_millis(50))).ok();
    (0..2_400).find_map(paced).expect(what)
}

impl Fulcrum {
    pub fn start(policy: &str, settings: &str) -> Fulcrum {
        let binary = std::env::var_os("FULCRUM").expect("FULCRUM names Fulcrum's binary");
        let (node, folder) = (start_node(&["-txindex=1", policy]), tempfile::tempdir().unwrap());
        let (url, cookie) = node.address.split_once(' ').unwrap();
        // It wants the whole chain of certificates in one file.
        let (pem, authority) =
            (folder.path().join("chain.pem"), include_str!("../fixtures/tls/authority.pem"));
        std::fs::write(&pem, [include_str!("../fixtures/tls/server.pem"), authority].concat())
            .unwrap();
        let pem = pem.display();
        let mut config = format!(
            "datadir = {}\nbitcoind = {}\nrpccookie = {cookie}\ncert = {pem}\nkey = {pem}\n\
             peering = false\nannounce = false\npolltime = 0.5\n{settings}\n",
            folder.path().join("data").display(),
            url.trim_start_matches("http://"),
        );
        let ports = ["tcp", "ssl", "ws", "wss"]
            .map(|scheme| (scheme, TcpListener::bind("127.0.0.1:0").unwrap()));
        let url = format!("ssl://{}", ports[1].1.local_addr().unwrap());
        let endpoints = ports.map(|(scheme, listener)| {
            let address = listener.local_addr().unwrap();
            config += &format!("{scheme} = {address}\n");
            Endpoint::new(format!("{scheme}://{address}")).root_certificates(authority)
        });
        let path = folder.path().join("fulcrum.conf");
        std::fs::write(&path, config).unwrap();
        let child = Command::new(binary).arg(path).stdout(Stdio::null()).spawn();
        let mut process = Process(child.expect("FULCRUM can be run"), folder);
        let chain = eventually("it starts", || {
            assert_eq!(process.0.try_wait().unwrap(), None, "Fulcrum has stopped");
            ElectrumProvider::connect(endpoints[0].clone().retries(0)).ok()
        });
        Fulcrum { url, chain, endpoints: endpoints.into(), _process: process, node }
    }

    fn catch_up(&self) {
        let hash = self.node.rpc.call("getbestblockhash", json!([])).unwrap();
        let header = self.node.rpc.call("getblockheader", json!([hash, false])).unwrap();
        let tip = || self.chain.call("blockchain.headers.get_tip", json!([])).unwrap();
        eventually("it follows the node", || (tip()["hex"] == header).then_some(()));
    }

    fn mine(&self, blocks: u32) {
        self.node.mine(blocks);
        self.catch_up();
    }
}

impl Faucet for Fulcrum {
    fn provider(&self) -> &dyn Provider {
        &self.chain
    }

    fn pay_out(&self, output: TxOut) -> Coin {
        let coin = self.node.pay_out(output);
        self.catch_up();
        coin
    }
}

impl Stage for Fulcrum {
    fn mine_blocks(&self, blocks: u32) {
        self.mine(blocks);
    }

    fn judge(&self, transaction: &Transaction) -> Result<(), ProviderError> {
        self.node.judge(transaction)
    }
}

#[test]
#[ignore = "needs BCHN"]
fn the_node_relays_the_gallery_and_refuses_its_cheats() {
    scenarios::run_short_scripts(&start_node(&[STRICT]));
}

#[test]
#[ignore = "needs BCHN and FULCRUM"]
fn the_whole_gallery_is_mined_and_followed_through_fulcrum() {
    scenarios::run(&Fulcrum::start(LENIENT, ""));
}

#[test]
#[ignore = "needs BCHN and FULCRUM"]
fn a_contract_is_found_and_subscribed_to_through_fulcrum() {
    let fulcrum = Fulcrum::start(STRICT, "");
    let watcher = ElectrumProvider::connect(fulcrum.endpoints[3].clone()).unwrap();
    crate::electrum::a_stranger_finds_and_follows(&fulcrum, &watcher, &|| fulcrum.mine(1));
}

#[test]
#[ignore = "needs BCHN"]
fn the_node_passes_the_suite() {
    let node = start_node(&[STRICT]);
    assert_eq!((node.rpc.target(), node.rpc.check_deployment()), (BitcoinCash, Ok(())));
    crate::provider_suite::run(&node, &|| drop(node.mine(1)));
    tokens_are_made_and_moved(&node, &|| drop(node.mine(1)));
}

#[test]
#[ignore = "needs BCHN and FULCRUM"]
fn fulcrum_passes_the_suite() {
    let fulcrum = Fulcrum::start(STRICT, "");
    crate::provider_suite::run(&fulcrum, &|| fulcrum.mine(1));
    tokens_are_made_and_moved(&fulcrum, &|| fulcrum.mine(1));
    let node = &fulcrum.node.rpc;
    for endpoint in &fulcrum.endpoints {
        let chain = ElectrumProvider::connect(endpoint.clone()).unwrap();
        assert_eq!(
            (chain.network(), chain.tip(), chain.fee_rate()),
            (Network::Regtest, node.tip(), node.fee_rate())
        );
    }
}

/// A block is sorted by id, so of these twelve some come before their parents.
#[test]
#[ignore = "needs BCHN and FULCRUM"]
fn a_chain_of_spends_is_followed_within_a_block_and_through_a_reorganisation() {
    let fulcrum = Fulcrum::start(STRICT, "");
    let (node, script) = (&fulcrum.node, open_output(BitcoinCash, 0).script);
    let mut coins = vec![open_coin(&fulcrum, 50_000)];
    assert_eq!(node.rpc.coins(&script).unwrap().len(), 1);
    for step in 1..=12 {
        let next = spend(BitcoinCash, &coins[step - 1..], &[50_000 - 1_000 * step as u64]);
        coins.push(OutPoint::new(node.rpc.broadcast(&next).unwrap(), 0));
    }
    let both_show = |status| {
        for chain in [&node.rpc as &dyn Provider, &fulcrum.chain] {
            eventually("it is indexed", || {
                (chain.status(coins[12].txid) == Ok(status)).then_some(())
            });
            assert!(coins.windows(2).all(|pair| chain.spender(pair[0]) == Ok(Some(pair[1].txid))));
            let unspent: Vec<_> =
                chain.coins(&script).unwrap().iter().map(|it| it.outpoint).collect();
            assert_eq!(unspent, coins[12..]);
        }
    };
    both_show(TxStatus::Unconfirmed);
    let (block, height) = (node.mine(1), node.rpc.tip().unwrap().height);
    both_show(TxStatus::Confirmed { height });
    node.rpc.call("invalidateblock", json!([block])).unwrap();
    let elsewhere = covenantry::Address::for_key(BitcoinCash, keys()[2].public());
    node.rpc.call("generatetoaddress", json!([2, elsewhere])).unwrap();
    fulcrum.catch_up();
    both_show(TxStatus::Confirmed { height });
}

#[test]
#[ignore = "needs BCHN and FULCRUM"]
fn a_history_past_the_servers_limit_is_an_error_and_not_an_unspent_coin() {
    let fulcrum = Fulcrum::start(STRICT, "max_history = 1000");
    let first = open_coin(&fulcrum, 1_000_000);
    (1..=1_001).fold(first, |coin, step| {
        let next = hex::encode(
            spend(BitcoinCash, &[coin], &[1_000_000 - 200 * step]).to_bytes(BitcoinCash),
        );
        let txid = fulcrum.node.rpc.call("sendrawtransaction", json!([next])).unwrap();
        OutPoint::new(serde_json::from_value(txid).unwrap(), 0)
    });
    fulcrum.mine(1);
    assert!(fulcrum.chain.spender(first).unwrap_err().to_string().contains("max_history"));
}

/// Each form is tried on both chains, with values on either side of each limit.
#[test]
#[ignore = "needs BCHN"]
fn the_simulator_relays_what_the_node_relays() {
    fn push(length: u32) -> Vec<u8> {
        let item = bitcoin::script::PushBytesBuf::try_from(vec![7; length as usize]).unwrap();
        bitcoin::script::Builder::new().push_slice(item).into_bytes()
    }
    fn carrier(size: u32) -> TxOut {
        TxOut::new(0, [vec![0x6a], push(size - if size > 77 { 3 } else { 2 })].concat())
    }
    fn multisig(count: u8) -> TxOut {
        let key = [&[33], &keys()[0].public().as_bytes()[..]].concat();
        TxOut::new(1000, [vec![0x51], key.repeat(count.into()), vec![0x50 + count, 0xae]].concat())
    }
    fn made(tx: &Transaction, amount: u64, commitment: u32) -> TxOut {
        let nft = Token::nft(
            tx.inputs[0].outpoint.txid.into(),
            Capability::Mutable,
            vec![7; commitment as usize],
        );
        open_output(BitcoinCash, 1_000).with_token(&Token { amount, ..nft })
    }
    type Form = fn(&mut Transaction, u32);
    let forms: [(Form, &[u32]); 11] = [
        (|tx, n| tx.outputs[0].value = n.into(), &[575, 576]),
        (|tx, n| tx.outputs[0] = TxOut { value: n.into(), ..made(tx, 1, 0) }, &[680, 681]),
        (|tx, n| tx.outputs[0].value = (100_000 - tx.size(BitcoinCash) as u32 + n).into(), &[0, 1]),
        (|tx, n| tx.outputs.push(carrier(n)), &[223, 224]),
        (|tx, n| tx.outputs.extend([carrier(100), carrier(n)]), &[123, 124]),
        (|tx, n| tx.outputs.push(multisig(n as u8)), &[3, 4]),
        (|tx, n| tx.outputs[0].script.extend(vec![0x61; n as usize]), &[0, 1]),
        (|tx, n| drop(tx.inputs[0].script_sig.splice(..1, push(n - 6))), &[1650, 1651]),
        (|tx, n| tx.outputs[0] = made(tx, 1, n), &[40, 41]),
        (|tx, n| tx.outputs = vec![made(tx, Token::MAX_AMOUNT, 1), made(tx, n.into(), 1)], &[0, 1]),
        (|tx, n| tx.inputs[0].sequence = n, &[1, 2, 1 << 22, 1 << 22 | 1, 1 << 31 | 9]),
    ];
    let node = start_node(&[STRICT]);
    let memory = MemoryProvider::new(BitcoinCash).under(CashRules::May2025);
    let agree = |spends: [Transaction; 2]| {
        let (real, simulated) = (node.rpc.check(&spends[0]), memory.check(&spends[1]));
        let authority = |error: &ProviderError| error.refusal().unwrap().authority;
        assert_eq!(
            real.as_ref().err().map(authority),
            simulated.as_ref().err().map(authority),
            "{real:?} and {simulated:?}"
        );
        real.is_ok()
    };
    let running = |script: &[u8]| [script_spend(&node, script), script_spend(&memory, script)];
    let spends = running(&[0x75, 0x51]);
    for (index, (form, values)) in forms.into_iter().enumerate() {
        let verdicts = values.iter().map(|&value| {
            agree(spends.clone().map(|mut transaction| {
                transaction.inputs[0].script_sig.insert(0, 0);
                form(&mut transaction, value);
                transaction
            }))
        });
        let verdicts: Vec<bool> = verdicts.collect();
        assert!(verdicts.contains(&true) && verdicts.contains(&false), "form {index}");
    }

    // The node names policy for a version that blocks refuse too.
    let spends = running(&[0x51]);
    for version in 0..=3 {
        let [real, simulated] = spends.clone().map(|spend| Transaction { version, ..spend });
        assert_eq!(node.rpc.check(&real).is_ok(), memory.check(&simulated).is_ok());
    }

    // A transaction of 64 bytes, and one of 65.
    for (script, passes) in [(&[0x6a, 0x51][..], false), (&[0x6a, 0x51, 0x51], true)] {
        let tiny = |spend| Transaction { outputs: vec![TxOut::new(0, script)], ..spend };
        assert_eq!(agree(spends.clone().map(tiny)), passes);
    }

    // The budgets for cost and for hashing, at their edges; a spare opcode; and two of 2026.
    let costing = |last: u16| {
        [
            [0, 2, 0x10, 0x27, 0x80, 0x75].repeat(5),
            vec![0, 2],
            last.to_le_bytes().into(),
            vec![0x80, 0x75, 0x51],
        ]
        .concat()
    };
    let hashing = |count| [vec![0x51], vec![0xa8; count]].concat();
    let scripts = [
        (costing(9_801), true),
        (costing(9_802), false),
        (hashing(39), true),
        (hashing(40), false),
        (vec![0x51, 0xb3], false),
        (vec![0x51, 0x83], false),
        (vec![0x65, 0x51, 0x66, 0x51], false),
    ];
    for (script, passes) in scripts {
        // The node calls even its standard budgets mandatory, so only the verdicts are compared.
        let [real, simulated] = running(&script);
        let verdicts = [node.rpc.check(&real).is_ok(), memory.check(&simulated).is_ok()];
        assert_eq!(verdicts, [passes; 2], "{}", hex::encode(script));
    }
}
