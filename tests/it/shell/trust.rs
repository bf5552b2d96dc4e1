//! `check-coin`, `explain`, and what an artifact says of itself.

use covenantry::contracts::*;
use covenantry::{Level, build_artifact_at};

use super::*;

#[test]
fn a_counterparty_checks_a_coin_and_takes_it_up() {
    for &target in Target::all() {
        let desk = Desk::with_wager(target);
        let first = desk.text(&format!("{DEPLOY_WAGER} --out game.json"), "outpoint");
        let second = desk.text(r#"call game.json move --args {"n":4} --key alice.key"#, "outpoint");
        let found =
            desk.json(&format!("check-coin Wager {second} --props props.json --out bob.json"));
        let start: Value = serde_json::from_str(&desk.read("state.json")).unwrap();
        let began = json!({"outpoint": first, "state": start, "value": 20_000, "calls": 1, "declared": false, "whole": true});
        assert_eq!((&found["began"], &found["state"]["board"][4]), (&began, &json!(1)));

        let third = desk.text(r#"call bob.json move --args {"n":0} --key bob.key"#, "txid");
        assert_eq!(
            desk.json(&format!("check-coin Wager {second} --props props.json"))["spentBy"],
            third
        );
        assert_eq!(desk.json("history bob.json").as_array().unwrap().len(), 2);
        desk.write("other.json", desk.read("props.json").replace(":10", ":11"));
        desk.fails(&format!("check-coin Wager {second} --props other.json"), 1, "other props");
        desk.fails(
            &format!("check-coin Wager {second} --props props.json --state state.json"),
            1,
            "another state",
        );
        desk.fails(&format!("check-coin Wager {third}:1 --props props.json"), 1, "another script");
    }
}

contract! {
    Guarded {
        props Owner { key: PubKey }
        method Take { sig: Sig, n: Int<0, 9> } => |owner, _, args, ctx| {
            outputs([key_output(ctx.value, owner.key)])
                .check("owner signed", check_sig(args.sig, owner.key))
                .check("small", (args.n - (args.n / 2 - 1)).lt(5))
        };
    }
}

#[test]
fn edited_source_lines_are_marked_and_change_no_explanation() {
    let desk = Desk::new(Target::Tapscript);
    desk.artifact(Guarded);
    let honest = desk.run("explain Guarded").out;
    assert!(honest.contains(r#"require args.n - (args.n / 2 - 1) < 5, "small";"#), "{honest}");
    desk.write("edited", desk.read("Guarded").replace(".lt(5)", ".lt(7)"));
    assert_eq!(desk.run("explain edited").out, honest);
    let listing = desk.run("inspect edited").out;
    let quoted: Vec<&str> =
        listing.lines().filter(|line| line.starts_with('#') && line.contains(".lt(7)")).collect();
    assert!(
        !quoted.is_empty() && quoted.iter().all(|line| line.contains("(unverified)")),
        "{listing}"
    );
}

/// Whoever edits an artifact can also write its checksum.
#[test]
fn a_contract_that_the_scripts_were_not_compiled_from_is_found_out() {
    use sha2::{Digest, Sha256};
    #[derive(serde::Deserialize)]
    struct Script<'a> {
        depth: u8,
        hex: String,
        #[serde(borrow)]
        holes: &'a serde_json::value::RawValue,
    }
    #[derive(serde::Deserialize)]
    struct Covered<'a> {
        checksum: String,
        #[serde(borrow)]
        scripts: Vec<Script<'a>>,
        unlocks: &'a serde_json::value::RawValue,
        ir: &'a serde_json::value::RawValue,
    }
    let desk = Desk::new(Target::OpCatLayer);
    desk.artifact(Guarded);
    let text = desk.read("Guarded").replace(r#""op":"lt""#, r#""op":"le""#);
    let Covered { checksum, scripts, unlocks, ir } = serde_json::from_str(&text).unwrap();
    let scripts: Vec<_> = scripts.iter().map(|it| (it.depth, &it.hex, it.holes)).collect();
    let covered = serde_json::to_string(&("opcat", scripts, unlocks, ir)).unwrap();
    let compact = covered.lines().map(str::trim_start).collect::<String>().replace("\": ", "\":");
    desk.write("forged", text.replace(&checksum, &hex::encode(Sha256::digest(compact))));

    let explained = desk.run("explain forged");
    assert!(explained.code == 1 && explained.out.contains("NOT VERIFIED"), "{}", explained.error);
    let props = json!({"key": key("bob").public()});
    let coin = desk.text(
        &format!("deploy Guarded --props {props} --value 5000 --key alice.key --out a.json"),
        "outpoint",
    );
    assert_eq!(desk.run(&format!("check-coin forged {coin} --props {props} --out b.json")).code, 1);
    assert!(!desk.path("b.json").exists());
    assert_eq!(
        desk.json(&format!("check-coin forged {coin} --props {props} --trust-artifact"))["reproducible"],
        false
    );
}

#[test]
fn an_artifact_records_its_compiler_and_opens_with_any_record_or_none() {
    let plain = build_artifact_at(Guarded, Target::OpCatLayer, Level::Plain).unwrap();
    let mut document: Value = serde_json::from_str(&plain.to_json()).unwrap();
    let loaded = Artifact::from_json(&document.to_string()).unwrap();
    let compiler = loaded.compiler().unwrap();
    assert_eq!(
        (compiler.version(), compiler.option("level")),
        (env!("CARGO_PKG_VERSION"), Some(Level::Plain))
    );
    assert!(loaded.is_reproducible());
    for record in
        [json!({"version": "9.0.0", "options": {"level": "heroic", "new": 1}}), Value::Null]
    {
        document["compiler"] = record;
        let loaded = Artifact::from_json(&document.to_string()).unwrap();
        assert!(loaded == plain && loaded.is_reproducible());
    }
}

#[test]
fn an_explanation_has_every_check_and_names_each_value_before_its_use() {
    let wager = built(wager::Wager, Target::OpCatLayer).explain();
    let cancel = r#"require check_sig(args.bob_sig, props.bob), "bob signed";"#;
    assert!(
        wager.contains(cancel) && wager.contains("wait until after height state.deadline;"),
        "{wager}"
    );
    let others = [
        built(token::Token, Target::OpCatLayer).explain(),
        built(stipend::Stipend, Target::OpCatLayer).explain(),
    ];
    for text in others.into_iter().chain([wager]) {
        // Each name in scope, with its indentation.
        let mut scope: Vec<(usize, &str)> = Vec::new();
        for line in text.lines().filter(|line| !line.is_empty()) {
            let depth = line.len() - line.trim_start().len();
            scope.retain(|(own, _)| *own <= depth);
            let is_name =
                |word: &&str| word.strip_prefix('v').is_some_and(|it| it.parse::<u32>().is_ok());
            let mut names = line.split(|it: char| !it.is_alphanumeric()).filter(is_name);
            let defined = if line.trim_start().starts_with("let ") { names.next() } else { None };
            assert!(
                names.all(|name| scope.iter().any(|known| known.1 == name)),
                "{line} in {text}"
            );
            scope.extend(defined.map(|name| (depth, name)));
        }
    }
}

#[test]
fn a_name_cannot_pass_for_code() {
    let args = Type::record("Go", [("n > 5 && args.n", Type::Bool)]);
    let definition = Definition::new("Sly").method("go\n", args, |_, _, args, _| {
        any_outputs::<Any>().check("a\"; b", args.field::<bool>("n > 5 && args.n"))
    });
    let text = build_artifact(definition, Target::OpCatLayer).unwrap().explain();
    assert!(
        text.contains(r#"require args."n > 5 && args.n", "a\"; b";"#) && text.contains(r#""go\n""#),
        "{text}"
    );
}
