//! The constant-product [pool](super::pool), for any fungible CashToken. Bitcoin Cash only.
//!
//! The pool's satoshis are its own coin's value, and its tokens are in its purse. Its shares are
//! fungible tokens of its own category, so any wallet can hold them. Each method says only what the
//! pool keeps: the caller's wallet brings what is missing, and takes what is over.
//!
//! Until it is first funded, anyone can take what a pool has. So deploy it with the least.

use super::pool::{LOCKED_SHARES, less_fee};
use crate::prelude::*;

contract! {
    /// Trades at the price that keeps the product of its tokens and its satoshis.
    pub CashPool {
        identity Genesis;
        /// The token's [category](crate::chain::Category::to_bytes).
        props Pair { token: Hash256 }
        /// The shares that have been given out or locked.
        state Books { shares: TokenAmount } = Books { shares: 0 };
        /// Fills it until it has `sats` and `tokens`, and takes `shares`.
        method Fund { sats: Amount, tokens: TokenAmount, shares: TokenAmount } => fund;
        /// Trades either way, and leaves it with `sats` and `tokens`.
        method Swap { sats: Amount, tokens: TokenAmount } => swap;
        /// Gives `shares` back, for their part of each reserve.
        method Withdraw { shares: TokenAmount } => withdraw;
    }
}

/// What the pool is left with.
struct Kept {
    sats: Expr<Int>,
    tokens: Expr<Int>,
    /// The shares that there are, and those that the pool has yet to give out.
    shares: Expr<Int>,
    unissued: Expr<Int>,
}

fn keeping(pair: Expr<Pair>, kept: Kept) -> Outcome<Books> {
    outputs_then_any([
        successor(kept.sats, expr!(Books { shares: kept.shares })).with_own_tokens(kept.unissued),
        purse_output(pair.token, kept.tokens),
    ])
    .allow(Code::FreeOutputs, "what is over goes to whoever brings the shares or the price")
}

fn fund(pair: Expr<Pair>, books: Expr<Books>, args: Expr<Fund>, ctx: Ctx) -> Outcome<Books> {
    let (sats, tokens, is_new) = (args.sats, args.tokens, books.shares.eq(0));
    let shares = cond(is_new, LOCKED_SHARES, books.shares) + args.shares;
    // A share must be worth no less of either than before.
    let is_fair = (sats * books.shares).ge(ctx.value * shares)
        & (tokens * books.shares).ge(ctx.purse_tokens() * shares);
    keeping(pair, Kept { sats, tokens, shares, unissued: ctx.tokens() - args.shares })
        .check("shares are paid for", cond(is_new, shares.eq(sats) & tokens.gt(0), is_fair))
}

fn swap(pair: Expr<Pair>, books: Expr<Books>, args: Expr<Swap>, ctx: Ctx) -> Outcome<Books> {
    let (sats, tokens) = (args.sats, args.tokens);
    let product = less_fee(sats, ctx.value) * less_fee(tokens, ctx.purse_tokens());
    keeping(pair, Kept { sats, tokens, shares: books.shares, unissued: ctx.tokens() })
        .check("the product holds", product.ge(ctx.value * ctx.purse_tokens() * 1_000_000))
}

fn withdraw(
    pair: Expr<Pair>,
    books: Expr<Books>,
    args: Expr<Withdraw>,
    ctx: Ctx,
) -> Outcome<Books> {
    let [sats, tokens] =
        [ctx.value, ctx.purse_tokens()].map(|all| all - all * args.shares / books.shares);
    let (shares, unissued) = (books.shares - args.shares, ctx.tokens() + args.shares);
    keeping(pair, Kept { sats, tokens, shares, unissued })
}
