//! A node of the test's own, on loopback.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use covenantry::chain::{Coin, OutPoint, TxOut};
use covenantry::provider::{Endpoint, RpcProvider};
use covenantry::{Address, Key, Provider, Wallet};
use serde_json::{Value, json};

use crate::coins::Faucet;

pub struct Node {
    pub rpc: RpcProvider,
    /// The URL and the cookie's path, for another process.
    pub address: String,
    pub endpoint: Endpoint,
    pub process: Process,
}

pub struct Process {
    command: Command,
    child: Child,
    _folder: tempfile::TempDir,
}

impl Process {
    /// Returns once the node has stopped and been started again, before it is ready.
    pub fn restart(&mut self, rpc: &RpcProvider, meanwhile: impl FnOnce()) {
        rpc.call("stop", json!([])).unwrap();
        self.child.wait().unwrap();
        meanwhile();
        self.child = self.command.spawn().unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

fn miner() -> Key {
    Key::from_seed("miner")
}

impl Node {
    /// Starts the binary that `BITCOIND` names, and mines until the faucet has money.
    pub fn start() -> Node {
        Node::start_with(&[])
    }

    pub fn start_with(options: &[&str]) -> Node {
        Node::start_from("BITCOIND", options)
    }

    /// Starts the binary that the environment's `variable` names.
    pub fn start_from(variable: &str, options: &[&str]) -> Node {
        let binary = std::env::var_os(variable)
            .unwrap_or_else(|| panic!("{variable} names a node's binary"));
        let folder = tempfile::tempdir().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = Command::new(binary);
        let child = command
            .args(options)
            .args(["-regtest", "-server", "-listen=0", "-connect=0", "-dnsseed=0"])
            .args(["-rpcbind=127.0.0.1", "-rpcallowip=127.0.0.1", &format!("-rpcport={port}")])
            .arg(format!("-datadir={}", folder.path().display()))
            .stdout(Stdio::null())
            .spawn()
            .expect("the node can be run");
        let cookie = folder.path().join("regtest/.cookie");
        let address = format!("http://127.0.0.1:{port} {}", cookie.display());
        let endpoint = Endpoint::new(format!("http://127.0.0.1:{port}")).cookie(cookie);
        let process = Process { command, child, _folder: folder };
        let attempt = |_| {
            std::thread::sleep(Duration::from_millis(100));
            RpcProvider::connect(endpoint.clone()).ok()
        };
        let node = Node {
            rpc: (0..600).find_map(attempt).expect("it starts"),
            address,
            endpoint,
            process,
        };
        node.mine(101);
        node
    }

    /// Another client, which remembers nothing.
    pub fn connect(&self) -> RpcProvider {
        RpcProvider::connect(self.endpoint.clone()).unwrap()
    }

    /// Gives the hash of the last block.
    pub fn mine(&self, blocks: u32) -> Value {
        let address = Address::for_key(self.rpc.target(), miner().public());
        let hashes = self.rpc.call("generatetoaddress", json!([blocks, address])).unwrap();
        hashes[blocks as usize - 1].clone()
    }
}

impl Faucet for Node {
    fn provider(&self) -> &dyn Provider {
        &self.rpc
    }

    fn pay_out(&self, output: TxOut) -> Coin {
        let txid = Wallet::new(&self.rpc, miner()).send(vec![output.clone()]).unwrap();
        self.mine(1);
        Coin { outpoint: OutPoint::new(txid, 0), output }
    }
}
