//! TicTacToe in a terminal. Each move is a signed transaction, and the covenant is the referee.

#[path = "../common/claim.rs"]
mod claim;
mod computer;
#[path = "../common/noughts.rs"]
mod noughts;
mod session;
#[path = "../common/table.rs"]
mod table;
#[cfg(test)]
mod tests;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use table::Setup;

/// Play TicTacToe for a pot on a simulated chain.
#[derive(Parser)]
#[command(name = "play")]
struct Options {
    /// The side that the computer plays. X moves first
    #[arg(long, value_enum, ignore_case = true, default_value = "o", value_name = "SIDE")]
    computer: Opponent,
    /// Keep the ledger in this file after each move, and resume from it
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    #[command(flatten)]
    setup: Setup,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Opponent {
    X,
    O,
    None,
}

fn main() -> ExitCode {
    table::exit(session::run(&Options::parse(), &mut io::stdin().lock(), &mut io::stdout()))
}
