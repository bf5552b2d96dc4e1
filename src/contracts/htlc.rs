//! A hashed time lock, the half of an atomic swap. It has no state.

use crate::prelude::*;

contract! {
    /// The receiver takes the coin by showing a secret; failing that, it goes back to the sender.
    pub Htlc {
        /// `hash` is the secret's SHA-256, and `deadline` the height that a refund waits for.
        props Swap { sender: PubKey, receiver: PubKey, hash: Hash256, deadline: Height }
        /// Reveals the secret. The signature keeps whoever sees it from racing for the coin.
        method Claim { receiver_sig: Sig, secret: [u8; 32] } => claim;
        /// Returns the coin. A claim stays possible until this is done.
        method Refund { sender_sig: Sig } => refund;
    }
}

fn claim(props: Expr<Swap>, _: Expr<()>, args: Expr<Claim>, _: Ctx) -> Outcome<()> {
    any_outputs()
        .check("secret is right", sha256(args.secret).eq(props.hash))
        .check("receiver signed", check_sig(args.receiver_sig, props.receiver))
}

fn refund(props: Expr<Swap>, _: Expr<()>, args: Expr<Refund>, _: Ctx) -> Outcome<()> {
    any_outputs()
        .check("sender signed", check_sig(args.sender_sig, props.sender))
        .after_height(props.deadline)
}
