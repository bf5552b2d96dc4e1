//! The listing of each of the compiler's passes.

use covenantry::contracts::{counter::Counter, vault::Vault};
use covenantry::prelude::*;
use covenantry::{Level, Stage, build_stages};

fn passes(stages: &[Stage]) -> Vec<&str> {
    stages.iter().map(Stage::pass).collect()
}

#[test]
fn each_pass_has_a_listing_and_the_last_is_the_script() {
    let artifact = build_artifact(Counter, Target::OpCatLayer).unwrap();
    let stages = artifact.stages();
    assert_eq!(stages, build_stages(Counter, Target::OpCatLayer, Level::Optimised).unwrap());
    let all = [
        "regions",
        "joining forks",
        "totalising",
        "simplifying",
        "lowering",
        "finishing",
        "scheduling",
        "peephole",
    ];
    assert_eq!(passes(&stages), all);

    let text: Vec<String> = stages.iter().map(Stage::to_string).collect();
    assert!(text[0].contains("= narrow %") && !text[2].contains("= narrow %"), "{}", text[0]);
    assert!(text[2].contains("  assert %") && text[2].contains("to the successor"), "{}", text[2]);
    assert!(text[4].contains("= source Preimage : 320 bytes"), "{}", text[4]);
    let lines = text[7].lines().filter_map(|line| Some(line.split_once("  // ")?.0));
    assert_eq!(lines.collect::<Vec<_>>().join(" "), artifact.scripts().next().unwrap().assembly());
}

#[test]
fn the_listings_go_as_far_as_the_passes_get() {
    let stages = build_stages(Vault, Target::OpCatLayer, Level::Plain).unwrap();
    assert_eq!(passes(&stages)[..2], ["regions", "totalising"]);
    assert!(stages.last().unwrap().to_string().contains("relative time lock"));
    let leaves = build_stages(Vault, Target::Tapscript, Level::Plain).unwrap();
    assert_eq!(passes(&leaves).iter().filter(|pass| **pass == "scheduling").count(), 3);
}
