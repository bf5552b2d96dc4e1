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

const DESIGNS: [&str; 3] = ["shared", "admin", "multisig"];

fn main() -> ExitCode {
    common::run("ownership [shared|admin|multisig] [OPTIONS]", 1, |options: Options| {
        let target: Target = options.target.unwrap_or(Target::OpCatLayer);
        let named: Vec<&str> = options.names.iter().map(String::as_str).collect();
        let designs: &[&str] = if named.is_empty() { &DESIGNS } else { &named };
        designs.iter().try_for_each(|design| play(design, &Stage::new(target, options.mode)))
    })
}

fn play(design: &str, stage: &Stage) -> Fallible {
    let target: Target = stage.chain.target();
    match design {
        "shared" => stage.present(build_artifact(SharedGame, target)?, shared::play),
        "admin" => stage.present(build_artifact(AdminGame, target)?, admin::play),
        "multisig" => stage.present(build_artifact(MultisigGame, target)?, multisig::play),
        other => {
            Err(format!("there is no design `{other}`: choose from {}", DESIGNS.join(", ")).into())
        }
    }
}

#[test]
fn every_design_plays() {
    DESIGNS.iter().for_each(|design| {
        play(design, &Stage::new(Target::OpCatLayer, common::Mode::Story)).unwrap()
    });
}
