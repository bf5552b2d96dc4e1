//! Orders that sell a [token](super::token) for satoshis, in whole or in part.
//!
//! A seller deploys an [`Order`], and then sends the tokens to its [name](Instance::name). They
//! must be one coin of exactly the amount that it offers. Only [`Cancel`] can release any other
//! coin, and only one. Each order prescribes its own payment, so one transaction can fill several.

use super::token::{Holding, Token, Units};
use crate::prelude::*;

contract! {
    /// An offer of the tokens that it owns.
    pub Order {
        identity Genesis;
        /// The id of the token's contract, and the token's identity.
        props Goods { contract: Hash256, token: Hash256 }
        /// `price` is in satoshis a token.
        state Offer { seller: PubKey, price: Amount, left: Units }
        /// Buys some of the tokens. The rest must be the token coin's first successor.
        method Fill {} => fill;
        /// Buys all that are left.
        method Take {} => take;
        /// Lets the seller take the tokens back.
        method Cancel { sig: Sig } => cancel;
    }
}

record! {
    /// A purchase.
    pub Sold { tokens: Units }
}

fn fill(goods: Expr<Goods>, offer: Expr<Offer>, _: Expr<Fill>, ctx: Ctx) -> Outcome<Offer> {
    let (stock, is_stock) = stock(goods, offer, ctx);
    let rest = stock.next_state(0);
    let tokens = offer.left - rest.amount;
    outputs_then_any([
        successor(ctx.value, expr!(Offer { left: rest.amount, ..offer })),
        key_output(tokens * offer.price, offer.seller),
    ])
    .check("its own tokens", is_stock)
    .check("the rest stays", rest.owner.eq(ctx.name()))
    .check("something is bought", tokens.gt(0))
    .emit(expr!(Sold { tokens }))
}

fn take(goods: Expr<Goods>, offer: Expr<Offer>, _: Expr<Take>, ctx: Ctx) -> Outcome<Offer> {
    outputs_then_any([key_output(offer.left * offer.price + ctx.value, offer.seller)])
        .check("its own tokens", stock(goods, offer, ctx).1)
        .emit(expr!(Sold { tokens: offer.left }))
}

fn cancel(goods: Expr<Goods>, offer: Expr<Offer>, args: Expr<Cancel>, ctx: Ctx) -> Outcome<Offer> {
    let _: Companion<Token> = ctx.before(1, goods.contract);
    any_outputs().check("seller signed", check_sig(args.sig, offer.seller))
}

/// The token coin before the order, and whether it has the order's tokens. Anyone can send an
/// order a few tokens, and closing the order on those would strand the rest: so the amount counts.
fn stock(goods: Expr<Goods>, offer: Expr<Offer>, ctx: Ctx) -> (Companion<Token>, Expr<bool>) {
    let coin: Companion<Token> = ctx.before(1, goods.contract);
    let own = expr!(Holding { owner: ctx.name(), amount: offer.left });
    let is_stock = coin.identity().eq(goods.token) & coin.state().eq(own);
    (coin, is_stock)
}
