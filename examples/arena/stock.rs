//! The stock bots. Like any other bot they keep their own boards, and see only the protocol.

use std::io::{BufRead, Write};

use covenantry::contracts::ultimate::{ANY_BOARD, DRAWN, Game, OPEN};

use crate::protocol::{ANSWER, Square};
use crate::table::{Fallible, Side};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Strategy {
    /// Any legal move
    Random,
    /// The first legal move, counting boards and then cells from the top left
    FirstAvailable,
    /// Wins a small board, else blocks one, else plays the first legal move
    Defensive,
}

pub struct Stock {
    strategy: Strategy,
    dice: fastrand::Rng,
    game: Game,
}

impl Stock {
    pub fn new(strategy: Strategy, seed: u64) -> Stock {
        Stock { strategy, dice: fastrand::Rng::with_seed(seed), game: Game::START }
    }

    /// Answers a runner until its input ends.
    pub fn serve(mut self, input: impl BufRead, out: &mut impl Write) -> Fallible {
        for (number, line) in (1..).zip(input.lines()) {
            let heard = line.map_err(|error| error.to_string()).and_then(|line| self.hear(&line));
            if let Some(square) = heard.map_err(|why| format!("line {number}: {why}"))? {
                writeln!(out, "{ANSWER}{square}")?;
                out.flush()?;
            }
        }
        Ok(())
    }

    /// Takes one line from the runner, and gives a move if it asks for one and there is one.
    pub fn hear(&mut self, line: &str) -> Result<Option<Square>, String> {
        match line.trim().split_once(' ').unwrap_or((line.trim(), "")) {
            ("move", _) => {}
            ("opponent", square) => {
                let square: Square = square.parse()?;
                let is_it = |&(board, cell): &(usize, usize)| Square::new(board, cell) == square;
                let known: Option<(usize, usize)> = self.moves().into_iter().find(is_it);
                self.record(known.ok_or_else(|| format!("the opponent cannot play {square}"))?);
            }
            ("init", _) => {
                self.game = Game::START;
                return Ok(None);
            }
            _ => return Ok(None),
        }
        let choice: Option<(usize, usize)> = self.choose();
        Ok(choice.map(|(board, cell)| {
            self.record((board, cell));
            Square::new(board, cell)
        }))
    }

    fn choose(&mut self) -> Option<(usize, usize)> {
        let (moves, me): (Vec<(usize, usize)>, Side) =
            (self.moves(), Side::to_move(self.game.is_alice_turn));
        let closing = |side: Side| {
            moves.iter().find(|&&(board, cell)| {
                let mut cells: [i64; 9] = self.game.boards[board];
                cells[cell] = side.mark();
                side.line(&cells).is_some()
            })
        };
        match self.strategy {
            Strategy::Random => self.dice.choice(&moves),
            Strategy::FirstAvailable => moves.first(),
            Strategy::Defensive => closing(me).or(closing(me.other())).or(moves.first()),
        }
        .copied()
    }

    fn moves(&self) -> Vec<(usize, usize)> {
        let Game { boards, results, forced, .. } = &self.game;
        let is_running: bool = Side::BOTH.iter().all(|side| side.line(results).is_none());
        let is_allowed = |board: usize| {
            is_running && results[board] == OPEN && [ANY_BOARD, board as i64].contains(forced)
        };
        let squares = (0..81).map(|square: usize| (square / 9, square % 9));
        squares.filter(|&(board, cell)| is_allowed(board) && boards[board][cell] == 0).collect()
    }

    fn record(&mut self, (board, cell): (usize, usize)) {
        let Game { boards, results, forced, is_alice_turn } = &mut self.game;
        let side: Side = Side::to_move(*is_alice_turn);
        boards[board][cell] = side.mark();
        if side.line(&boards[board]).is_some() {
            results[board] = side.mark();
        } else if !boards[board].contains(&0) {
            results[board] = DRAWN;
        }
        *forced = if results[cell] == OPEN { cell as i64 } else { ANY_BOARD };
        *is_alice_turn = !*is_alice_turn;
    }
}
