//! The smallest stateful contract. It never pays out, so its coin is locked for good.

use crate::prelude::*;

contract! {
    /// A number that anyone can raise by one.
    pub Counter {
        /// The number so far.
        state Count { count: Int }
        /// Adds one.
        method Increment {} => increment;
    }
}

fn increment(_: Expr<()>, state: Expr<Count>, _: Expr<Increment>, _: Ctx) -> Outcome<Count> {
    next(expr!(Count { count: state.count + 1 }))
}
