//! Ultimate Tic-Tac-Toe: nine small boards in a large one, with TicTacToe's payouts.
//!
//! The cell played names the small board where the opponent must play; if that one is won or full,
//! any open board will do. Three won boards in a line win, and a drawn board counts for nobody.

pub use super::board::Players;
use super::board::{Cell, has_line, is_full, prize, split};
use crate::prelude::*;

/// In [`Game::results`], a board that is still being played. A won one has its winner's mark.
pub const OPEN: i64 = 0;
/// In [`Game::results`], a board that is full and has no line.
pub const DRAWN: i64 = 3;
/// As [`Game::forced`], leaves the choice of board to the player.
pub const ANY_BOARD: i64 = 9;

contract! {
    /// Two players, one pot. Like TicTacToe, it has no timeout.
    pub Ultimate {
        props Players;
        /// Boards, and the cells in each, count row by row from the top left.
        state Game {
            boards: [[Cell; 9]; 9],
            results: [Int<OPEN, DRAWN>; 9],
            forced: Int<0, ANY_BOARD>,
            is_alice_turn: bool,
        } = Game::START;
        /// Marks one cell of one small board.
        method Move { player_sig: Sig, board: Int<0, 8>, cell: Int<0, 8> } => play;
    }
}

impl Game {
    /// Empty boards, with Alice to move anywhere.
    pub const START: Game =
        Game { boards: [[0; 9]; 9], results: [OPEN; 9], forced: ANY_BOARD, is_alice_turn: true };
}

fn play(props: Expr<Players>, state: Expr<Game>, args: Expr<Move>, ctx: Ctx) -> Outcome<Game> {
    let player = cond(state.is_alice_turn, props.alice, props.bob);
    let mark = cond(state.is_alice_turn, 1, 2);
    let before = state.boards.at(args.board);
    let after = before.set(args.cell, mark);
    let result = cond(has_line(after, mark), mark, cond(is_full(after), DRAWN, OPEN));
    let results = state.results.set(args.board, result);
    branches(
        [
            when(has_line(results, mark), prize(ctx.value, player)),
            when(is_full(results), split(ctx.value, props.alice, props.bob)),
        ],
        next(expr!(Game {
            boards: state.boards.set(args.board, after),
            results,
            forced: cond(results.at(args.cell).eq(OPEN), args.cell, ANY_BOARD),
            is_alice_turn: !state.is_alice_turn,
        })),
    )
    .check("board is the forced one", state.forced.eq(ANY_BOARD) | state.forced.eq(args.board))
    .check("board is open", state.results.at(args.board).eq(OPEN))
    .check("cell is empty", before.at(args.cell).eq(0))
    .check("player signed", check_sig(args.player_sig, player))
}
