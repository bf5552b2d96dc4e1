//! A game that only its admin spends. A player mints a Mark, and the admin places it: two
//! transactions a move. The admin can stall, but can make no move of its own.

use super::rules::{self, Board, Side, Sides, Spot};
use crate::prelude::*;

/// The Marks that one MintCap is good for.
pub const MARKS_PER_CAP: i64 = 5;

record! {
    /// The id of a game's contract, and the game's identity.
    pub GameId { referee: Hash256, identity: Hash256 }
    /// Raised when a player mints a Mark.
    pub MarkSent { game: Hash256, side: Side, spot: Spot }
}

contract! {
    /// A Mark out of turn, on a taken cell or after the end is destroyed, and changes nothing.
    pub AdminGame {
        identity Genesis;
        /// The admin, the players, and the ids of the other three contracts.
        props Table { admin: PubKey, sides: Sides, cap: Hash256, mark: Hash256, trophy: Hash256 }
        /// `has_caps` once the players have theirs.
        state Game { board: Board, has_caps: bool } = Game::START;
        /// Gives each player a MintCap.
        method Start { admin_sig: Sig } => start;
        /// Takes the Mark at input 0.
        method Place { admin_sig: Sig } => place;
        /// Removes a finished game.
        method Delete { admin_sig: Sig } => delete;
    }
}

impl Game {
    /// An empty board, before the MintCaps are handed out.
    pub const START: Game = Game { board: Board::START, has_caps: false };
}

fn start(table: Expr<Table>, game: Expr<Game>, args: Expr<Start>, ctx: Ctx) -> Outcome<Game> {
    let id = expr!(GameId { referee: ctx.contract(), identity: ctx.identity() });
    let cap = |side: Side| {
        let owner = rules::player(table.sides, lit(side));
        mint::<MintCap>(
            least_coin_value(),
            table.cap,
            expr!(Allowance { game: id, owner, side, remaining: MARKS_PER_CAP }),
        )
    };
    next(expr!(Game { has_caps: true, ..game }))
        .paying(cap(Side::X))
        .paying(cap(Side::O))
        .check("AlreadyStarted", !game.has_caps)
        .check("admin signed", check_sig(args.admin_sig, table.admin))
}

fn place(table: Expr<Table>, game: Expr<Game>, args: Expr<Place>, ctx: Ctx) -> Outcome<Game> {
    ctx.seat(1, 0);
    let mark: Companion<Mark> = ctx.companion(0, table.mark);
    let (sent, board) = (mark.state(), game.board);
    let from_own_cap = minted_identity(table.cap, minted_identity(ctx.contract(), ctx.identity()));
    let counts = rules::is_running(board)
        & sent.side.eq(rules::side_to_move(board))
        & rules::is_free(board, sent.spot);
    let after = rules::marked(board, sent.spot);
    let placed = next(expr!(Game { board: after, ..game }));
    branches(
        [when(counts, rules::conclude(placed, (after, sent.side), table.sides, table.trophy, ctx))],
        next(game),
    )
    .check("MarkIsFromDifferentGame", mark.identity().eq(from_own_cap))
    .check("admin signed", check_sig(args.admin_sig, table.admin))
}

fn delete(table: Expr<Table>, game: Expr<Game>, args: Expr<Delete>, ctx: Ctx) -> Outcome<Game> {
    rules::delete(game.board, table.admin, args.admin_sig, ctx)
}

contract! {
    /// The right to mint Marks for one side in one game.
    pub MintCap {
        identity Minted;
        /// The id of the Mark contract.
        props Press { mark: Hash256 }
        /// Whose it is, and how many Marks it has left.
        state Allowance { game: GameId, owner: PubKey, side: Side, remaining: Int<0, MARKS_PER_CAP> }
        /// Mints a Mark for `spot`.
        method SendMark { owner_sig: Sig, spot: Spot } => send_mark;
    }
}

fn send_mark(
    press: Expr<Press>,
    cap: Expr<Allowance>,
    args: Expr<SendMark>,
    _: Ctx,
) -> Outcome<Allowance> {
    let (side, spot) = (cap.side, args.spot);
    next(expr!(Allowance { remaining: cap.remaining - 1, ..cap }))
        .paying(mint::<Mark>(
            least_coin_value(),
            press.mark,
            expr!(Sent { game: cap.game, side, spot }),
        ))
        .check("InvalidLocation", rules::is_on_board(spot))
        .check("NoMarksLeft", cap.remaining.gt(0))
        .check("owner signed", check_sig(args.owner_sig, cap.owner))
        .emit(expr!(MarkSent { game: cap.game.identity, side, spot }))
}

contract! {
    /// One move, on its way to the game.
    pub Mark {
        identity Minted;
        /// The game that it is for, and the move.
        state Sent { game: GameId, side: Side, spot: Spot }
        /// Is used up by its game, at input 1.
        method Land {} => land;
    }
}

fn land(_: Expr<()>, sent: Expr<Sent>, _: Expr<Land>, ctx: Ctx) -> Outcome<Sent> {
    let game: Companion<AdminGame> = ctx.companion(1, sent.game.referee);
    any_outputs().check("MarkIsFromDifferentGame", game.identity().eq(sent.game.identity))
}
