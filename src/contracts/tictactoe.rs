//! TicTacToe in the words of the Lambit tutorial, redundancy included: making it small is the
//! compiler's job. [`tictactoe_compact`](super::tictactoe_compact) says the same with bounded types.
//!
//! It has no timeout, so a losing player can freeze the pot by not moving, and whoever deploys it
//! chooses the first board.

use super::board::LINES;
pub use super::board::Players;
use crate::prelude::*;

contract! {
    /// Two players, one pot. A line takes it all, and a full board splits it.
    pub TicTacToe {
        props Players;
        /// Cells are 0 when empty, 1 for Alice and 2 for Bob.
        state Game { board: [Int; 9], is_alice_turn: bool }
        /// Marks cell `n`, counted from the top left.
        method Move { player_sig: Sig, n: Int } => play;
    }
}

impl Game {
    /// An empty board, with Alice to move.
    pub const START: Game = Game { board: [0; 9], is_alice_turn: true };
}

fn play(props: Expr<Players>, state: Expr<Game>, args: Expr<Move>, ctx: Ctx) -> Outcome<Game> {
    let (board, is_alice_turn) = (state.board, state.is_alice_turn);
    let player = cond(is_alice_turn, props.alice, props.bob);
    let mark = cond(is_alice_turn, 1, 2);
    let bounded = and(args.n.ge(0), args.n.lt(9));
    let index = cond(bounded, args.n, 0);
    let empty = board.at(index).eq(0);
    let signed = check_sig(args.player_sig, player);
    let precondition = and(and(bounded, empty), signed);

    let marked = |i: usize| cond(index.eq(i), true, cond(board.at(i).eq(mark), true, false));
    let won = some(LINES, |[a, b, c]| and(and(marked(a), marked(b)), marked(c)));
    let full = board.every(|cell, i| cond(lit(i).eq(index), true, cell.ne(0)));

    let win = outputs([p2pkh_output(ctx.value, hash160(player))]);
    let draw = outputs([
        p2pkh_output(ctx.value - ctx.value / 2, hash160(props.alice)),
        p2pkh_output(ctx.value / 2, hash160(props.bob)),
    ]);
    let go_on =
        next(expr!(Game { board: board.set(index, mark), is_alice_turn: not(is_alice_turn) }));
    branches(
        [
            when(won, win.check("precondition", precondition)),
            when(full, draw.check("precondition", precondition)),
        ],
        go_on.check("precondition", precondition),
    )
}
