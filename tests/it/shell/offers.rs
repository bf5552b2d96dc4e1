//! `--export`, `sign` and `submit`.

use covenantry::wallet::Proposal;

use super::*;

#[test]
fn a_call_of_two_parties_travels_and_is_sent_once() {
    for &target in Target::all() {
        let desk = Desk::with_wager(target);
        desk.json(&format!("{DEPLOY_WAGER} --out game.json"));
        desk.fails("call game.json cancel --key alice.key", 1, "bob signed");
        desk.json("call game.json cancel --key alice.key --export offer.json");
        desk.fails(
            "submit offer.json",
            1,
            &format!("needs a signature by {}", key("bob").public()),
        );

        let read = desk.json("sign offer.json --key bob.key --artifact Wager --out signed.json");
        assert_eq!((&read["gain"], &read["warnings"]), (&json!(10_000), &json!([])));
        assert!(read["contracts"][0].as_str().unwrap().ends_with("and ends it"));
        // Another fee coin of Alice's changes nothing.
        desk.json("sim fund chain.json alice.key 5000000");
        let sent = desk.json("submit offer.json signed.json");
        let again = desk.json("submit signed.json");
        assert_eq!((&again["txid"], &again["repeat"]), (&sent["txid"], &json!(true)));
        assert_eq!(desk.chain().balance(key("bob").public()), FUNDS + 10_000);
        assert_eq!(desk.json("state game.json")["state"], Value::Null);
    }
}

#[test]
fn an_offer_that_is_not_what_it_says_is_not_signed() {
    for &target in Target::all() {
        let desk = Desk::with_wager(target);
        desk.artifact(Counter);
        desk.json(&format!("{DEPLOY_WAGER} --stake bob.key=10000 --export offer.json"));
        let honest = desk.read("offer.json");
        desk.fails(
            "sign offer.json --key bob.key --artifact Counter",
            1,
            "is not the contract given",
        );
        desk.fails(
            "submit offer.json --key bob.key --artifact Counter",
            1,
            "is not the contract given",
        );
        desk.fails("submit offer.json --out game.json", 1, "is not signed");
        for (old, new) in [
            (r#""period":10"#, r#""period":11"#),
            (r#""is_alice_turn":true"#, r#""is_alice_turn":false"#),
        ] {
            let compact = serde_json::from_str::<Value>(&honest).unwrap().to_string();
            desk.write("forged.json", compact.replace(old, new));
            desk.fails("sign forged.json --key bob.key", 1, "other props, or another state");
        }
        desk.json("send bob.key all --key alice.key");
        desk.fails("sign offer.json --key bob.key", 1, "the chain has no coin");
        assert!(desk.read("offer.json") == honest && !desk.path("game.json").exists());
    }
}

#[test]
fn a_key_that_is_kept_elsewhere_signs_a_bare_proposal() {
    for &target in Target::all() {
        let desk = Desk::new(target);
        desk.json(&format!(
            "send bob.key 7000 --key {} --export offer.json",
            key("alice").public()
        ));
        desk.write("bare", Proposal::decode(&desk.read("offer.json")).unwrap().to_bytes());
        let mut offline = desk.command("sign bare --key alice.key --network simulated");
        assert!(Ran::of(offline.env_remove("COVENANTRY_CHAIN")).out.contains("without --chain"));
        desk.json("submit offer.json bare");
        assert_eq!(desk.chain().balance(key("bob").public()), FUNDS + 7_000);
    }
}

#[test]
fn a_call_that_pays_its_own_fee_is_completed_from_its_offer() {
    for &target in Target::all() {
        let desk = Desk::new(target);
        desk.artifact(covenantry::contracts::stipend::Stipend);
        let props =
            json!({"payee": key("bob").public(), "amount": 2_000, "period": 5, "max_fee": 3_000});
        desk.json(&format!(r#"deploy Stipend --props {props} --state {{"due":900}} --value 50000 --key alice.key --out s.json"#));
        let fee = desk.json("call s.json pay --key alice.key --export offer.json")["fee"].clone();
        let sent = desk.json("submit offer.json");
        assert_eq!((&sent["fee"], &sent["state"]["due"]), (&fee, &json!(905)));
    }
}

#[test]
fn a_call_cannot_pass_for_a_payment() {
    let desk = Desk::with_wager(Target::OpCatLayer);
    desk.json(&format!("{DEPLOY_WAGER} --out game.json"));
    desk.json("call game.json cancel --key alice.key --export call.json");
    desk.json("send bob.key 7000 --key alice.key --export payment.json");
    let [mut forged, payment] = ["call.json", "payment.json"]
        .map(|it| serde_json::from_str::<Value>(&desk.read(it)).unwrap());
    forged["offer"] = payment["offer"].clone();
    desk.write("forged.json", forged.to_string());
    desk.fails("sign forged.json --key bob.key", 1, "and does not say so");
}

#[test]
fn a_second_export_cannot_deploy_beside_the_first() {
    let desk = Desk::with_wager(Target::OpCatLayer);
    let export = format!("{DEPLOY_WAGER} --out game.json --export");
    desk.json(&format!("{export} first.json"));
    desk.json(&format!("{export} same.json"));
    desk.json("sim fund chain.json alice.key 500000000");
    desk.fails(&format!("{export} second.json"), 1, "earlier offer can still be sent");
}

#[test]
fn a_payee_that_the_offers_maker_names_is_not_shown_as_the_contract() {
    let desk = Desk::with_wager(Target::Tapscript);
    desk.artifact(Counter);
    desk.json(&format!("{DEPLOY_COUNTER} counter.json"));
    let counter = desk.text("address counter.json", "address");
    desk.json(&format!(
        "{DEPLOY_WAGER} --stake bob.key=10000 --payee Counter {{}} --export offer.json"
    ));
    let honest = desk.json("sign offer.json --key bob.key --dry-run");

    // The maker sends the change to that payee.
    let mut offer: Value = serde_json::from_str(&desk.read("offer.json")).unwrap();
    let mut psbt: bitcoin::Psbt = offer["psbt"].as_str().unwrap().parse().unwrap();
    let script = desk.text("address counter.json", "script");
    psbt.unsigned_tx.output[1].script_pubkey = hex::decode(script).unwrap().into();
    offer["psbt"] = json!(psbt.to_string());
    desk.write("offer.json", offer.to_string());
    let outputs = &desk.json("sign offer.json --key bob.key --dry-run")["outputs"];
    assert_eq!((&outputs[0], &outputs[1]["address"]), (&honest["outputs"][0], &json!(counter)));
    assert_ne!(outputs[1]["to"], outputs[0]["to"]);
}
