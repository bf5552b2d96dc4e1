//! Deploying, calling and following.

use covenantry::contracts::auction::Auction;
use covenantry::contracts::escrow::Escrow;
use covenantry::contracts::token::{Minter, Token, owner};

use super::*;

contract! {
    /// Its state is too long for a chain to store, and each call raises an event.
    Diary {
        state Page { words: Bytes<200>, entries: Int<0, 9> }
        method Write { words: Bytes<200> } => |_, page, args, ctx| {
            let last = when(page.entries.eq(2), outputs([p2pkh_output(ctx.value, [7_u8; 20])]));
            branches([last], next(expr!(Page { words: args.words, entries: page.entries + 1 })))
                .emit(expr!(Wrote { entry: page.entries }))
        };
    }
}

record! {
    Wrote { entry: Int<0, 9> }
}

#[test]
fn a_dry_run_shows_what_the_real_one_pays_and_changes_nothing() {
    for &target in Target::all() {
        let desk = Desk::with_wager(target);
        let files = || (desk.read("chain.json"), fs::read_dir(&desk.folder).unwrap().count());
        let (before, deploy) = (files(), format!("{DEPLOY_WAGER} --out game.json"));
        assert_eq!(desk.json(&format!("{deploy} --dry-run"))["outputs"][0]["to"], "contract");
        assert_eq!(files(), before);
        desk.json(&deploy);

        let (before, call) = (
            (files(), desk.read("game.json")),
            r#"call game.json move --args {"n":4} --key alice.key"#,
        );
        let shown = desk.json(&format!("{call} --dry-run"));
        desk.fails("call game.json forfeit --key bob.key --dry-run", 1, "after_height");
        assert_eq!((files(), desk.read("game.json")), before);
        let bob = Address::p2pkh(key("bob").public()).written_for(target);
        assert_eq!(shown["outputs"][1], json!({"value": 546, "to": "other", "address": bob}));
        let made = desk.json(call);
        assert_eq!((&made["txid"], &made["fee"]), (&shown["txid"], &shown["fee"]));
        assert_eq!(
            made["fee"].as_u64(),
            desk.chain().fee_paid(made["txid"].as_str().unwrap().parse().unwrap())
        );

        desk.fails(r#"call game.json move --args {"n":0} --key alice.key"#, 1, "player signed");
        desk.json("sim mine chain.json 200");
        assert_eq!(desk.json("call game.json forfeit --key alice.key")["state"], Value::Null);
        desk.fails(call, 1, "the contract has ended");
    }
}

#[test]
fn a_call_at_a_coin_is_made_there_or_not_at_all() {
    let desk = Desk::with_counter(Target::OpCatLayer);
    let call = format!("{INCREMENT} --at {}", desk.text("state counter.json", "outpoint"));
    assert_eq!(desk.json(&call)["state"]["count"], 1);
    desk.fails(&call, 1, "the contract stands at");
}

#[test]
fn each_key_signs_its_own_slot_and_the_rest_are_absent() {
    for &target in Target::all() {
        let desk = Desk::new(target);
        desk.artifact(Escrow);
        let [buyer, seller, arbiter] = ["bob", "carol", "alice"].map(|name| key(name).public());
        let props = json!({"buyer": format!("0x{buyer}"), "seller": seller.to_string().to_uppercase(), "arbiter": arbiter});
        desk.json(&format!(
            "deploy Escrow --props {props} --value 9000 --key bob.key --out deal.json"
        ));
        let settle = r#"call deal.json settle --args {"verdict":"Release"} --key alice.key"#;
        desk.fails(settle, 1, "two signed");
        let sigs = desk.json(&format!("{settle} --key bob.key"))["args"]["sigs"].clone();
        assert_eq!(sigs, json!([{"by": buyer}, null, {"by": arbiter}]));
        assert_eq!(desk.json(&format!("balance {seller}"))["balance"], 9_000);
    }
}

#[test]
fn an_address_stands_for_a_keys_hash() {
    for &target in Target::all() {
        let desk = Desk::new(target);
        desk.artifact(Auction);
        let props = json!({"auctioneer": key("alice").public(), "deadline": "2000"});
        let state = json!({"leader": desk.text("address bob.key", "address")});
        let made = desk.json(&format!("deploy Auction --props {props} --state {state} --value 9000 --key alice.key --out a.json"));
        assert_eq!(made["state"]["leader"], hex::encode(key("bob").public().hash160()));
        assert_eq!(
            desk.json("address a.json"),
            desk.json(&format!("address Auction --props {props}"))
        );
    }
}

#[test]
fn tokens_are_minted_split_and_merged_from_their_files() {
    [Target::OpCatLayer, Target::BitcoinCash].map(Desk::new).iter().for_each(mint_split_and_merge);
}

fn mint_split_and_merge(desk: &Desk) {
    desk.artifact(Minter);
    desk.artifact(Token);
    let (alice, own) = (key("alice").public(), hex::encode(owner(key("alice").public())));
    let props = json!({"token": desk.text("address Token", "id"), "issuer": alice, "cap": 100});
    desk.json(&format!(
        "deploy Minter --props {props} --value 2000 --key alice.key --out minter.json"
    ));
    let holding = |amount: i32| json!({"owner": own, "amount": amount});
    let mint =
        format!("call minter.json mint --args {} --key alice.key", json!({"coin": holding(50)}));
    if desk.target == Target::OpCatLayer {
        desk.fails(&mint, 2, "--payee");
    }
    let minted = desk.text(&format!("{mint} --payee Token {{}}"), "txid");
    assert_eq!(desk.json(&mint)["state"]["total"], 100);

    desk.json(&format!("check-coin Token {minted}:1 --out purse.json"));
    let transfer =
        |first, second| json!({"key": alice, "to": [holding(first), holding(second)], "burnt": 0});
    let split = desk.text(
        &format!("call purse.json transfer --args {} --key alice.key", transfer(20, 30)),
        "txid",
    );
    assert_eq!(desk.json("state purse.json")["coins"][1]["state"], holding(30));
    let merge = format!("call purse.json transfer --args {} --key alice.key", transfer(50, 0));
    desk.fails(&merge, 2, "choose one of its coins");
    desk.json(&format!(
        "{merge} --at {split}:0 --with purse.json@{split}:1 join {}",
        json!({"key": alice})
    ));
    let coins = desk.json("state purse.json")["coins"].clone();
    assert_eq!((coins.as_array().unwrap().len(), &coins[0]["state"]), (1, &holding(50)));
}

#[test]
fn watch_prints_events_as_they_come_and_go_until_the_end() {
    for &target in Target::all() {
        let desk = Desk::new(target);
        desk.artifact(Diary);
        let words = |byte: u8| hex::encode([byte; 200]);
        let state = json!({"words": words(0), "entries": 0});
        desk.json(&format!(
            "deploy Diary --state {state} --value 9000 --key alice.key --out diary.json"
        ));
        let write = |byte| {
            desk.json(&format!(
                "call diary.json write --args {} --key bob.key",
                json!({"words": words(byte)})
            ))
        };
        write(1);
        let mut watch =
            Running(desk.command("watch diary.json --json --interval 0.02").spawn().unwrap());
        let mut lines = BufReader::new(watch.0.stdout.take().unwrap()).lines();
        let mut expect = |entry: i32, is_undone: bool| {
            let line: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
            let events = json!([{"name": "Wrote", "fields": {"entry": entry}}]);
            assert_eq!((&line["events"], &line["undone"]), (&events, &json!(is_undone)));
        };
        expect(0, false);
        let before = desk.chain();
        write(2);
        expect(1, false);
        assert_eq!(desk.json("state diary.json")["state"]["words"], words(2));
        before.save(desk.path("chain.json")).unwrap();
        expect(1, true);
        assert_eq!(desk.json("state diary.json")["state"]["words"], words(1));
        write(3);
        expect(1, false);
        write(4);
        expect(2, false);
        assert!(watch.0.wait().unwrap().success());
        assert_eq!(desk.json("history diary.json")[1]["state"]["words"], words(3));
    }
}

#[test]
fn cash_tokens_are_shown_and_sent() {
    use covenantry::chain::{Capability, Nft};
    let desk = Desk::new(Target::BitcoinCash);
    let nft = Nft { capability: Capability::Immutable, commitment: vec![0xab] };
    let gold = Wallet::new(desk.ledger(), key("alice")).create_tokens(1_000, Some(nft)).unwrap();
    let bob = desk.json("key show bob.key --target bch");
    let send = |to: &str, rest: &str| {
        format!("send {} {rest} --token {gold} --key alice.key", bob[to].as_str().unwrap())
    };
    desk.fails(&send("address", "300"), 2, "tokens");
    assert_eq!(desk.json(&send("tokenAddress", "300"))["outputs"][0]["token"]["amount"], "300");
    desk.json(&send("tokenAddress", "--nft ab"));
    let nfts = json!([{"capability": "immutable", "commitment": "ab"}]);
    assert_eq!(
        desk.json("balance bob.key")["tokens"],
        json!([{"category": gold.to_string(), "amount": "300", "nfts": nfts}])
    );
    desk.json("send bob.key all --key alice.key");
    assert_eq!(desk.json("balance alice.key")["tokens"][0]["amount"], "700");
}

#[test]
fn a_pool_takes_tokens_into_its_purse() {
    let desk = Desk::new(Target::BitcoinCash);
    desk.artifact(covenantry::contracts::cash_pool::CashPool);
    let gold = Wallet::new(desk.ledger(), key("alice")).create_tokens(9_000, None).unwrap();
    let props = json!({"token": hex::encode(gold.to_bytes())});
    let deploy = format!(
        "deploy CashPool --props {props} --value 2000 --tokens {gold}=10 --key alice.key --out pool.json"
    );
    // Her change is no first output, so she pays herself first.
    assert_eq!(
        desk.json(&format!("{deploy} --dry-run"))["preparations"].as_array().unwrap().len(),
        1
    );
    assert_eq!(desk.json(&deploy)["outputs"][1]["token"]["amount"], "10");
    let args = json!({"sats": 50_000, "tokens": 4_000, "shares": 50_000 - covenantry::contracts::pool::LOCKED_SHARES});
    desk.json(&format!("call pool.json fund --args {args} --key alice.key --export offer.json"));
    desk.json("submit offer.json");
    let held = desk.json("balance pool.json")["tokens"].clone();
    assert!(
        held.as_array()
            .unwrap()
            .contains(&json!({"category": gold.to_string(), "amount": "4000", "nfts": []})),
        "{held}"
    );
}
