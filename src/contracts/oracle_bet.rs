//! A bet on a price that an oracle attests. It needs a signature over data, so it is for OP_CAT
//! Layer alone.

use super::board::split;
use crate::prelude::*;

/// What the oracle can report.
pub type Price = Int<0, { u32::MAX as i64 }>;

contract! {
    /// The pot goes to `over` if the price is above the strike, and otherwise to `under`.
    pub OracleBet {
        /// `event` names the question, so that an answer to another cannot be replayed.
        props Bet {
            oracle: PubKey,
            event: Hash256,
            strike: Price,
            over: PubKey,
            under: PubKey,
            deadline: Height,
        }
        /// Pays the winner. Anyone who has the oracle's signature may.
        method Settle { price: Price, oracle_sig: DataSig } => settle;
        /// Splits the pot, if nobody has settled by the deadline.
        method Expire {} => expire;
    }
}

/// What the oracle signs: the event, and the price in four bytes.
pub fn attestation(event: Hash256, price: u32) -> Vec<u8> {
    [&event[..], &price.to_le_bytes()].concat()
}

fn settle(props: Expr<Bet>, _: Expr<()>, args: Expr<Settle>, ctx: Ctx) -> Outcome<()> {
    let message = concat(props.event, args.price.to_bytes(4));
    let winner = cond(args.price.gt(props.strike), props.over, props.under);
    outputs([key_output(ctx.value, winner)])
        .check("oracle attested", check_data_sig(args.oracle_sig, message, props.oracle))
}

fn expire(props: Expr<Bet>, _: Expr<()>, _: Expr<Expire>, ctx: Ctx) -> Outcome<()> {
    split(ctx.value, props.over, props.under).after_height(props.deadline)
}
