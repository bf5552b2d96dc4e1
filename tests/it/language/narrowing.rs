//! What a check establishes narrows the ranges after it, and nowhere else.

use super::*;

record! {
    Vesting { total: Amount, now: Int<0, 1_000_000>, start: Int<0, { i64::MAX }>, claim: BigInt<78> }
}

/// Over 130 bits if `now` may be less than `start`, and 91 if not.
fn is_vested(it: Expr<Vesting>) -> Expr<bool> {
    (it.total * (it.now - it.start) * 1_000_000 / 1_000_000_000).eq(it.claim)
}

#[test]
fn a_checked_order_bounds_a_difference() {
    let body = |_, it: Expr<Vesting>, _| {
        any_outputs().check("started", it.now.ge(it.start)).check("vested", is_vested(it))
    };
    for rig in rigs((), body) {
        let run = |now: i64, start: i64, claim: i64| {
            rig.judged(named! { total: 1_i64 << 40, now, start, claim })
        };
        run(1_000_000, 0, 1_000 << 40).unwrap();
        run(7, 7, 0).unwrap();
        assert_refused(run(1_007, 7, 0), Check::Named("vested"));
        for (now, start, claim) in [(7, 8, 0), (7, 1_007, -1 << 40), (7, 7 + (1 << 24), 0)] {
            assert_refused(run(now, start, claim), Check::Named("started"));
        }
    }
}

#[test]
fn an_order_is_known_only_where_it_is_checked() {
    let build = |body: fn(Expr<Vesting>) -> Outcome<Any>| {
        let contract =
            Definition::new("Test").method("run", Vesting::ty(), |_, _, it, _| body(it.cast()));
        build_artifact(contract, Target::Tapscript)
    };
    fn vested(it: Expr<Vesting>) -> Outcome<Any> {
        any_outputs().check("vested", is_vested(it))
    }
    build(|it| branches([when(it.now.lt(it.start), any_outputs())], vested(it))).unwrap();
    for refused in [
        build(vested),
        build(|it| branches([when(it.now.ge(it.start), any_outputs())], vested(it))),
        build(|it| {
            let either = it.now.ge(it.start) | it.total.eq(1);
            any_outputs().check("either", either).check("vested", is_vested(it))
        }),
    ] {
        assert!(refused.unwrap_err().message().contains("this product may need"));
    }
}
