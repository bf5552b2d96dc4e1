//! Plays one of three ownership designs to a win and to a draw, with its events and its cost a move.

mod admin;
#[path = "../common/mod.rs"]
mod common;
mod multisig;
mod shared;
mod table;

use std::process::ExitCode;

use common::{Fallible, Options, Stage};
use covenantry::contracts::ownership::{
    admin::AdminGame, multisig::MultisigGame, shared::SharedGame,
};
use covenantry::prelude::*;
use covenantry::{Level, build_artifact_at};

const DESIGNS: [&str; 3] = ["shared", "admin", "multisig"];

fn main() -> ExitCode {
    common::run("ownership [shared|admin|multisig] [OPTIONS]", 1, |options: Options| {
        let target: Target = options.target.unwrap_or(Target::OpCatLayer);
        let named: Vec<&str> = options.names.iter().map(String::as_str).collect();
        let designs: &[&str] = if named.is_empty() { &DESIGNS } else { &named };
        let level = options.level.unwrap_or_default();
        designs.iter().try_for_each(|it| play(it, &Stage::new(target, options.mode), level))
    })
}

fn play(design: &str, stage: &Stage, level: Level) -> Fallible {
    let target: Target = stage.chain.target();
    match design {
        "shared" => stage.present(build_artifact_at(SharedGame, target, level)?, shared::play),
        "admin" => stage.present(build_artifact_at(AdminGame, target, level)?, admin::play),
        "multisig" => {
            stage.present(build_artifact_at(MultisigGame, target, level)?, multisig::play)
        }
        other => {
            Err(format!("there is no design `{other}`: choose from {}", DESIGNS.join(", ")).into())
        }
    }
}

#[test]
fn every_design_plays_with_no_harmful_survivor() {
    use covenantry::check::{Adversary, Coverage};
    let coverage = Coverage::new();
    for (design, target) in
        DESIGNS.iter().flat_map(|it| [(it, Target::OpCatLayer), (it, Target::BitcoinCash)])
    {
        let stage = Stage::new(target, common::Mode::Story);
        let adversary = Adversary::new().bytes_per_item(1);
        let (played, attack) = adversary
            .shadow(|| coverage.record(|| play(design, &stage, Level::Optimised)))
            .unwrap();
        played.unwrap();
        attack.assert_harmless();
    }
    // A Mark is only ever spent as the second call of a joint transaction.
    let is_untaken =
        |gap: &String| gap.contains("Mark.land") && gap.contains("ending 0 never taken");
    assert!(coverage.to_string().contains("land: ending 0"), "{coverage}");
    assert!(!coverage.missing().iter().any(is_untaken), "{coverage}");
}
