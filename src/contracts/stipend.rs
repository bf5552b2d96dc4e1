//! A recurring payment that anyone can trigger. The coin pays the fee, so the caller needs none.

use crate::prelude::*;

contract! {
    /// Pays a fixed amount once in each period, until the coin runs out.
    pub Stipend {
        /// Who is paid, how much, every how many blocks, and the most that one payment's fee takes.
        props Plan { payee: PubKey, amount: Int<1_000, 1_000_000_000>, period: Int<1, 65_535>, max_fee: Int<0, 100_000> }
        /// The height from which the next payment can be made.
        state Schedule { due: Height }
        /// Makes the payment that is due. Missed ones can be made up for, one call each.
        method Pay {} => pay;
    }
}

fn pay(props: Expr<Plan>, state: Expr<Schedule>, _: Expr<Pay>, ctx: Ctx) -> Outcome<Schedule> {
    // The coin goes on only if it can afford this payment and a last one, at the highest fee.
    let is_last = ctx.value.lt(props.amount + props.max_fee * 2 + 1_000);
    let last = fee_from_coin(props.max_fee, |left| key_output(left, props.payee), []);
    let later = expr!(Schedule { due: state.due + props.period });
    let payment = key_output(props.amount, props.payee);
    branches(
        [when(is_last, last)],
        fee_from_coin(props.max_fee, |left| successor(left, later), [payment]),
    )
    .after_height(state.due)
    .allow(Code::AnyoneCanSpend, "whoever calls, only the payee is paid")
}
