//! The conversation with the players.

use std::io::{self, BufRead, Read, Write};
use std::path::Path;

use covenantry::contracts::tictactoe_compact::{Game, TicTacToe};
use covenantry::prelude::*;

use crate::claim::Claim;
use crate::computer::{Computer, empty_cells};
use crate::noughts::{Match, Step};
use crate::table::{Fallible, Payout, STAKE, Side, Table};
use crate::{Opponent, Options};

#[rustfmt::skip]
const CELLS: [&str; 9] = [
    "top left", "top", "top right",
    "left", "centre", "right",
    "bottom left", "bottom", "bottom right",
];
/// The rest of a longer line is skipped.
const LONGEST_LINE: u64 = 256;

pub fn run(options: &Options, input: &mut impl BufRead, out: &mut impl Write) -> Fallible {
    let file: Option<&Path> = options.save.as_deref();
    let in_file = |error: Box<dyn std::error::Error>| match file {
        Some(file) => format!("{}: {error}", file.display()).into(),
        None => error,
    };
    let _claim = file.map(Claim::on).transpose().map_err(|error| in_file(error.into()))?;
    let (table, mut game, is_new): (Table, Match, bool) = open(options).map_err(in_file)?;
    let save = || file.map_or(Ok(()), |file| table.chain.save(file).map_err(|e| in_file(e.into())));
    save()?;

    let seed: u64 = options.setup.seed();
    let (opening, target): (&str, Target) =
        (if is_new { "A new game" } else { "Resuming the game" }, table.chain.target());
    writeln!(out, "{opening} on a simulated {target} chain, with seed {seed}.")?;
    game.steps.iter().try_for_each(|step| writeln!(out, "{}", described(step)))?;
    writeln!(out, "\n{}", drawn(game.latest().board))?;

    let mut computer: Computer = Computer::default();
    let mut dice: fastrand::Rng = fastrand::Rng::with_seed(seed);
    loop {
        if let Some(payout) = game.payout {
            return Ok(writeln!(out, "{}", announced(payout))?);
        }
        let (side, board): (Side, [i64; 9]) = (game.turn(), game.latest().board);
        if matches!((options.computer, side), (Opponent::X, Side::X) | (Opponent::O, Side::O)) {
            let cell: usize = dice.choice(computer.best_moves(board, side)).ok_or("no move")?;
            game.play(&table, side, cell as i64)?;
        } else if !human_move(&table, &mut game, input, out)? {
            match file {
                Some(file) => writeln!(out, "\nThe game is saved in {}.", file.display())?,
                None => writeln!(out, "\nBye.")?,
            }
            return Ok(());
        }
        save()?;
        writeln!(out, "{}\n\n{}", described(game.latest()), drawn(game.latest().board))?;
    }
}

/// The saved ledger's game if that is still running, and otherwise a new one.
fn open(options: &Options) -> Fallible<(Table, Match, bool)> {
    let saved: Option<MemoryProvider> = match &options.save {
        Some(file) if file.try_exists()? => Some(MemoryProvider::load(file)?),
        _ => None,
    };
    let target: Target = options.setup.target(saved.as_ref().map(Provider::target))?;
    let artifact: Artifact<TicTacToe> = build_artifact(TicTacToe, target)?;
    let was_saved: bool = saved.is_some();
    let table: Table = Table::new(saved.unwrap_or_else(|| MemoryProvider::new(target)), "play");
    if was_saved {
        let attach = |txid| artifact.attach(&table.chain, table.players(), OutPoint::new(txid, 0));
        let mut coins = table.chain.history().into_iter().rev().flat_map(attach);
        let first: Instance<TicTacToe> =
            coins.find(|coin| *coin.state() == Game::START).ok_or("the ledger has no game")?;
        let game: Match = Match::follow(&table, first)?;
        if game.payout.is_none() {
            return Ok((table, game, false));
        }
    }
    let game: Match = Match::start(&table, &artifact)?;
    Ok((table, game, true))
}

/// Asks until the script accepts a move. It gives `false` if the player leaves instead.
fn human_move(
    table: &Table,
    game: &mut Match,
    input: &mut impl BufRead,
    out: &mut impl Write,
) -> Fallible<bool> {
    let side: Side = game.turn();
    let open: Vec<usize> = empty_cells(game.latest().board).collect();
    open.iter().try_for_each(|&cell| writeln!(out, "  {}) {}", cell + 1, CELLS[cell]))?;
    loop {
        write!(out, "{side} to move: ")?;
        out.flush()?;
        let Some(line) = read_line(input)? else { return Ok(false) };
        if ["q", "quit"].contains(&line.to_lowercase().as_str()) {
            return Ok(false);
        }
        if let Ok(number) = line.parse::<i16>() {
            match game.play(table, side, i64::from(number) - 1) {
                Ok(()) => return Ok(true),
                Err(CallError::Refused(why)) => {
                    writeln!(out, "The script refused that: {}.", why.message())?
                }
                Err(error) => return Err(error.into()),
            }
        }
        let numbers: Vec<String> = open.iter().map(|cell| (cell + 1).to_string()).collect();
        writeln!(out, "Type one of {}, or q to quit.", numbers.join(" "))?;
    }
}

fn read_line(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut line: Vec<u8> = Vec::new();
    let length: usize = input.take(LONGEST_LINE).read_until(b'\n', &mut line)?;
    if length as u64 == LONGEST_LINE && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        line.clear();
    }
    Ok((length > 0).then(|| String::from_utf8_lossy(&line).trim().to_owned()))
}

fn drawn(board: [i64; 9]) -> String {
    let marks: [&str; 9] = board.map(|cell| [" ", "X", "O"][cell as usize]);
    marks.chunks(3).map(|row| row.join("|") + "\n").collect::<Vec<String>>().join("-+-+-\n")
}

fn described(Step { txid, vsize, fee, played, .. }: &Step) -> String {
    let what: String = match played {
        Some((side, cell)) => format!("{side} plays {}, {}", cell + 1, CELLS[*cell]),
        None => format!("X and O stake {STAKE} sats each"),
    };
    format!("{what}\n  transaction {txid}\n  {vsize} vbytes, fee {fee} sats")
}

fn announced(payout @ Payout([x, o]): Payout) -> String {
    match payout.winner() {
        Some(side) => format!("{side} wins. The covenant pays {side} {} sats.", payout.0[side]),
        None => format!("A draw. The covenant pays X {x} sats and O {o} sats."),
    }
}
