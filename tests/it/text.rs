//! Names stay text in every report, and what is printed can be read back.

use covenantry::check::{Adversary, Coverage, Explorer, audit};
use covenantry::prelude::*;
use covenantry::{Abi, Twin};

use crate::party::world;

fn hostile(name: &str) -> String {
    format!("{name}\x1b[2J\u{9b}\u{202e}\nFORGED,&lt;")
}

#[track_caller]
fn assert_text(report: impl ToString) {
    let report = report.to_string();
    assert!(report.contains("FORGED"), "it shows no name: {report}");
    assert!(!report.contains(['\x1b', '\u{9b}', '\u{202e}']), "{report:?}");
    assert_eq!(report.matches("FORGED").count(), report.matches("\\nFORGED").count(), "{report}");
}

#[test]
fn no_name_breaks_out_of_a_report() {
    let (method, field) = (hostile("method"), hostile("field"));
    let mood = Type::enumeration(&hostile("Mood"), [hostile("calm"), hostile("wild")]);
    let state = Type::record(&hostile("State"), [(hostile("mood"), mood)]);
    let args = Type::record(&hostile("Args"), [(&field, Type::int(0, 2))]);
    let contract =
        Definition::new(hostile("C")).state(state).method(&method, args, |_, s, a, _| {
            let x = a.field::<Int>(&field);
            let checked = next(s).check(hostile("check"), x.gt(0)).check(hostile("idle"), x.lt(9));
            checked.allow(Code::NoExit, hostile("reason"))
        });
    for &target in Target::all() {
        let artifact = build_artifact(contract.clone(), target).unwrap();
        let ((chain, alice, _), coverage) = (world(target), Coverage::new());
        let state = Dynamic::record([(hostile("mood"), hostile("calm").into())]);
        let coin = alice.deploy(&artifact, ().into(), state, 1_000).unwrap();
        let call = |x: Dynamic| DynamicCall::new(&method, Dynamic::record([(&field, x)]));
        let refusal = coverage.record(|| alice.call(&coin, call(0.into()))).unwrap_err();
        assert_text(refusal.explanation().unwrap().message());
        assert_text(refusal);
        assert_text(alice.call(&coin, call(7.into())).unwrap_err());
        assert_text(alice.call(&coin, call(hostile("text").into())).unwrap_err());
        assert_text(alice.call(&coin, DynamicCall::new(hostile("none"), ())).unwrap_err());
        assert_text(format!("{artifact:?}"));
        assert_text(&artifact);
        assert_text(format!("{coin:?}"));
        assert_text(audit(&artifact));
        assert_text(&coverage);
        assert_text(coverage.missing().join("\n"));
        assert_text(coverage.to_lcov());
        let found =
            Explorer::new(&chain, &coin).invariant(hostile("rule"), |_| false).run().unwrap();
        assert_text(&found);
        assert_text(found.to_dot());
        assert!(found.to_dot().contains("&amp;lt;") && !found.to_dot().contains("&lt;"));
        let draft = alice.draft(&coin, call(1.into())).unwrap();
        assert_text(Adversary::new().bytes_per_item(1).attack(&draft).unwrap());
    }
}

