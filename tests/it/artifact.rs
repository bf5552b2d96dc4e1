//! The artifact's file: what it holds, and what loading it checks.

use covenantry::ArtifactError;
use covenantry::contracts::{auction::Auction, tictactoe, tictactoe_compact, wager::Wager};
use covenantry::prelude::*;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::party::{built, world};

fn document(target: Target) -> Value {
    serde_json::from_str(&built(Auction, target).to_json()).unwrap()
}

#[test]
fn it_describes_the_contract_for_other_tools() {
    let artifact = built(tictactoe::TicTacToe, Target::OpCatLayer);
    let json: Value = serde_json::from_str(&artifact.to_json()).unwrap();
    let names = |list: &Value| {
        Value::from_iter(list.as_array().unwrap().iter().map(|entry| entry["name"].clone()))
    };
    assert_eq!(
        (&json["version"], &json["contract"], &json["target"]),
        (&json!(1), &json!("TicTacToe"), &json!("opcat"))
    );
    assert_eq!(names(&json["props"]), json!(["alice", "bob"]));
    assert_eq!(names(&json["stateProps"]), json!(["board", "is_alice_turn"]));
    assert_eq!(names(&json["abi"]), json!(["move"]));
    assert_eq!(names(&json["abi"][0]["params"]), json!(["player_sig", "n"]));
    let lines = json["sources"]["src/contracts/tictactoe.rs"].as_object().unwrap();
    assert!(
        lines
            .values()
            .any(|line| line.as_str().unwrap().contains("check_sig(args.player_sig, player)"))
    );
    assert!(!artifact.to_json().contains(env!("CARGO_MANIFEST_DIR")));
}

#[test]
fn it_is_the_same_from_any_thread_and_loads_back() {
    for &target in Target::all() {
        let artifact = built(Wager, target);
        let other = std::thread::spawn(move || build_artifact(Wager, target).unwrap());
        assert_eq!(artifact.to_json(), other.join().unwrap().to_json());
        let loaded = Artifact::from_json(&artifact.to_json()).unwrap();
        assert_eq!(loaded, artifact);
        assert_eq!(loaded.to_json(), artifact.to_json());
    }
}

#[test]
fn sizes_by_line_add_up_to_the_deployed_scripts() {
    for &target in Target::all() {
        let artifact = built(tictactoe_compact::TicTacToe, target);
        let [alice, bob] = ["alice", "bob"].map(|seed| Key::from_seed(seed).public());
        let locking = artifact.locking(&tictactoe::Players { alice, bob }).unwrap();
        let deployed: Vec<_> =
            locking.covenant_scripts().iter().map(|script| script.len()).collect();
        assert_eq!(artifact.scripts().map(|script| script.size()).collect::<Vec<_>>(), deployed);
        assert_eq!(
            artifact.bytes_by_line().iter().map(|line| line.bytes).sum::<usize>(),
            deployed.iter().sum::<usize>()
        );
        assert!(artifact.bytes_by_line().iter().all(|line| line.text.is_some()));
        assert!(artifact.source_map(locking.covenant_scripts()[0]).unwrap().place_at(0).is_some());
        assert!(artifact.source_map(&locking.covenant_scripts()[0][1..]).is_none());
    }
}

#[test]
fn it_takes_rust_types_only_from_its_own_contract() {
    let loaded =
        Artifact::from_json(&built(tictactoe::TicTacToe, Target::OpCatLayer).to_json()).unwrap();
    assert_eq!(loaded.typed::<tictactoe::TicTacToe>().unwrap(), loaded);
    let error = loaded.typed::<tictactoe_compact::TicTacToe>().unwrap_err();
    assert!(
        matches!(&error, ArtifactError::OtherContract(why) if why.contains("state")),
        "{error}"
    );
}

#[test]
fn it_is_read_as_editors_and_other_tools_save_it() {
    for &target in Target::all() {
        let original = built(Auction, target);
        let mut json = document(target);
        json["comment"] = json!({ "by": ["a tool"] });
        json["checksum"] = json["checksum"].as_str().unwrap().to_uppercase().into();
        json["scripts"][0]["hex"] =
            json["scripts"][0]["hex"].as_str().unwrap().to_uppercase().into();
        let text = format!("\u{feff}\n{json:#}\n\n").replace('\n', "\r\n");
        assert_eq!(Artifact::from_json(&text).unwrap(), original);
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(Artifact::read(&utf16[..]).unwrap(), original);
    }
}

#[test]
fn each_inconsistency_is_named() {
    let changes = [
        ("/version", json!(3), "version 3"),
        ("/contract", json!("Other"), "`contract` does not agree"),
        ("/stateProps/0/size", json!(19), "`stateProps` does not agree"),
        ("/abi/0/name", json!("other"), "`abi` does not agree"),
        ("/props", json!([]), "`props` does not agree"),
        ("/scripts/0/asm", json!("OP_1"), "`hex` and `asm` differ"),
        ("/scripts/0/hex", json!("4c"), "cut short"),
        ("/scripts/0/hex", json!("0105"), "shortest form"),
        ("/scripts/0/sourceMap", json!([]), "`sourceMap` 0"),
        ("/scripts/0/depth", json!(9), "one tree"),
        ("/unlocks/0/method", json!(7), "the method does not exist"),
        ("/unlocks/0/items/results/0", json!(9_999), "before it is made"),
        ("/unlocks/0/items/steps/0", json!({ "read": { "arg": 99 } }), "cannot have"),
        ("/unlocks/0/items/steps/0", json!({ "bytes": "abcdef" }), "it has been altered"),
        ("/ir/methods/0/graph/0/of", json!([5]), "not an earlier expression"),
        ("/ir/methods/0/body/steps/0/check/condition", json!(0), "a check must lie within"),
    ];
    for &target in Target::all() {
        for (pointer, value, expected) in changes.clone() {
            let mut json = document(target);
            json["ir"]["methods"][0]["graph"][0]["of"] = json!([]);
            *json.pointer_mut(pointer).unwrap() = value;
            let error = Artifact::from_json(&json.to_string()).unwrap_err();
            assert!(error.to_string().contains(expected), "{pointer}: {error}");
        }
    }
}

#[test]
fn damaged_text_is_an_error_or_still_works() {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[1; 32]);
    for &target in Target::all() {
        let (_, alice, _) = world(target);
        let text = document(target).to_string().into_bytes();
        for round in 0..150 {
            let (mut damaged, at) = (text.clone(), random.next_u32() as usize % text.len());
            match round % 3 {
                0 => damaged.truncate(at),
                1 => damaged[at] = b"0129af\"[{-"[random.next_u32() as usize % 10],
                _ => drop(damaged.remove(at)),
            }
            let Ok(artifact) = Artifact::read(&damaged[..]) else { continue };
            let props = named! { auctioneer: alice.public(), deadline: 5 };
            let auction =
                alice.deploy(&artifact, props, named! { leader: [1_u8; 20] }, 1_000).unwrap();
            let low = DynamicCall::new("bid", named! { bidder: [2_u8; 20], amount: 999 });
            assert!(alice.call(&auction, low).unwrap_err().to_string().contains("bid is higher"));
        }
    }
}
