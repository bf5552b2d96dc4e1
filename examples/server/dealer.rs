//! Starts matches. Each has a chain of its own, which goes when the match does.

use covenantry::contracts::tictactoe_compact::TicTacToe;
use covenantry::prelude::*;

use crate::noughts::Match;
use crate::saved::SavedMatch;
use crate::table::{Fallible, Table};

pub struct Dealer {
    pub artifact: Artifact<TicTacToe>,
    pub dice: fastrand::Rng,
}

/// A match with its chain and its keys.
pub struct Dealt {
    /// What the players' keys are made from.
    keys: String,
    pub table: Table,
    pub game: Match,
}

impl Dealer {
    pub fn deal(&mut self) -> Fallible<Dealt> {
        let keys: String = format!("{:016x}", self.dice.u64(..));
        self.replay(SavedMatch { keys, moves: Vec::new() }, false)
    }

    /// Every saved move is put to the script again. Only a match that `is_over` has a last move.
    pub fn replay(&self, SavedMatch { keys, moves }: SavedMatch, is_over: bool) -> Fallible<Dealt> {
        let table: Table = Table::new(MemoryProvider::new(self.artifact.target()), &keys);
        let mut game: Match = Match::start(&table, &self.artifact)?;
        for (number, cell) in (1..).zip(moves) {
            game.play(&table, game.turn(), cell).map_err(|why| format!("move {number}: {why}"))?;
            if game.payout.is_some() && !is_over {
                return Err(format!("move {number} ends the match").into());
            }
        }
        if game.payout.is_none() && is_over {
            return Err("its last match has no end".into());
        }
        Ok(Dealt { keys, table, game })
    }
}

impl Dealt {
    pub fn saved(&self) -> SavedMatch {
        let moves = self.game.steps.iter().filter_map(|step| step.played);
        SavedMatch { keys: self.keys.clone(), moves: moves.map(|(_, cell)| cell as i64).collect() }
    }
}
