//! A game that either player spends: one transaction a move.

use super::rules::{self, Board, Side, Sides, Spot};
use crate::prelude::*;

contract! {
    /// A bad move is refused.
    pub SharedGame {
        identity Genesis;
        /// The players, and the id of the Trophy contract.
        props Table { sides: Sides, trophy: Hash256 }
        state Board = Board::START;
        /// Marks `spot` for `side`.
        method Play { player_sig: Sig, side: Side, spot: Spot } => play;
        /// Removes a finished game. Either player may.
        method Delete { player_sig: Sig, side: Side } => delete;
    }
}

fn play(table: Expr<Table>, board: Expr<Board>, args: Expr<Play>, ctx: Ctx) -> Outcome<Board> {
    let after = rules::marked(board, args.spot);
    rules::conclude(next(after), (after, args.side), table.sides, table.trophy, ctx)
        .check("InvalidLocation", rules::is_on_board(args.spot))
        .check("GameEnded", rules::is_running(board))
        .check("InvalidTurn", args.side.eq(rules::side_to_move(board)))
        .check("CellOccupied", rules::is_free(board, args.spot))
        .check("player signed", check_sig(args.player_sig, rules::player(table.sides, args.side)))
}

fn delete(table: Expr<Table>, board: Expr<Board>, args: Expr<Delete>, ctx: Ctx) -> Outcome<Board> {
    rules::delete(board, rules::player(table.sides, args.side), args.player_sig, ctx)
}
