//! Bots play Ultimate Tic-Tac-Toe. Each move is a signed spend of the `ultimate` covenant, which
//! is the only referee.

mod bot;
mod game;
mod program;
mod protocol;
mod stock;
#[path = "../common/table.rs"]
mod table;
#[cfg(test)]
mod tests;
mod tournament;

use std::io;
use std::process::ExitCode;

use clap::Parser;

use stock::{Stock, Strategy};
use table::{Fallible, Setup};

/// Let two bots play Ultimate Tic-Tac-Toe on a simulated chain.
#[derive(Parser)]
#[command(name = "arena")]
struct Options {
    /// random, first-available, defensive, or a command line that speaks the protocol
    #[arg(num_args = 2, value_name = "BOT", required_unless_present = "bot", action = clap::ArgAction::Set)]
    bots: Vec<String>,
    /// How many games to play. The bots take turns to start
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    games: u32,
    /// The milliseconds that a program has for a move
    #[arg(long, value_name = "MS", default_value_t = 1_000)]
    timeout: u32,
    /// The further milliseconds that it has for its first move after starting
    #[arg(long, value_name = "MS", default_value_t = 5_000)]
    startup: u32,
    /// Draw the boards at the end of each game, or with `--boards=moves` after each move
    #[arg(long, value_name = "WHEN", num_args = 0..=1, require_equals = true, default_missing_value = "games")]
    boards: Option<Boards>,
    /// Copy what the programs log to standard error
    #[arg(long)]
    log: bool,
    /// Run a stock bot over standard input and output, for another runner
    #[arg(long, value_name = "NAME", conflicts_with = "bots")]
    bot: Option<Strategy>,
    #[command(flatten)]
    setup: Setup,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Boards {
    Games,
    Moves,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let options: Options = Options::parse();
    let out: &mut io::Stdout = &mut io::stdout();
    table::exit(match options.bot {
        Some(strategy) => Stock::new(strategy, options.setup.seed()).serve(io::stdin().lock(), out),
        // Dropping the tournament ends its programs.
        None => tokio::select! {
            biased;
            result = interruption() => result,
            result = tournament::run(&options, out) => result,
        },
    })
}

/// Fails once the arena is told to stop.
async fn interruption() -> Fallible {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{Signal, SignalKind, signal};
        let mut interrupt: Signal = signal(SignalKind::interrupt())?;
        let mut terminate: Signal = signal(SignalKind::terminate())?;
        let mut hangup: Signal = signal(SignalKind::hangup())?;
        let mut quit: Signal = signal(SignalKind::quit())?;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
            _ = quit.recv() => {}
        }
    }
    #[cfg(not(unix))]
    tokio::signal::ctrl_c().await?;
    Err("interrupted".into())
}
