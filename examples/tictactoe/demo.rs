//! Compiles TicTacToe, then plays a win, a draw and some cheats with real signed transactions.

#[path = "../common/mod.rs"]
mod common;
mod game;

use std::process::ExitCode;

use common::Stage;
use covenantry::contracts::tictactoe as contract;
use covenantry::{Target, build_artifact_at};

fn main() -> ExitCode {
    common::run("cargo run --example tictactoe -- [OPTIONS]", 0, |options| {
        let target: Target = options.target.unwrap_or(Target::OpCatLayer);
        let stage: Stage = Stage::new(target, options.mode);
        let level = options.level.unwrap_or_default();
        stage.present(build_artifact_at(contract::TicTacToe, target, level)?, |stage, artifact| {
            for script in artifact.scripts() {
                stage.say(format_args!("\nscript for {}:\n{}", script.name(), script.assembly()));
            }
            game::play(stage, artifact)
        })
    })
}
