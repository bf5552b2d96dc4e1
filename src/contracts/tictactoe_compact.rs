//! [TicTacToe](super::tictactoe) as a Rust author would write it. `Int<0, 8>` is the bounds check,
//! and a cell's bounds let it be stored in one byte.

pub use super::board::Players;
use super::board::{Cell, has_line, is_full, prize, split};
use crate::prelude::*;

contract! {
    /// Two players, one pot. A line takes it all, and a full board splits it.
    pub TicTacToe {
        props Players;
        /// The board, row by row, and whose turn it is.
        state Game { board: [Cell; 9], is_alice_turn: bool }
        /// Marks cell `n`, counted from the top left.
        method Move { player_sig: Sig, n: Int<0, 8> } => play;
    }
}

impl Game {
    /// An empty board, with Alice to move.
    pub const START: Game = Game { board: [0; 9], is_alice_turn: true };
}

fn play(props: Expr<Players>, state: Expr<Game>, args: Expr<Move>, ctx: Ctx) -> Outcome<Game> {
    let player = cond(state.is_alice_turn, props.alice, props.bob);
    let mark = cond(state.is_alice_turn, 1, 2);
    let board = state.board.set(args.n, mark);
    branches(
        [
            when(has_line(board, mark), prize(ctx.value, player)),
            when(is_full(board), split(ctx.value, props.alice, props.bob)),
        ],
        next(expr!(Game { board, is_alice_turn: !state.is_alice_turn })),
    )
    .check("cell is empty", state.board.at(args.n).eq(0))
    .check("player signed", check_sig(args.player_sig, player))
}
