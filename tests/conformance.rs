//! Agreement with the chains' own interpreters, on vectors that they judged.
//!
//! The vectors are kept outside the repository, in `../shared/vectors` or where
//! `COVENANTRY_VECTORS` points. Run with `cargo test --test conformance -- --ignored`.

use std::fs;
use std::path::PathBuf;

use covenantry::Target;
use covenantry::chain::{Flags, SpendCase, Transaction, TxOut};
use serde_json::Value;

fn folder(target: Target) -> PathBuf {
    let root = std::env::var_os("COVENANTRY_VECTORS").unwrap_or("../shared/vectors".into());
    PathBuf::from(root).join(target.name())
}

/// Each case with its file's name and its line as plain JSON.
fn cases(target: Target) -> Vec<(String, SpendCase, Value)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder(target)).expect("the vectors' folder exists") {
        let file = entry.unwrap().file_name().into_string().unwrap();
        if file.ends_with(".jsonl") {
            for line in fs::read_to_string(folder(target).join(&file)).unwrap().lines() {
                let case = SpendCase::parse(line).unwrap().remove(0);
                found.push((file.clone(), case, serde_json::from_str(line).unwrap()));
            }
        }
    }
    assert!(found.len() > 100, "only {} cases for {target}", found.len());
    found
}

fn agree(target: Target, flags: Flags) {
    let mut wrong = Vec::new();
    for (file, case, _) in cases(target) {
        let passes_consensus = flags == Flags::Consensus && file == "standard-only.jsonl";
        let verdict = case.verify(flags);
        let unjudged = verdict.as_ref().is_err_and(|failure| failure.limit().is_some());
        if unjudged || verdict.is_ok() != (case.valid.unwrap() || passes_consensus) {
            wrong.push(format!("{file}: {}: {verdict:?}", case.name));
        }
    }
    assert!(wrong.is_empty(), "{} disagree:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
#[ignore = "needs the vectors"]
fn opcat_layer_verdicts() {
    agree(Target::OpCatLayer, Flags::Standard);
}

#[test]
#[ignore = "needs the vectors"]
fn tapscript_verdicts_under_standard_flags() {
    agree(Target::Tapscript, Flags::Standard);
}

#[test]
#[ignore = "needs the vectors"]
fn tapscript_verdicts_under_consensus_flags() {
    agree(Target::Tapscript, Flags::Consensus);
}

#[test]
#[ignore = "needs the vectors"]
fn bitcoin_cash_verdicts() {
    agree(Target::BitcoinCash, Flags::Standard);
}

#[test]
#[ignore = "needs the vectors"]
fn encodings_sizes_and_ids() {
    for &target in Target::all() {
        for (_, case, line) in cases(target) {
            let transaction = case.transaction();
            let bytes = transaction.to_bytes(target);
            assert_eq!(hex::encode(&bytes), line["tx"], "{}", case.name);
            assert_eq!(transaction.size(target), bytes.len());
            if let Some(txid) = line["txid"].as_str() {
                assert_eq!(transaction.txid(target).to_string(), txid);
            }
            if target == Target::Tapscript {
                assert_eq!(transaction.txid(target), transaction.to_bitcoin().compute_txid());
                assert_eq!(transaction.vsize(target), transaction.to_bitcoin().vsize());
            }
        }
    }
}

#[test]
#[ignore = "needs the vectors"]
fn opcat_layer_preimages() {
    let target = Target::OpCatLayer;
    let text = fs::read_to_string(folder(target).join("sighash.json")).unwrap();
    let file: Value = serde_json::from_str(&text).unwrap();
    let mut checked = 0;
    for example in file["examples"].as_array().unwrap() {
        let bytes = hex::decode(example["tx"].as_str().unwrap()).unwrap();
        let transaction = Transaction::from_bytes(target, &bytes).unwrap();
        assert_eq!(transaction.txid(target).to_string(), example["txid"]);
        let prevouts: Vec<TxOut> = serde_json::from_value(example["prevouts"].clone()).unwrap();
        for sighash in example["sighashes"].as_array().unwrap() {
            let input = sighash["input"].as_u64().unwrap() as usize;
            let kind = sighash["type"].as_u64().unwrap() as u8;
            let preimage = transaction.layer_preimage(&prevouts, input, kind).unwrap();
            assert_eq!(hex::encode(preimage), sighash["preimage"], "{}", example["name"]);
            checked += 1;
        }
    }
    assert!(checked > 10);
}
