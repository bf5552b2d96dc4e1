//! Ledgers as files.

use std::fs;

use covenantry::provider::LedgerError;
use covenantry::{Address, InputError, MemoryProvider, Provider, Target, Wallet};

use crate::coins::*;

/// A confirmed payment, a jump in time, and an unconfirmed payment.
pub fn sample(target: Target) -> MemoryProvider {
    let (chain, [alice, bob, _]) = (MemoryProvider::new(target), keys());
    chain.fund(alice.public(), 100_000).unwrap();
    Wallet::new(&chain, &alice).pay(&Address::p2pkh(bob.public()), 30_000).unwrap();
    chain.advance_time(3600);
    chain.set_auto_mine(false);
    Wallet::new(&chain, &bob).pay(&Address::p2pkh(alice.public()), 10_000).unwrap();
    chain
}

#[test]
fn a_saved_chain_carries_on() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("chain.json");
    for &target in Target::all() {
        let (chain, [alice, bob, _]) = (sample(target), keys());
        chain.save(&path).unwrap();
        let loaded = MemoryProvider::load(&path).unwrap();
        assert_eq!((loaded.tip(), loaded.mempool()), (chain.tip(), chain.mempool()));
        assert_eq!(loaded.fund(bob.public(), 100_000), chain.fund(bob.public(), 100_000));
        Wallet::new(&loaded, &alice).sweep(&Address::p2pkh(bob.public())).unwrap();
        assert_eq!(loaded.mempool().len(), 2);
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_failed_save_leaves_nothing_behind() {
    let (folder, chain) = (tempfile::tempdir().unwrap(), sample(Target::Tapscript));
    for path in [folder.path().to_owned(), folder.path().join("missing/chain.json")] {
        assert!(matches!(chain.save(path), Err(LedgerError::Write(_))));
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_bad_file_names_its_fault_and_is_left_alone() {
    let good = sample(Target::OpCatLayer).to_json();
    let cases = [
        (good[..good.len() / 2].to_owned(), "cut short"),
        (good.replace("\"height\": 1002", "\"height\": 1003"), "altered"),
        (good.replace("\"version\": 1", "\"version\": 2").replace("chain", "other"), "version 2"),
        (good.replace("\"mints\"", "\"other\""), "missing field `mints`"),
        ("{}".to_owned(), "not a saved ledger"),
        (" \n".to_owned(), "empty"),
        ("[".repeat(100_000), "nests deeper"),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("chain.json");
    assert!(matches!(MemoryProvider::load(&path), Err(LedgerError::Read(InputError::Io(_)))));
    for (text, cause) in cases {
        fs::write(&path, &text).unwrap();
        let error = MemoryProvider::load(&path).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
}

#[test]
fn layout_case_and_extra_keys_do_not_matter() {
    let good = sample(Target::Tapscript).to_json();
    let mut value: serde_json::Value = serde_json::from_str(&good).unwrap();
    value["note"] = "mine".into();
    for record in value["chain"]["transactions"].as_array_mut().unwrap() {
        record["tx"] = record["tx"].as_str().unwrap().to_uppercase().into();
        record["label"] = 7.into();
    }
    let text = format!("\u{feff}\n{value:#}\n\n").replace('\n', "\r\n\r\n");
    assert_eq!(MemoryProvider::from_json(&text).unwrap().to_json(), good);
}
