//! TicTacToe fit for money: nobody can freeze the pot.
//!
//! Both players stake in one transaction, with
//! [`Wallet::draft_deployment`](crate::Wallet::draft_deployment), and each looks at the first state
//! before signing it.
//!
//! A move adds the period to the previous deadline. It could not use the lock time, which the mover
//! chooses and may backdate. A script cannot know that a time has *not* passed, so a late move is
//! good until the forfeit is claimed, and shortens the other player's turn: claim promptly.

pub use super::board::Cell;
use super::board::{has_line, is_full, prize, split};
use crate::prelude::*;

/// What each move pays the waiting player, from the mover's wallet, so that nobody wins by moving
/// unseen. It is the least that Bitcoin relays.
pub const NOTICE: u64 = 546;

contract! {
    /// A game with a clock.
    pub Wager {
        /// `period` is the blocks that each move adds to the deadline.
        props Match { alice: PubKey, bob: PubKey, period: Int<1, 65_535> }
        /// `deadline` is the height after which the player to move can be forfeited.
        state Game { board: [Cell; 9], is_alice_turn: bool, deadline: Height }
        /// Marks cell `n`, counted from the top left.
        method Move { player_sig: Sig, n: Int<0, 8> } => play;
        /// Gives the pot to the waiting player, once the deadline has passed.
        method Forfeit { waiting_sig: Sig } => forfeit;
        /// Calls the game off, and splits the pot.
        method Cancel { alice_sig: Sig, bob_sig: Sig } => cancel;
    }
}

impl Game {
    /// An empty board, with Alice to move by `deadline`.
    pub const fn start(deadline: i64) -> Game {
        Game { board: [0; 9], is_alice_turn: true, deadline }
    }
}

fn play(props: Expr<Match>, state: Expr<Game>, args: Expr<Move>, ctx: Ctx) -> Outcome<Game> {
    let player = cond(state.is_alice_turn, props.alice, props.bob);
    let notice = key_output(NOTICE, cond(state.is_alice_turn, props.bob, props.alice));
    let mark = cond(state.is_alice_turn, 1, 2);
    let board = state.board.set(args.n, mark);
    let deadline = state.deadline + props.period;
    let game = expr!(Game { board, is_alice_turn: !state.is_alice_turn, deadline });
    branches(
        [
            when(has_line(board, mark), prize(ctx.value, player)),
            when(is_full(board), split(ctx.value, props.alice, props.bob)),
        ],
        next(game),
    )
    .paying(notice)
    .check("cell is empty", state.board.at(args.n).eq(0))
    .check("player signed", check_sig(args.player_sig, player))
    .allow(Code::ForgedGenesis, "the deadline varies, and both players sign the first state")
    .allow(Code::Overflow, "nine periods pass no real height, and a forfeit would remain")
}

fn forfeit(props: Expr<Match>, state: Expr<Game>, args: Expr<Forfeit>, ctx: Ctx) -> Outcome<Game> {
    let waiting = cond(state.is_alice_turn, props.bob, props.alice);
    prize(ctx.value, waiting)
        .check("waiting player signed", check_sig(args.waiting_sig, waiting))
        .after_height(state.deadline)
}

fn cancel(props: Expr<Match>, _: Expr<Game>, args: Expr<Cancel>, ctx: Ctx) -> Outcome<Game> {
    split(ctx.value, props.alice, props.bob)
        .check("alice signed", check_sig(args.alice_sig, props.alice))
        .check("bob signed", check_sig(args.bob_sig, props.bob))
}
