//! Conditions. Each evaluates left to right and stops at the first operand that decides.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::Int;
use super::expr::{Expr, IntoExpr, Like, handle, lit};
use crate::ir::Op;

/// `then` if the condition holds, and `otherwise` if not. Only the arm taken is evaluated.
#[track_caller]
pub fn cond<A: IntoExpr>(
    condition: impl Like<bool>,
    then: A,
    otherwise: impl Like<A::Kind>,
) -> Expr<A::Kind> {
    Expr::apply(Op::Cond, &[handle(condition), handle(then), handle(otherwise)])
}

/// `left & right`: `right` is evaluated only when `left` holds.
#[track_caller]
pub fn and(left: impl Like<bool>, right: impl Like<bool>) -> Expr<bool> {
    Expr::apply(Op::And, &[handle(left), handle(right)])
}

/// `left | right`: `right` is evaluated only when `left` does not hold.
#[track_caller]
pub fn or(left: impl Like<bool>, right: impl Like<bool>) -> Expr<bool> {
    Expr::apply(Op::Or, &[handle(left), handle(right)])
}

/// `!condition`.
#[track_caller]
pub fn not(condition: impl Like<bool>) -> Expr<bool> {
    Expr::apply(Op::Not, &[handle(condition)])
}

/// Whether `test` holds for any of `items`, which Rust walks while the contract is built.
#[track_caller]
pub fn some<T, B: Like<bool>>(
    items: impl IntoIterator<Item = T>,
    test: impl FnMut(T) -> B,
) -> Expr<bool> {
    chain(Op::Or, items.into_iter().map(test))
}

/// Whether `test` holds for all of `items`, which Rust walks while the contract is built.
#[track_caller]
pub fn every<T, B: Like<bool>>(
    items: impl IntoIterator<Item = T>,
    test: impl FnMut(T) -> B,
) -> Expr<bool> {
    chain(Op::And, items.into_iter().map(test))
}

#[track_caller]
fn chain(op: Op, mut conditions: impl Iterator<Item: Like<bool>>) -> Expr<bool> {
    let Some(first) = conditions.next() else { return lit(op == Op::And) };
    let mut all: Expr<bool> = Expr::wrap(handle(first));
    for condition in conditions {
        all = Expr::apply(op.clone(), &[all.handle, handle(condition)]);
    }
    all
}

impl Expr<bool> {
    /// `self & other`.
    #[track_caller]
    pub fn and(self, other: impl Like<bool>) -> Expr<bool> {
        and(self, other)
    }

    /// `self | other`.
    #[track_caller]
    pub fn or(self, other: impl Like<bool>) -> Expr<bool> {
        or(self, other)
    }

    /// 1 for true, and 0 for false.
    #[track_caller]
    pub fn to_int(self) -> Expr<Int> {
        Expr::apply(Op::Ordinal, &[self.handle])
    }
}

impl Not for Expr<bool> {
    type Output = Expr<bool>;

    #[track_caller]
    fn not(self) -> Expr<bool> {
        not(self)
    }
}

#[track_caller]
fn xor(left: impl Like<bool>, right: impl Like<bool>) -> Expr<bool> {
    not(Expr::<bool>::apply(Op::Eq, &[handle(left), handle(right)]))
}

macro_rules! operators {
    ($($operator:ident $method:ident $function:ident,)*) => {$(
        impl<R: Like<bool>> $operator<R> for Expr<bool> {
            type Output = Expr<bool>;

            #[track_caller]
            fn $method(self, other: R) -> Expr<bool> {
                $function(self, other)
            }
        }

        impl $operator<Expr<bool>> for bool {
            type Output = Expr<bool>;

            #[track_caller]
            fn $method(self, other: Expr<bool>) -> Expr<bool> {
                $function(self, other)
            }
        }
    )*};
}

operators! {
    BitAnd bitand and,
    BitOr bitor or,
    BitXor bitxor xor,
}
