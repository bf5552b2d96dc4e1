//! Private layouts: arrays whose cells share bytes, and the guards that keep other contracts out.

use std::path::{Path, PathBuf};

use covenantry::prelude::*;
use covenantry::{Level, build_artifact_at};

use crate::coins::keys;

contract! {
    pub Hall {
        layout Private;
        state Seats { is_taken: [bool; 96], sold: Int<0, 96> }
        method Take { seat: Int<0, 95> } => take;
    }
}

fn take(_: Expr<()>, seats: Expr<Seats>, args: Expr<Take>, _: Ctx) -> Outcome<Seats> {
    next(expr!(Seats { is_taken: seats.is_taken.set(args.seat, true), sold: seats.sold + 1 }))
        .check("seat is free", !seats.is_taken.at(args.seat))
}

const EMPTY: Seats = Seats { is_taken: [false; 96], sold: 0 };
const PACKING_TARGETS: [Target; 2] = [Target::OpCatLayer, Target::BitcoinCash];

fn file(folder: &Path, target: Target, kind: &str) -> PathBuf {
    folder.join(format!("{target}.{kind}.json"))
}

/// A chain on which seat 9 has just been taken, and the size of that call.
fn opened(artifact: &Artifact<Hall>) -> (MemoryProvider, usize) {
    let (chain, [alice, ..]) = (MemoryProvider::new(artifact.target()), keys());
    chain.fund(alice.public(), 100_000).unwrap();
    let wallet = Wallet::new(&chain, &alice);
    let hall = wallet.deploy(artifact, (), EMPTY, 10_000).unwrap();
    chain.set_auto_mine(false);
    let size = wallet.call(&hall, Take { seat: 9 }).unwrap().transaction.vsize(artifact.target());
    (chain, size)
}

#[test]
fn the_thorough_level_packs_an_array_that_is_used_by_index() {
    for (target, saved) in PACKING_TARGETS.into_iter().zip([140, 55]) {
        let [plain, packed] = [Level::Optimised, Level::Thorough]
            .map(|level| build_artifact_at(Hall, target, level).unwrap());
        let layout = |artifact: &Artifact<Hall>| {
            Vec::from_iter(artifact.state_layout().iter().map(|it| (it.offset, it.cell_bits)))
        };
        assert_eq!(layout(&plain), [(0, None), (96, None)]);
        assert_eq!(layout(&packed), [(0, Some(1)), (12, None)]);
        let ((_, before), (chain, after)) = (opened(&plain), opened(&packed));
        assert!(after + saved <= before, "{target}: {before} bytes, and then {after}");
        if let Some(folder) = std::env::var_os("WRITE_FIXTURES") {
            packed.save(file(folder.as_ref(), target, "artifact")).unwrap();
            chain.save(file(folder.as_ref(), target, "ledger")).unwrap();
        }
    }
}

#[test]
fn a_stored_hall_with_packed_seats_is_found_and_called() {
    let (folder, [alice, ..]) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v2"), keys());
    for target in PACKING_TARGETS {
        let artifact = Artifact::load(file(&folder, target, "artifact")).unwrap();
        assert!(artifact.to_json().contains("\"version\": 2"));
        let chain = MemoryProvider::load(file(&folder, target, "ledger")).unwrap();
        let coin = OutPoint::new(chain.mempool()[0], 0);
        let hall = artifact.typed::<Hall>().unwrap().attach(&chain, (), coin).unwrap();
        let wallet = Wallet::new(&chain, &alice);
        let refusal = wallet.call(&hall, Take { seat: 9 }).unwrap_err();
        assert!(refusal.script_failure().is_some() && refusal.to_string().contains("seat is free"));
        let state = wallet.call(&hall, Take { seat: 95 }).unwrap().next.unwrap().state().clone();
        assert_eq!(
            state,
            Seats { is_taken: std::array::from_fn(|at| at == 9 || at == 95), sold: 2 }
        );
    }
}

#[test]
fn a_layout_that_is_not_private_or_would_not_gain_stays_as_it_is() {
    let definition = |length: usize| {
        let state = Type::record("Flags", [("flags", Type::array(Type::Bool, length))]);
        Definition::new("Flag").state(state).method("raise", <()>::ty(), |_, state, _, _| {
            next(state.with("flags", state.field::<Vec<bool>>("flags").set(0, true)))
        })
    };
    for (definition, target) in [
        (definition(96), Target::BitcoinCash),
        (definition(1).private_layout(), Target::BitcoinCash),
    ] {
        let artifact = build_artifact_at(definition, target, Level::Thorough).unwrap();
        assert_eq!(artifact.state_layout()[0].cell_bits, None);
    }
}

