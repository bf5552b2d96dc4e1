//! The first version of each file that the command writes, which every later release must use.
//!
//! A new version adds a folder and keeps the old ones. `WRITE_FIXTURES=folder` writes today's.

use std::path::Path;

use covenantry::operate::{Amount, Call, Chain, Operator};

use super::*;

/// A counter at 1 whose call was interrupted, an interrupted payment, and an offer of another call.
fn write(folder: &Path, target: Target) {
    let desk = Desk::with_counter(target);
    let chain = Chain::File(desk.ledger());
    let operator = Operator::new(&chain, key("alice"));
    drop(operator.call(&[Call::new(desk.path("counter.json"), "increment", named! {})]).unwrap());
    let carol = Address::for_key(target, key("carol").public());
    drop(operator.send(&carol, &Amount::Sats(1_000), &desk.folder).unwrap());
    desk.json("call counter.json increment --key bob.key --export offer.json");
    fs::create_dir_all(folder).unwrap();
    copy(desk.folder.path(), folder);
}

fn copy(from: &Path, to: &Path) {
    for name in fs::read_dir(from).unwrap().map(|entry| entry.unwrap().file_name()) {
        if name.to_str().unwrap().ends_with(".json") {
            fs::copy(from.join(&name), to.join(&name)).unwrap();
        }
    }
}

#[test]
fn stored_files_are_finished_and_followed() {
    for &target in Target::all() {
        if let Some(folder) = std::env::var_os("WRITE_FIXTURES") {
            write(&Path::new(&folder).join(format!("{target}.shell")), target);
        }
        let desk = Desk::new(target);
        let stored =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/v1/{target}.shell"));
        copy(&stored, desk.folder.path());
        let carol = key("carol").public();
        assert_eq!(desk.json(&format!("send {carol} 1000 --key alice.key"))["repeat"], true);
        assert_eq!(desk.json(INCREMENT)["repeat"], true);
        assert_eq!(desk.json("submit offer.json")["state"]["count"], 2);
        assert_eq!(desk.json(INCREMENT)["state"]["count"], 3);
        assert_eq!(desk.chain().balance(carol), 1_000);
    }
}
