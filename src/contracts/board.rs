//! What the noughts-and-crosses games share: the lines of a board, and how a pot is paid out.

use crate::dsl::Array;
use crate::prelude::*;

/// Three rows, three columns and two diagonals, by cell from the top left.
#[rustfmt::skip]
pub const LINES: [[usize; 3]; 8] =
    [[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8], [0, 4, 8], [2, 4, 6]];

/// 0 for an empty cell, 1 for Alice's mark, and 2 for Bob's.
pub type Cell = Int<0, 2>;

record! {
    /// The two sides. Alice marks 1, and Bob marks 2.
    pub Players { alice: PubKey, bob: PubKey }
}

/// Whether `mark` fills any line of nine cells.
pub fn has_line<A: Array<Element = Int>>(cells: Expr<A>, mark: Expr<Int>) -> Expr<bool> {
    some(LINES, |line| every(line, |cell| cells.at(cell).eq(mark)))
}

/// Whether no cell is 0.
pub fn is_full<A: Array<Element = Int>>(cells: Expr<A>) -> Expr<bool> {
    cells.every(|cell, _| cell.ne(0))
}

/// The whole pot to the winner.
pub fn prize<S>(pot: Expr<Int>, winner: Expr<PubKey>) -> Outcome<S> {
    outputs([key_output(pot, winner)])
}

/// Half of the pot each, and an odd satoshi to Alice.
pub fn split<S>(pot: Expr<Int>, alice: Expr<PubKey>, bob: Expr<PubKey>) -> Outcome<S> {
    outputs([key_output(pot - pot / 2, alice), key_output(pot / 2, bob)])
}
