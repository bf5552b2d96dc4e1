//! An open auction. The coin's value is the leading bid, and each higher bid refunds the one before.

use crate::prelude::*;

contract! {
    /// Bids stay open until the auctioneer closes, which cannot be before the deadline.
    pub Auction {
        /// Who takes the winning bid, and from what height.
        props Terms { auctioneer: PubKey, deadline: Height }
        /// Where the leading bid is refunded to.
        state Lead { leader: KeyHash }
        /// Takes the lead with a higher amount, which the caller's wallet pays in.
        method Bid { bidder: KeyHash, amount: Amount } => bid;
        /// Pays the leading bid to the auctioneer.
        method Close { auctioneer_sig: Sig } => close;
    }
}

fn bid(_: Expr<Terms>, state: Expr<Lead>, args: Expr<Bid>, ctx: Ctx) -> Outcome<Lead> {
    outputs([
        successor(args.amount, expr!(Lead { leader: args.bidder })),
        p2pkh_output(ctx.value, state.leader),
    ])
    .check("bid is higher", args.amount.gt(ctx.value))
}

fn close(props: Expr<Terms>, _: Expr<Lead>, args: Expr<Close>, ctx: Ctx) -> Outcome<Lead> {
    outputs([key_output(ctx.value, props.auctioneer)])
        .check("auctioneer signed", check_sig(args.auctioneer_sig, props.auctioneer))
        .after_height(props.deadline)
}
