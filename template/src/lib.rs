//! A purse from which its owner takes a little at a time.

use covenantry::prelude::*;

#[cfg(test)]
mod tests;

contract! {
    /// Its owner takes 600 to 1,000 sats at a time, three times, and then the rest.
    pub Allowance {
        /// Fixed at deployment.
        props Terms { owner: PubKey }
        /// Changes with each call.
        state Left { turns: Int<0, 3> } = Left::START;
        /// Takes one instalment.
        method Take { sig: Sig, sats: Int<600, 1_000> } => take;
        /// Takes all that is left, once the turns are used up or the purse is nearly empty.
        method Close { sig: Sig } => close;
    }
}

impl Left {
    /// How every purse begins.
    pub const START: Left = Left { turns: 3 };
}

/// A coin of less might not be relayed.
const LEAST: i64 = 2_000;

fn take(terms: Expr<Terms>, left: Expr<Left>, args: Expr<Take>, ctx: Ctx) -> Outcome<Left> {
    let rest = ctx.value - args.sats;
    outputs([
        successor(rest, expr!(Left { turns: left.turns - 1 })),
        key_output(args.sats, terms.owner),
    ])
    .check("a turn is left", left.turns.gt(0))
    .check("enough stays", rest.ge(LEAST))
    .check("owner signed", check_sig(args.sig, terms.owner))
    .allow(Code::SilentParty, "the money is the owner's alone")
}

fn close(terms: Expr<Terms>, left: Expr<Left>, args: Expr<Close>, ctx: Ctx) -> Outcome<Left> {
    outputs([key_output(ctx.value, terms.owner)])
        .check("nothing more can be taken", left.turns.eq(0) | ctx.value.lt(LEAST + 1_000))
        .check("owner signed", check_sig(args.sig, terms.owner))
        .allow(Code::SilentParty, "the money is the owner's alone")
}
