//! The walkthrough of `docs/shell.md`, run as it is written.

use std::path::Path;

use covenantry::chain::CashRules;
use covenantry::{Keychain, Signer, build_artifact_under};

use super::*;
use crate::coins::Faucet;
use crate::regtest_cash::{Fulcrum, STRICT, start_node};
use crate::regtest_node::Node;

/// The blocks before the one that makes the ledger, that one, and those after it.
fn blocks() -> [String; 3] {
    let section = include_str!("../../../docs/shell.md").split("\n## ").nth(1).unwrap();
    let blocks: Vec<&str> =
        section.split("```sh\n").skip(1).map(|it| it.split("```").next().unwrap()).collect();
    let ledger = blocks.iter().position(|block| block.contains("sim new")).unwrap();
    [blocks[..ledger].concat(), blocks[ledger].to_owned(), blocks[ledger + 1..].concat()]
}

impl Desk {
    fn script(&self, script: &str, variables: &[(&str, &str)]) -> Ran {
        let folder = Path::new(env!("CARGO_BIN_EXE_covenantry")).parent().unwrap();
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        let mut shell = self.process("sh");
        shell.args(["-euc", script]).env("PATH", path).env("TARGET", self.target.name());
        let ran = Ran::of(shell.envs(variables.iter().copied()));
        assert_eq!(ran.code, 0, "on {}: {}\n{}", self.target, ran.out, ran.error);
        ran
    }

    fn player(&self, name: &str) -> PubKey {
        let keychain = Keychain::load(self.path(&format!("{name}.key"))).unwrap();
        keychain.account(self.target, Network::Regtest).unwrap().public()
    }

    /// Plays from the stakes on, once the keys are made and funded.
    fn play(&self, variables: &[(&str, &str)]) {
        let players = format!("ALICE={}\nBOB={}\n", self.player("alice"), self.player("bob"));
        let ran = self.script(&(players + &blocks()[2]), variables);
        assert_won(&ran);
    }
}

/// Alice has her own 100,000 and Bob's stake, less the fees and one notice.
fn assert_won(Ran { out, error, .. }: &Ran) {
    assert!(
        error.contains(r#".check("cell is empty""#) && out.contains("refused with 1"),
        "{error}"
    );
    let ended: Value =
        serde_json::from_str(out.lines().rfind(|line| line.starts_with('{')).unwrap()).unwrap();
    assert_eq!((&ended["state"], &ended["value"]), (&Value::Null, &json!(0)));
    let balance = out.lines().last().unwrap().split_whitespace().nth(1).unwrap();
    assert!((100_001..110_000).contains(&balance.parse().unwrap()), "{out}");
}

fn desk(target: Target) -> Desk {
    let desk = Desk::empty(target);
    built(Wager, target).save(desk.path("wager.json")).unwrap();
    desk
}

#[test]
fn it_plays_to_the_payout_on_a_ledger() {
    for &target in Target::all() {
        let desk = desk(target);
        assert_won(&desk.script(&blocks().concat(), &[]));
        let chain = desk.chain();
        let fees: u64 = chain.history().iter().filter_map(|txid| chain.fee_paid(*txid)).sum();
        assert_eq!(
            chain.balance(desk.player("alice")) + chain.balance(desk.player("bob")) + fees,
            200_000
        );
    }
}

#[test]
fn it_plays_to_the_payout_on_a_served_ledger() {
    for &target in Target::all() {
        let desk = desk(target);
        desk.script(&blocks()[..2].concat(), &[]);
        let (_server, url) = desk.serve();
        desk.play(&[("COVENANTRY_CHAIN", &url)]);
    }
}

/// The walkthrough's keys, paid on a real chain. Bitcoin Cash Node has the rules of 2025.
fn funded_by(faucet: &impl Faucet) -> Desk {
    let desk = Desk::empty(faucet.provider().target());
    let artifact = build_artifact_under(Wager, desk.target, CashRules::May2025).unwrap();
    artifact.save(desk.path("wager.json")).unwrap();
    desk.script(&blocks()[0], &[]);
    for name in ["alice", "bob"] {
        faucet.pay_out(Address::for_key(desk.target, desk.player(name)).output(100_000));
    }
    desk
}

#[test]
#[ignore = "needs BCHN"]
fn it_plays_to_the_payout_on_a_bitcoin_cash_regtest_node() {
    let node = start_node(&[STRICT]);
    let (desk, (url, cookie)) = (funded_by(&node), node.address.split_once(' ').unwrap());
    let variables = [("COVENANTRY_CHAIN", url), ("COVENANTRY_COOKIE", cookie)];
    desk.play(&variables);
    node.mine(1);
    assert_eq!(desk.script("covenantry history bob.json --get 4.args.n", &variables).out, "2\n");
}

#[test]
#[ignore = "needs BCHN and FULCRUM"]
fn it_plays_to_the_payout_through_fulcrum_on_regtest() {
    let server = Fulcrum::start(STRICT, "");
    let authority = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/tls/authority.pem");
    funded_by(&server)
        .play(&[("COVENANTRY_CHAIN", &server.url), ("COVENANTRY_CERTIFICATE", authority)]);
}

#[test]
#[ignore = "needs BITCOIND"]
fn it_plays_to_the_payout_on_an_inquisition_regtest_node() {
    let node = Node::start();
    let desk = funded_by(&node);
    let (url, cookie) = node.address.split_once(' ').unwrap();
    let variables = [("COVENANTRY_CHAIN", url), ("COVENANTRY_COOKIE", cookie)];
    desk.play(&variables);

    // The node takes a replacement of Alice's move, and then Bob's child of that.
    let bumps = "covenantry bump alice.json --key alice.key --fee-rate 3 --get txid
        covenantry bump bob.json --key bob.key --fee-rate 4 --get txid";
    let txids = desk.script(bumps, &variables).out;
    node.mine(1);
    for txid in txids.lines() {
        assert_eq!(node.rpc.mempool_entry(txid.parse().unwrap()), Ok(None));
        assert!(node.rpc.transaction(txid.parse().unwrap()).unwrap().is_some());
    }
    assert_eq!(desk.script("covenantry history bob.json --get 4.args.n", &variables).out, "2\n");
}