enumeration! {
    Style { Plain, r#Loop }
}

record! {
    Inner { style: Style, flags: [bool; 2] }
    Everything {
        wide: BigInt<100>, small: Int<-5, 5>, none: Bytes<0, 4>, key: PubKey, to: Address,
        sigs: [Sig; 3], oracle: DataSig, inner: [Inner; 2], r#type: [u8; 2]
    }
}

#[test]
fn whatever_is_printed_is_accepted() {
    let key = Key::from_seed("alice");
    let inner = [Style::Plain, Style::r#Loop].map(|style| Inner { style, flags: [true, false] });
    let twin = Everything {
        wide: -(covenantry::IBig::ONE << 90),
        small: -5,
        none: Vec::new(),
        key: key.public(),
        to: Address::p2wpkh(key.public()),
        sigs: [key.sig(), Sig::absent(), Sig::raw([1, 2])],
        oracle: DataSig::by(&key, b"hi"),
        inner,
        r#type: [0xab, 0],
    };
    let ty = Everything::ty();
    let value = twin.encode(&ty).unwrap();
    let dynamic = Dynamic::of(&ty, &value);
    assert_eq!(Dynamic::from(dynamic.to_string()).encode(&ty), Ok(value.clone()));
    let json = serde_json::to_string(&DynamicCall::new("m", dynamic.clone())).unwrap();
    assert_eq!(serde_json::from_str::<DynamicCall>(&json).unwrap().encode(&ty), Ok(value));
    let address = |given: Dynamic| given.encode(&Address::ty()).unwrap();
    assert_eq!(address(twin.to.to_string().into()), address(twin.to.into()));
    assert!(dynamic.to_string().ends_with("style: Loop, flags: [true, false] }], type: 0xab00 }"));
    let error = Dynamic::from("{ style: Bold, flags: [true, true] }").encode(&Inner::ty());
    assert_eq!(error.unwrap_err().path, "Inner.style");
}

contract! {
    Kinds {
        state Kept { r#type: Int<0, 9> }
        method Set { r#type: Int<0, 9> } => |_, _, a, _| next(expr!(Kept { r#type: a.r#type }));
    }
}

#[test]
fn a_raw_identifier_is_named_without_its_prefix_and_old_artifacts_load() {
    let field = [("r#type", Type::int(0, 9))];
    let (kept, set) = (Type::record("Kept", field.clone()), Type::record("Set", field));
    let old = Definition::new("Kinds")
        .state(kept)
        .method("set", set, |_, s, a, _| next(s.with("r#type", a.field::<Int>("r#type"))));
    let json = build_artifact(old, Target::OpCatLayer).unwrap().to_json();
    assert!(json.contains("\"r#type\""));
    let new = build_artifact(Kinds, Target::OpCatLayer).unwrap();
    for artifact in [Artifact::from_json(&json).unwrap().typed().unwrap(), new] {
        assert_eq!(artifact.state_layout()[0].name, "type");
        let (_, alice, _) = world(Target::OpCatLayer);
        let state: <Kinds as Abi>::State = Kept { r#type: 0 };
        let mut coin = alice.deploy(&artifact, (), state, 1_000).unwrap().dynamic();
        let spelled = |name: &str| Dynamic::record([(name, 7.into())]);
        for args in [named! { r#type: 7 }, spelled("type"), spelled("r#type")] {
            coin = alice.call(&coin, DynamicCall::new("set", args)).unwrap().next.unwrap();
            assert_eq!(coin.state().get("r#type").and_then(Dynamic::as_i64), Some(7));
        }
    }
}

#[test]
fn a_body_shaped_at_run_time_finds_a_declared_field_by_its_raw_identifier() {
    for name in ["r#type", "type"] {
        let kinds = Definition::new("Kinds")
            .state(Kept::ty())
            .method("set", Set::ty(), move |_, s, a, _| next(s.with(name, a.field::<Int>(name))))
            .method("make", Set::ty(), move |_, _, a, _| {
                next(record_of(&Kept::ty(), [(name, (a.field::<Int>(name) + 1).any())]))
            });
        let artifact = build_artifact(kinds, Target::OpCatLayer).unwrap();
        let (_, alice, _) = world(Target::OpCatLayer);
        let mut coin = alice.deploy(&artifact, named! {}, named! { r#type: 0 }, 1_000).unwrap();
        for (method, stored) in [("set", 7), ("make", 8)] {
            let call = DynamicCall::new(method, named! { r#type: 7 });
            coin = alice.call(&coin, call).unwrap().next.unwrap();
            assert_eq!(coin.state().get("type").and_then(Dynamic::as_i64), Some(stored));
        }
    }
}
