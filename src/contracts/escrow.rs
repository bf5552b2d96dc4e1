//! Two of three, with a covenant: even two parties together can pay only the buyer or the seller.

use crate::prelude::*;

enumeration! {
    /// Who gets the money.
    pub Verdict {
        /// The seller.
        Release,
        /// The buyer.
        Refund,
    }
}

contract! {
    /// A payment that waits until the buyer and the seller agree, or the arbiter sides with one.
    pub Escrow {
        /// Three different keys: one that appears twice counts twice.
        props Parties { buyer: PubKey, seller: PubKey, arbiter: PubKey }
        /// Pays out. `sigs` are the buyer's, the seller's and the arbiter's, absent where missing.
        method Settle { verdict: Verdict, sigs: [Sig; 3] } => settle;
    }
}

fn settle(props: Expr<Parties>, _: Expr<()>, args: Expr<Settle>, ctx: Ctx) -> Outcome<()> {
    let payee = args.verdict.select(|verdict| match verdict {
        Verdict::Release => props.seller,
        Verdict::Refund => props.buyer,
    });
    let keys = [props.buyer, props.seller, props.arbiter];
    outputs([key_output(ctx.value, payee)]).check("two signed", check_multisig(2, args.sigs, keys))
}
