//! `covenantry new`.

use super::*;

/// The new crate's library and tests, which run here with no second build.
#[path = "../../../template/src/lib.rs"]
mod template;

#[test]
fn a_new_crate_has_its_name_and_overwrites_nothing() {
    let desk = Desk::empty(Target::Tapscript);
    desk.json("new my-purse");
    let manifest = desk.read("my-purse/Cargo.toml");
    assert!(
        manifest.contains("name = \"my-purse\"") && manifest.contains("covenantry = { path = "),
        "{manifest}"
    );
    assert!(desk.read("my-purse/src/main.rs").contains("use my_purse::Allowance;"));
    desk.fails("new my-purse", 2, "my-purse: ");
    for name in ["9lives", "match", "a.b"] {
        desk.fails(&format!("new {name}"), 2, "a crate's name");
    }
    desk.fails("new other --library nowhere", 2, "nowhere: this is no checkout");
}

#[test]
#[ignore = "builds the library again"]
fn a_new_crate_passes_its_tests_and_writes_an_artifact_that_runs() {
    let desk = Desk::new(Target::OpCatLayer);
    desk.json("new my-purse");
    for action in ["test", "run"] {
        let ran = Ran::of(desk.process(env!("CARGO")).args([
            action,
            "--manifest-path",
            "my-purse/Cargo.toml",
        ]));
        assert_eq!(ran.code, 0, "{}{}", ran.out, ran.error);
    }
    let props = json!({"owner": key("alice").public()});
    desk.json(&format!(
        "deploy my-purse.opcat.json --props {props} --value 9000 --key alice.key --out purse.json"
    ));
    assert_eq!(
        desk.json(r#"call purse.json take --args {"sats":800} --key alice.key"#)["value"],
        8_200
    );
}
