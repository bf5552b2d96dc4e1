//! A bad flag, file or value names itself.

use super::*;

#[test]
fn each_names_itself_and_exits_with_2() {
    let desk = Desk::with_wager(Target::OpCatLayer);
    desk.json(&format!("{DEPLOY_WAGER} --out game.json"));
    desk.json("state game.json");
    desk.json("sim new other.json --target tapscript");
    desk.write("cut.json", &desk.read("game.json")[..500]);
    desk.write(
        "newer.json",
        desk.read("game.json").replacen("\"version\": 1", "\"version\": 2", 1),
    );
    let (before, call) =
        ((desk.read("chain.json"), desk.read("game.json")), "call game.json move --key alice.key");
    let deploy = "deploy Wager --key alice.key --out new.json";
    let segwit = Address::p2wpkh(key("bob").public());
    for (line, words) in [
        (format!("{call} --args {{\"n\":"), "--args: the JSON is malformed"),
        (format!("{call} --args gone.json"), "--args: gone.json"),
        (format!("{call} --args {{\"n\":4.5}}"), "`Move.n` must be"),
        (format!("{call} --args {{\"n\":4,\"m\":1}}"), "`Move.m` is not one of the fields"),
        (call.to_owned(), "`Move.n` is missing"),
        (format!("{call} --fee-rate fast"), "--fee-rate"),
        (format!("{call} --at 12"), "--at"),
        (format!("{call} --chain other.json"), "the artifact is for opcat"),
        (format!("{call} --chain gone.json"), "gone.json: cannot read the ledger"),
        (format!("{call} --chain ftp://127.0.0.1"), "--chain"),
        (format!("{call} --network main"), "not `main`"),
        ("call game.json jump --key alice.key".to_owned(), "no method `jump`"),
        ("call game.json move".to_owned(), "--key"),
        ("call game.json move --key gone.key".to_owned(), "gone.key"),
        ("address gone.json".to_owned(), "gone.json: there is no such file"),
        ("state Wager".to_owned(), "Wager: this is another kind of file"),
        ("state cut.json".to_owned(), "cut.json: line"),
        ("state newer.json".to_owned(), "newer.json: it has version 2"),
        ("state game.json --get colour".to_owned(), "no field `colour`"),
        (format!("{deploy} --state state.json --value 20000"), "--props: `Match.alice` is missing"),
        (format!("{deploy} --props props.json --value 20000"), "--state"),
        (
            format!("{deploy} --props props.json --state props.json --value 20000"),
            "--state: `Game.alice`",
        ),
        (format!("{deploy} --props props.json --state state.json --value 0.5"), "--value"),
        (
            format!("{deploy} --props props.json --state state.json --value 0"),
            "--value: a coin of 0 sats",
        ),
        (format!("{DEPLOY_WAGER} --out new.json --stake bob"), "--stake"),
        (format!("{DEPLOY_WAGER} --out new.json --stake bob.key=5000"), "export the deployment"),
        (format!("{DEPLOY_WAGER} --out alice.key"), "alice.key: the file exists"),
        (format!("{DEPLOY_WAGER} --export alice.key"), "alice.key: the file exists"),
        (format!("{DEPLOY_WAGER} --out gone/new.json"), "gone/new.json"),
        (DEPLOY_WAGER.replace("20000", "30000") + " --out game.json", "game.json: the file exists"),
        ("send nobody 5 --key alice.key".to_owned(), "nobody is no file, public key or address"),
        (format!("send {segwit} 5000 --key alice.key"), "not an address on this chain"),
        ("sign game.json --key alice.key".to_owned(), "game.json: "),
        ("sim new new.json --target doge".to_owned(), "--target"),
    ] {
        desk.fails(&line, 2, words);
    }
    assert_eq!((desk.read("chain.json"), desk.read("game.json")), before);
    assert!(!desk.path("new.json").exists());
}

#[test]
fn a_deployment_that_is_refused_leaves_no_file() {
    let desk = Desk::with_wager(Target::Tapscript);
    desk.fails(&format!("{DEPLOY_WAGER} --out game.json --fee-rate 0.1"), 1, "fee");
    desk.fails(
        &(DEPLOY_WAGER.replace("20000", "2000000") + " --out game.json"),
        1,
        "sats are missing",
    );
    assert!(!desk.path("game.json").exists());
}

#[test]
fn completions_know_the_subcommands() {
    let desk = Desk::empty(Target::Tapscript);
    for shell in ["bash", "fish", "zsh"] {
        assert!(desk.run(&format!("completions {shell}")).out.contains("check-coin"));
    }
}

#[test]
fn a_field_that_is_given_twice_is_refused() {
    let desk = Desk::new(Target::BitcoinCash);
    desk.artifact(Counter);
    let twice = r#"{"count":0,"count":7}"#;
    desk.write("twice.json", twice);
    for state in [twice, "twice.json"] {
        let line =
            format!("deploy Counter --state {state} --value 5000 --key alice.key --out c.json");
        desk.fails(&line, 2, r#"the field "count" is given twice"#);
    }
}
