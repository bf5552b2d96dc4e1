//! A vault: a withdrawal is announced first, and can be cancelled until a delay has passed.
//! The delay is a relative time lock, which OP_CAT Layer lacks.

use crate::prelude::*;

contract! {
    /// Savings that a stolen owner's key cannot take at once.
    pub Vault {
        /// Who may ask, who may cancel, and how many blocks a request waits.
        props Custody { owner: PubKey, canceller: PubKey, delay: Int<0, 65_535> }
        /// The withdrawal under way, if any.
        state Status { pending: bool, destination: KeyHash } = Status::IDLE;
        /// Announces a withdrawal.
        method Request { owner_sig: Sig, destination: KeyHash } => request;
        /// Calls the withdrawal off.
        method Cancel { cancel_sig: Sig } => cancel;
        /// Completes the withdrawal. Anyone may, since the destination is fixed.
        method Withdraw {} => withdraw;
    }
}

impl Status {
    /// No withdrawal is under way.
    pub const IDLE: Status = Status { pending: false, destination: [0; 20] };
}

fn request(
    props: Expr<Custody>,
    state: Expr<Status>,
    args: Expr<Request>,
    _: Ctx,
) -> Outcome<Status> {
    next(expr!(Status { pending: true, destination: args.destination }))
        .check("vault is idle", !state.pending)
        .check("owner signed", check_sig(args.owner_sig, props.owner))
}

fn cancel(
    props: Expr<Custody>,
    state: Expr<Status>,
    args: Expr<Cancel>,
    _: Ctx,
) -> Outcome<Status> {
    next(Status::IDLE)
        .check("withdrawal is pending", state.pending)
        .check("canceller signed", check_sig(args.cancel_sig, props.canceller))
}

fn withdraw(
    props: Expr<Custody>,
    state: Expr<Status>,
    _: Expr<Withdraw>,
    ctx: Ctx,
) -> Outcome<Status> {
    outputs([p2pkh_output(ctx.value, state.destination)])
        .check("withdrawal is pending", state.pending)
        .after_blocks(props.delay)
}
