//! A constant-product pool of a [token](super::token) against satoshis.
//!
//! The pool's satoshis are its own coin's value. Its tokens are one token coin that it owns, the
//! reserve, which comes right before it in each call. Its shares are a token too, which it mints.
//!
//! Until it is first funded, anyone can take what a pool has. So deploy it with the least, and
//! send it no tokens ahead: the first [`Fund`] brings them from the funder's own coin.

use super::token::{Holding, Token, Units};
use crate::prelude::*;

/// A swap leaves this many thousandths of what it brings in with the pool's funders.
pub const FEE_PER_THOUSAND: i64 = 3;
/// The first funder forfeits this many shares. So the pool is never empty, and nobody can make one
/// share so dear that later deposits round to nothing.
pub const LOCKED_SHARES: i64 = 1_000;

contract! {
    /// Trades at the price that keeps the product of its tokens and its satoshis.
    pub Pool {
        identity Genesis;
        /// The id of the token's contract, and the token's identity.
        props Pair { contract: Hash256, token: Hash256 }
        /// The tokens in its reserve, and the shares that there are.
        state Books { tokens: Units, shares: Units } = Books { tokens: 0, shares: 0 };
        /// Adds satoshis until it has `sats`, and tokens, for `shares` that go to `funder`.
        method Fund { sats: Amount, shares: Units, funder: Hash256 } => fund;
        /// Trades either way, and leaves it with `sats`.
        method Swap { sats: Amount } => swap;
        /// Pays out for a coin of shares, which comes before the reserve and is burnt.
        method Withdraw {} => withdraw;
    }
}

fn fund(pair: Expr<Pair>, books: Expr<Books>, args: Expr<Fund>, ctx: Ctx) -> Outcome<Books> {
    let reserve = Reserve::of(pair, books, ctx);
    let is_new = books.shares.eq(0);
    let shares = cond(is_new, LOCKED_SHARES, books.shares) + args.shares;
    // A share must be worth no less of either than before.
    let is_fair = (args.sats * books.shares).ge(ctx.value * shares)
        & (reserve.next * books.shares).ge(books.tokens * shares);
    outputs_then_any([
        successor(args.sats, expr!(Books { tokens: reserve.next, shares })),
        mint::<Token>(
            least_coin_value(),
            pair.contract,
            expr!(Holding { owner: args.funder, amount: args.shares }),
        ),
    ])
    .check("its own reserve", is_new | reserve.is_own)
    .check("the reserve stays", reserve.stays)
    .check(
        "shares are paid for",
        cond(is_new, shares.eq(args.sats) & args.sats.ge(ctx.value), is_fair),
    )
}

fn swap(pair: Expr<Pair>, books: Expr<Books>, args: Expr<Swap>, ctx: Ctx) -> Outcome<Books> {
    let reserve = Reserve::of(pair, books, ctx);
    let product = less_fee(args.sats, ctx.value) * less_fee(reserve.next, books.tokens);
    outputs_then_any([successor(args.sats, expr!(Books { tokens: reserve.next, ..books }))])
        .check("its own reserve", reserve.is_own)
        .check("the reserve stays", reserve.stays)
        .check("the product holds", product.ge(ctx.value * books.tokens * 1_000_000))
}

/// A reserve in thousandths, without the fee on what a swap brings in.
pub(super) fn less_fee(after: Expr<Int>, before: Expr<Int>) -> Expr<Int> {
    after * 1_000 - max(after - before, 0) * FEE_PER_THOUSAND
}

fn withdraw(pair: Expr<Pair>, books: Expr<Books>, _: Expr<Withdraw>, ctx: Ctx) -> Outcome<Books> {
    let reserve = Reserve::of(pair, books, ctx);
    let burnt: Companion<Token> = ctx.before(2, pair.contract);
    let shares = burnt.state().amount;
    let [sats, tokens] = [ctx.value, books.tokens].map(|all| all - all * shares / books.shares);
    outputs_then_any([successor(sats, expr!(Books { tokens, shares: books.shares - shares }))])
        .check("its own reserve", reserve.is_own)
        .check("the reserve stays", reserve.stays)
        .check("its own shares", burnt.identity().eq(ctx.name()))
        // They cannot have deferred instead: the reserve, which follows them, is another token.
        .check("the shares are burnt", burnt.output_count().eq(0))
        .check("a fair part", reserve.next.eq(tokens))
}

/// What a call shows of the token coin right before the pool.
struct Reserve {
    /// Whether it is the pool's own. Anyone can send the pool other coins, so the amount counts.
    is_own: Expr<bool>,
    /// Whether its first successor is of the right token, and the pool's.
    stays: Expr<bool>,
    /// The tokens in that successor.
    next: Expr<Int>,
}

impl Reserve {
    fn of(pair: Expr<Pair>, books: Expr<Books>, ctx: Ctx) -> Reserve {
        let coin: Companion<Token> = ctx.before(1, pair.contract);
        let next = coin.next_state(0);
        Reserve {
            is_own: coin.state().eq(expr!(Holding { owner: ctx.name(), amount: books.tokens })),
            stays: coin.identity().eq(pair.token) & next.owner.eq(ctx.name()),
            next: next.amount,
        }
    }
}
