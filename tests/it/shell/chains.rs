//! Ledgers that are shared and served, and public networks.

use std::io::Write;
use std::sync::Arc;

use covenantry::provider::{Endpoint, HttpProvider, HttpServer};

use super::*;
use crate::layer_service::{Form, Service};

#[test]
fn processes_that_share_a_ledger_and_an_instance_file_lose_no_write() {
    let desk = Desk::with_counter(Target::OpCatLayer);
    let carol = key("carol").public();
    let fund = format!("sim fund chain.json {carol} 1000");
    let pay = format!("send {carol} 1000 --key bob.key");
    let lines = [&fund, &pay, INCREMENT].repeat(4);
    let children: Vec<Child> =
        lines.iter().map(|line| desk.command(line).spawn().unwrap()).collect();
    for output in children.into_iter().map(|child| child.wait_with_output().unwrap()) {
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert_eq!(desk.chain().balance(carol), 8_000);
    assert_eq!(desk.json("state counter.json")["state"]["count"], 4);
    // Two keys, the ledger, the artifact and the instance file.
    assert_eq!(fs::read_dir(&desk.folder).unwrap().count(), 5);
}

#[test]
fn sim_mines_and_moves_time() {
    let desk = Desk::empty(Target::Tapscript);
    desk.json("sim new chain.json --target tapscript");
    assert_eq!(desk.json("sim mine chain.json 5")["height"], 1_005);
    assert_eq!(desk.json("sim time chain.json 600")["time"], 1_750_000_605);
    desk.json("sim time chain.json --to 1800000000");
    assert_eq!(desk.run("sim show chain.json --get time").out, "1800000000\n");
    desk.fails(
        "sim new chain.json --target opcat",
        2,
        "chain.json: cannot save the ledger: the file exists",
    );
}

#[test]
fn a_served_ledger_is_the_layers_api_to_any_client() {
    let desk = Desk::new(Target::OpCatLayer);
    let ledger = Arc::new(desk.ledger());
    let server = HttpServer::start(ledger.clone(), 0).unwrap();
    let client = HttpProvider::connect(Endpoint::new(server.url()), Network::Regtest).unwrap();
    client.probe(&key("alice")).unwrap();

    // More than a page, with some that wait and one that a waiting transaction spends.
    let address = Address::p2pkh(key("carol").public());
    ledger.update(|chain| chain.mint(vec![address.output(1_000); 520])).unwrap().unwrap();
    ledger.update(|chain| chain.set_auto_mine(false)).unwrap();
    Wallet::new(&*ledger, key("carol")).send(vec![address.output(100); 3]).unwrap();
    let outpoints = |provider: &dyn Provider| -> std::collections::BTreeSet<OutPoint> {
        provider.coins(address.script()).unwrap().iter().map(|coin| coin.outpoint).collect()
    };
    assert_eq!(outpoints(&client), outpoints(&ledger));

    let endpoint = Endpoint::new(server.url()).retries(0);
    drop(server);
    assert!(HttpProvider::simulated(endpoint).is_err());
}

#[test]
fn a_public_network_asks_before_it_sends() {
    let (desk, service) = (Desk::new(Target::OpCatLayer), Service::start(Form::INDEXED));
    desk.artifact(Counter);
    service.chain.fund(key("alice").public(), FUNDS).unwrap();
    let url = service.server.url();
    desk.fails(&format!("balance alice.key --chain {url}"), 2, "--network");
    let on = format!("--chain {url} --network test");
    desk.fails(&format!("{DEPLOY_COUNTER} counter.json {on}"), 1, "covenantry probe");
    desk.fails(&format!("probe --key alice.key {on}"), 2, "--yes");
    let probe = desk.text(&format!("probe --key alice.key --yes {on}"), "probe");

    let (deploy, sent) =
        (format!("{DEPLOY_COUNTER} counter.json {on} --probe {probe}"), service.chain.history());
    desk.fails(&deploy, 1, "5000 sats to the contract");
    assert_eq!(desk.json(&format!("{deploy} --dry-run"))["value"], 5_000);
    assert!(!desk.path("counter.json").exists() && service.chain.history() == sent);
    let mut asking = desk.command(&deploy).stdin(Stdio::piped()).spawn().unwrap();
    asking.stdin.take().unwrap().write_all(b"y\n").unwrap();
    assert!(asking.wait_with_output().unwrap().status.success());

    desk.fails(&format!("{INCREMENT} {on}"), 1, "not approved");
    assert_eq!(desk.json(&format!("{INCREMENT} {on} --yes"))["state"]["count"], 1);
    desk.fails("state counter.json", 2, "its network is `test`");
}
