//! The computer's side: minimax over the whole game tree.

use std::collections::HashMap;

use crate::table::Side;

#[derive(Default)]
pub struct Computer {
    scores: HashMap<[i64; 9], i64>,
}

pub fn empty_cells(board: [i64; 9]) -> impl Iterator<Item = usize> {
    (0..9).filter(move |&cell| board[cell] == 0)
}

impl Computer {
    /// All of the moves that are as good as any, for a game that has not ended.
    pub fn best_moves(&mut self, board: [i64; 9], side: Side) -> Vec<usize> {
        let scored: Vec<(usize, i64)> =
            empty_cells(board).map(|cell| (cell, self.score(board, side, cell))).collect();
        let best: Option<i64> = scored.iter().map(|&(_, score)| score).max();
        scored.into_iter().filter(|&(_, score)| Some(score) == best).map(|(cell, _)| cell).collect()
    }

    /// What marking `cell` is worth to `side`. A sooner win is worth more.
    fn score(&mut self, mut board: [i64; 9], side: Side, cell: usize) -> i64 {
        board[cell] = side.mark();
        if let Some(&known) = self.scores.get(&board) {
            return known;
        }
        let score: i64 = if side.line(&board).is_some() {
            1 + empty_cells(board).count() as i64
        } else {
            let replies = empty_cells(board).map(|reply| self.score(board, side.other(), reply));
            -replies.max().unwrap_or(0)
        };
        self.scores.insert(board, score);
        score
    }
}
