//! What is saved can be loaded.

use covenantry::check::Coverage;
use covenantry::contracts::counter::Counter;
use covenantry::dsl::contract_output_as;
use covenantry::prelude::*;

use crate::party::built;

#[test]
fn the_deepest_artifact_that_builds_loads() {
    let nested = |levels: usize| {
        let ty = (0..levels).fold(Type::int(0, 9), |ty, _| Type::record("R", [("r", ty)]));
        let args = Type::record("A", [("x", Type::int(0, 99)), ("s", ty.clone())]);
        Definition::new("Deep").method("m", args, |_, _, a, ctx| {
            let pay =
                outputs([contract_output_as(ctx.value, [7_u8; 32], &ty, a.field::<Any>("s"))]);
            let inside = |then, k| branches([when(a.field::<Int>("x").gt(k), then)], any_outputs());
            (0..16).rev().fold(pay, inside)
        })
    };
    let levels = (1..).take_while(|levels| nested(*levels).validate().is_ok()).last().unwrap();
    let artifact = build_artifact(nested(levels), Target::OpCatLayer).unwrap();
    assert_eq!(Artifact::from_json(&artifact.to_json()).unwrap(), artifact);
}

#[test]
fn saving_an_artifact_never_writes_into_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let (path, old) = (folder.path().join("a.json"), folder.path().join("old.json"));
    let artifacts = [Target::OpCatLayer, Target::Tapscript].map(|target| built(Counter, target));
    artifacts[0].save(&path).unwrap();
    std::fs::hard_link(&path, &old).unwrap();
    artifacts[1].save(&path).unwrap();
    assert_eq!([old, path].map(|path| Artifact::load(path).unwrap()), artifacts);
}

#[test]
fn coverage_loads_as_windows_saves_it() {
    let coverage = Coverage::new().expecting(&built(Counter, Target::OpCatLayer));
    let (text, file) =
        (format!("\u{feff}{}\r\n", coverage.to_json()), tempfile::NamedTempFile::new());
    let (file, wide) = (file.unwrap(), text.encode_utf16().flat_map(u16::to_le_bytes));
    std::fs::write(&file, wide.collect::<Vec<u8>>()).unwrap();
    for loaded in [Coverage::from_json(&text), Coverage::load(&file)] {
        assert_eq!(loaded.unwrap().to_json(), coverage.to_json());
    }
}
