//! One game. Whatever a bot answers is signed and put to the script.

use std::io::Write;

use covenantry::Receipt;
use covenantry::contracts::ultimate::{Game, Move, Ultimate};
use covenantry::prelude::*;

use crate::bot::Bot;
use crate::program::Fault;
use crate::protocol::Square;
use crate::table::{Fallible, Payout, Side, Table};

pub enum Ending {
    /// The covenant paid out, after this side's move.
    Paid(Payout, Side, Square),
    /// This side gave no move that the script accepts. The pot stays where it is.
    Forfeit(Side, String),
}

pub struct Played {
    pub ending: Ending,
    pub moves: u32,
    pub fees: [u64; 2],
    pub boards: [[i64; 9]; 9],
}

impl Ending {
    pub fn winner(&self) -> Option<Side> {
        match self {
            Ending::Paid(payout, ..) => payout.winner(),
            Ending::Forfeit(side, _) => Some(side.other()),
        }
    }

    /// The protocol's `game` or `match` line for `side`, with the opponent's move if that ended it.
    pub fn news(&self, of: &str, side: Side, winner: Option<Side>) -> String {
        let outcome: &str = winner.map_or("tie", |it| if it == side { "win" } else { "lose" });
        match self {
            Ending::Paid(_, last, square) if *last != side => format!("{of} {outcome} {square}"),
            _ => format!("{of} {outcome}"),
        }
    }
}

/// Plays a game on a new chain. `watcher` is shown each move.
pub async fn play(
    artifact: &Artifact<Ultimate>,
    mut bots: [&mut Bot<'_>; 2],
    mut watcher: Option<&mut impl Write>,
) -> Fallible<Played> {
    let table: Table = Table::new(MemoryProvider::new(artifact.target()), "arena");
    let mut coin: Instance<Ultimate> = table.deploy(artifact, Game::START)?;
    let (mut moves, mut fees, mut boards) = (0, [0; 2], coin.state().boards);
    let mut question: String = "move".into();
    for bot in &mut bots {
        bot.begin_game().await?;
    }
    let ending: Ending = loop {
        // Stock bots never wait, and a signal must be heard all the same.
        tokio::task::yield_now().await;
        let side: Side = Side::to_move(coin.state().is_alice_turn);
        let bot: &mut Bot<'_> = bots[side];
        let square: Square = match bot.ask(&question).await {
            Ok(square) => square,
            Err(fault @ Fault::NotRun(_)) => return Err(format!("`{}`: {fault}", bot.name).into()),
            Err(fault) => {
                if matches!(fault, Fault::Slow(_)) {
                    bot.tell("timeout").await;
                }
                break Ending::Forfeit(side, fault.to_string());
            }
        };
        let [board, cell] = square.numbers();
        let receipt: Receipt<Ultimate> =
            match table.call(side, &coin, |player_sig| Move { player_sig, board, cell }) {
                Ok(receipt) => receipt,
                Err(CallError::Refused(why)) if why.check().is_some() => {
                    let why: String = format!("the script refused {square}: {}", why.message());
                    break Ending::Forfeit(side, why);
                }
                Err(error) => return Err(error.into()),
            };
        let fee: u64 = receipt.fee.expect("it is our own call");
        (moves, fees[side]) = (moves + 1, fees[side] + fee);
        match &receipt.next {
            Some(next) => (boards, coin) = (next.state().boards, next.clone()),
            // The last move leaves no coin to read the boards from.
            None => boards[board as usize][cell as usize] = side.mark(),
        }
        if let Some(out) = &mut watcher {
            let (letter, txid) = (bot.letter, receipt.txid);
            writeln!(out, "{letter} ({side}) plays {square}: {txid}, fee {fee} sats")?;
            writeln!(out, "{}", drawn(&boards))?;
        }
        if let Some(payout) = table.payout(&receipt) {
            break Ending::Paid(payout, side, square);
        }
        question = format!("opponent {square}");
    };
    for side in Side::BOTH {
        bots[side].tell(&ending.news("game", side, ending.winner())).await;
    }
    Ok(Played { ending, moves, fees, boards })
}

pub fn drawn(boards: &[[i64; 9]; 9]) -> String {
    let band = |band: &[[i64; 9]]| {
        let row = |row: usize| {
            let part = |board: &[i64; 9]| {
                [0, 1, 2].map(|column| [".", "X", "O"][board[3 * row + column] as usize]).join(" ")
            };
            format!("  {}\n", band.iter().map(part).collect::<Vec<String>>().join(" | "))
        };
        (0..3).map(row).collect::<String>()
    };
    boards.chunks(3).map(band).collect::<Vec<String>>().join("  ------+-------+------\n")
}