fn payer(state: Type) -> Definition {
    let props = Type::record("Payee", [("hall", Type::bytes(32))]);
    Definition::new("Payer").props(props).state(state).method(
        "pay",
        <()>::ty(),
        |props, _, _, ctx| {
            outputs([contract_output(ctx.value, props.field::<Bytes>("hall"), EMPTY)])
        },
    )
}

#[test]
fn no_other_contract_may_read_or_write_a_private_layout() {
    let mistake = |definition: Definition| definition.validate().unwrap_err().to_string();
    let identified = Hall::definition().identity(covenantry::ir::Origin::Genesis);
    assert!(mistake(identified).contains("neither have an identity nor float"));
    let renamed = Type::record("Flags", [("f", <[bool; 96]>::ty()), ("n", Type::int(0, 96))]);
    assert!(mistake(payer(renamed).private_layout()).contains("only `successor` can write"));
    let reader = Definition::new("Reader").method("read", <()>::ty(), |_, _, _, ctx| {
        ctx.seat(1, 1);
        any_outputs().check("is open", ctx.companion::<Hall>(0, [7_u8; 32]).state().sold.eq(0))
    });
    assert!(mistake(reader).contains("`Hall` has a private layout"));

    let (target, [alice, ..]) = (Target::OpCatLayer, keys());
    let (chain, hall) = (MemoryProvider::new(target), build_artifact(Hall, target).unwrap());
    chain.fund(alice.public(), 100_000).unwrap();
    let (wallet, locking) = (Wallet::new(&chain, &alice), hall.locking(&()).unwrap());
    let artifact = build_artifact(payer(<()>::ty()), target).unwrap();
    let coin = wallet.deploy(&artifact, named! { hall: locking.id() }, named! {}, 10_000).unwrap();
    let refusal =
        wallet.call(&coin.paying(locking), DynamicCall::new("pay", named! {})).unwrap_err();
    assert!(refusal.to_string().contains("whose layout is private"), "{refusal}");
}

contract! {
    /// The hall as another author might declare it.
    pub Lookalike { state Seats; method Take => take; }
}

#[test]
fn a_private_contract_under_another_name_is_no_companion_either() {
    let (target, [alice, ..]) = (Target::OpCatLayer, keys());
    let (chain, artifact) = (MemoryProvider::new(target), build_artifact(Hall, target).unwrap());
    chain.fund(alice.public(), 100_000).unwrap();
    let wallet = Wallet::new(&chain, &alice);
    let hall = wallet.deploy(&artifact, (), EMPTY, 10_000).unwrap();
    let reader = Definition::new("Reader").method("read", <()>::ty(), |_, _, _, ctx| {
        ctx.seat(1, 2);
        let seats = ctx.companion::<Lookalike>(0, hall.locking().id()).state();
        any_outputs().check("is open", seats.sold.eq(0))
    });
    let reader =
        wallet.deploy(&build_artifact(reader, target).unwrap(), named! {}, named! {}, 10_000);
    let joint = wallet.joint(&hall, Take { seat: 1 });
    let refusal =
        joint.with(&reader.unwrap(), DynamicCall::new("read", named! {})).send().unwrap_err();
    assert!(refusal.to_string().contains("`Hall` has a private layout"), "{refusal}");
}

#[test]
fn an_artifact_that_packs_what_it_cannot_is_refused() {
    let text = build_artifact(Hall, Target::Tapscript).unwrap().to_json();
    for (packed, why) in
        [("[1]", "no array of small cells"), ("[0,0]", "no array"), ("[0]", "share bytes")]
    {
        let bent = text.replace("\"privateLayout\": []", &format!("\"privateLayout\": {packed}"));
        let error = Artifact::from_json(&bent).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
    let huge = serde_json::json!({"array": ["bool", 1_u64 << 61]});
    for (part, new, why) in [("/version", 1.into(), "`version`"), ("/ir/state", huge, "a record")] {
        let mut bent: serde_json::Value = serde_json::from_str(&text).unwrap();
        *bent.pointer_mut(part).unwrap() = new;
        let error = Artifact::from_json(&bent.to_string()).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}
