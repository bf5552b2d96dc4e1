//! A game that either player spends, with a single Mark that passes between them. Its holder
//! writes a placement into it, and then either player places it: two transactions a move.

use super::admin::GameId;
use super::rules::{self, Board, Side, Sides, Spot};
use crate::prelude::*;

contract! {
    /// A placement on a taken cell changes nothing, and the Mark returns to the same player.
    pub MultisigGame {
        identity Genesis;
        /// The players, and the ids of the Mark and Trophy contracts.
        props Table { sides: Sides, mark: Hash256, trophy: Hash256 }
        /// `has_mark` once the Mark has been minted.
        state Game { board: Board, has_mark: bool } = Game::START;
        /// Gives X the Mark.
        method Start { player_sig: Sig, signer: Side } => start;
        /// Makes the move in the Mark at input 0.
        method Place { player_sig: Sig, signer: Side } => place;
        /// Removes a finished game.
        method Delete { player_sig: Sig, signer: Side } => delete;
    }
}

impl Game {
    /// An empty board, before the Mark is minted.
    pub const START: Game = Game { board: Board::START, has_mark: false };
}

fn start(table: Expr<Table>, game: Expr<Game>, args: Expr<Start>, ctx: Ctx) -> Outcome<Game> {
    let held = expr!(Held {
        game: expr!(GameId { referee: ctx.contract(), identity: ctx.identity() }),
        sides: table.sides,
        holder: Side::X,
        is_written: false,
        spot: Spot { row: 0, column: 0 },
    });
    next(expr!(Game { has_mark: true, ..game }))
        .paying(mint::<Mark>(least_coin_value(), table.mark, held))
        .check("AlreadyStarted", !game.has_mark)
        .check(
            "a player signed",
            check_sig(args.player_sig, rules::player(table.sides, args.signer)),
        )
}

fn place(table: Expr<Table>, game: Expr<Game>, args: Expr<Place>, ctx: Ctx) -> Outcome<Game> {
    // Output 0 is the Mark's to answer for.
    ctx.seat(1, 1);
    let mark: Companion<Mark> = ctx.companion(0, table.mark);
    let held = mark.state();
    let after = rules::marked(game.board, held.spot);
    let placed = next(expr!(Game { board: after, ..game }));
    let concluded = rules::conclude(placed, (after, held.holder), table.sides, table.trophy, ctx);
    branches([when(rules::is_free(game.board, held.spot), concluded)], next(game))
        .check(
            "MarkIsFromDifferentGame",
            mark.identity().eq(minted_identity(ctx.contract(), ctx.identity())),
        )
        .check("NoPlacement", held.is_written)
        .check(
            "a player signed",
            check_sig(args.player_sig, rules::player(table.sides, args.signer)),
        )
}

fn delete(table: Expr<Table>, game: Expr<Game>, args: Expr<Delete>, ctx: Ctx) -> Outcome<Game> {
    rules::delete(game.board, rules::player(table.sides, args.signer), args.player_sig, ctx)
}

contract! {
    /// The right to make a game's next move.
    pub Mark {
        identity Minted;
        /// Its game, who holds it, and the placement if one `is_written`.
        state Held { game: GameId, sides: Sides, holder: Side, is_written: bool, spot: Spot }
        /// Writes a placement, which nobody can alter afterwards.
        method Write { holder_sig: Sig, spot: Spot } => write;
        /// Is placed by its game, at input 1. It passes on, or at the end is paid out to its holder.
        method Land {} => land;
    }
}

fn write(_: Expr<()>, held: Expr<Held>, args: Expr<Write>, _: Ctx) -> Outcome<Held> {
    next(expr!(Held { is_written: true, spot: args.spot, ..held }))
        .check("TriedToCheat", !held.is_written)
        .check("InvalidLocation", rules::is_on_board(args.spot))
        .check("holder signed", check_sig(args.holder_sig, rules::player(held.sides, held.holder)))
}

fn land(_: Expr<()>, held: Expr<Held>, _: Expr<Land>, ctx: Ctx) -> Outcome<Held> {
    let game: Companion<MultisigGame> = ctx.companion(1, held.game.referee);
    let board = game.state().board;
    let is_free = rules::is_free(board, held.spot);
    let holder = cond(is_free, rules::opponent(held.holder), held.holder);
    let destroyed =
        outputs_then_any([key_output(ctx.value, rules::player(held.sides, held.holder))]);
    branches(
        [when(is_free & !rules::is_running(rules::marked(board, held.spot)), destroyed)],
        outputs_then_any([successor(ctx.value, expr!(Held { holder, is_written: false, ..held }))]),
    )
    .check("MarkIsFromDifferentGame", game.identity().eq(held.game.identity))
}
