//! The board, and what a mark does to it.

use super::trophy::{Award, Trophy};
use crate::contracts::board::{Cell, has_line};
use crate::prelude::*;

/// The satoshis in each coin that a game mints on OP_CAT Layer. On any target it is
/// [`least_coin_value`].
pub const TOKEN_VALUE: i64 = 1;

enumeration! {
    /// X moves first.
    pub Side {
        /// Marks 1.
        X,
        /// Marks 2.
        O,
    }
    /// How a game stands.
    pub Status {
        /// Marks can still be made.
        Running,
        /// X has a line.
        XWon,
        /// O has a line.
        OWon,
        /// The board is full.
        Drawn,
    }
}

record! {
    /// The cells row by row (0 empty, 1 X, 2 O), the marks made so far, and the result.
    pub Board { cells: [Cell; 9], turns: Int<0, 9>, status: Status }
    /// The two players.
    pub Sides { x: PubKey, o: PubKey }
    /// A row and a column from the top left. It may lie off the board, for a check to refuse.
    pub Spot { row: Int<0, 99>, column: Int<0, 99> }
    /// Raised when the game with this identity ends.
    pub GameEnd { game: Hash256, status: Status }
}

impl Board {
    /// An empty board.
    pub const START: Board = Board { cells: [0; 9], turns: 0, status: Status::Running };
}

/// The side whose turn it is.
pub fn side_to_move(board: Expr<Board>) -> Expr<Side> {
    cond((board.turns % 2).eq(0), Side::X, Side::O)
}

/// The side that is not `side`.
pub fn opponent(side: Expr<Side>) -> Expr<Side> {
    cond(side.is(Side::X), Side::O, Side::X)
}

/// Who plays `side`.
pub fn player(sides: Expr<Sides>, side: Expr<Side>) -> Expr<PubKey> {
    cond(side.is(Side::X), sides.x, sides.o)
}

/// Whether marks can still be made.
pub fn is_running(board: Expr<Board>) -> Expr<bool> {
    board.status.is(Status::Running)
}

/// Whether `spot` is one of the nine cells.
pub fn is_on_board(spot: Expr<Spot>) -> Expr<bool> {
    spot.row.lt(3) & spot.column.lt(3)
}

/// Whether nobody has marked `spot`, which must be on the board.
pub fn is_free(board: Expr<Board>, spot: Expr<Spot>) -> Expr<bool> {
    board.cells.at(spot.row * 3 + spot.column).eq(0)
}

/// The board once the side to move has marked `spot`.
pub fn marked(board: Expr<Board>, spot: Expr<Spot>) -> Expr<Board> {
    let is_x = side_to_move(board).is(Side::X);
    let mark = cond(is_x, 1, 2);
    let cells = board.cells.set(spot.row * 3 + spot.column, mark);
    let unwon = cond(board.turns.eq(8), Status::Drawn, Status::Running);
    let status = cond(has_line(cells, mark), cond(is_x, Status::XWon, Status::OWon), unwon);
    expr!(Board { cells, turns: board.turns + 1, status })
}

/// What follows from a mark by `mover` that leaves `board`. `going_on` gives the game's successor;
/// an end adds its event, and a win adds a Trophy of the contract `trophy`.
pub fn conclude<S>(
    going_on: Outcome<S>,
    (board, mover): (Expr<Board>, Expr<Side>),
    sides: Expr<Sides>,
    trophy: Expr<Bytes>,
    ctx: Ctx,
) -> Outcome<S> {
    let (winner, loser) = (player(sides, mover), player(sides, opponent(mover)));
    let award = expr!(Award {
        owner: winner,
        winner,
        loser,
        side: mover,
        referee: ctx.contract(),
        game: ctx.identity()
    });
    let ended =
        going_on.clone().emit(expr!(GameEnd { game: ctx.identity(), status: board.status }));
    branches(
        [when(is_running(board), going_on), when(board.status.is(Status::Drawn), ended.clone())],
        ended.paying(mint::<Trophy>(least_coin_value(), trophy, award)),
    )
}

/// Removes a finished game, and pays its coin to `owner`.
pub fn delete<S>(
    board: Expr<Board>,
    owner: Expr<PubKey>,
    owner_sig: Expr<Sig>,
    ctx: Ctx,
) -> Outcome<S> {
    outputs([key_output(ctx.value, owner)])
        .check("GameRunning", !is_running(board))
        .check("owner signed", check_sig(owner_sig, owner))
}
