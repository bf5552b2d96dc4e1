//! Integer expressions. They never wrap, and division truncates toward zero.

use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use dashu_int::IBig;

use super::expr::{Expr, IntoExpr, Like, handle};
use super::scope::{self, Handle};
use super::{Bytes, Int};
use crate::ir::{Op, Range, Type, Value};

/// A Rust integer that can stand in an expression. `u8` cannot, since `[u8; N]` is a byte string.
pub trait Literal: Into<IBig> {}

macro_rules! literals {
    ($($host:ty),*) => {$(impl Literal for $host {})*};
}

literals!(i8, i16, i32, i64, i128, isize, u16, u32, u64, u128, usize, IBig);

impl<I: Literal> IntoExpr for I {
    type Kind = Int;

    fn into_expr(self) -> Expr<Int> {
        let number: IBig = self.into();
        let ty: Type = Type::Int(Range::point(number.clone()));
        Expr::wrap(Handle::constant(Value::Int(number), ty))
    }
}

#[track_caller]
fn arithmetic(op: Op, left: impl Like<Int>, right: impl Like<Int>) -> Expr<Int> {
    let operands: [Handle; 2] = [handle(left), handle(right)];
    if matches!(op, Op::Div | Op::Rem) && operands[1].literal() == Some(Value::Int(IBig::ZERO)) {
        return Expr::wrap(scope::fail("the divisor is always zero".into()));
    }
    Expr::apply(op, &operands)
}

/// The lesser of two integers.
#[track_caller]
pub fn min(left: impl Like<Int>, right: impl Like<Int>) -> Expr<Int> {
    arithmetic(Op::Min, left, right)
}

/// The greater of two integers.
#[track_caller]
pub fn max(left: impl Like<Int>, right: impl Like<Int>) -> Expr<Int> {
    arithmetic(Op::Max, left, right)
}

/// An integer without its sign.
#[track_caller]
pub fn abs(number: impl Like<Int>) -> Expr<Int> {
    Expr::apply(Op::Abs, &[handle(number)])
}

/// `start <= number & number < end`, as `OP_WITHIN` has it.
#[track_caller]
pub fn within(number: impl Like<Int>, start: impl Like<Int>, end: impl Like<Int>) -> Expr<bool> {
    let number: Expr<Int> = Expr::wrap(handle(number));
    number.ge(start) & number.lt(end)
}

impl Expr<Int> {
    /// `self < other`.
    #[track_caller]
    pub fn lt(self, other: impl Like<Int>) -> Expr<bool> {
        Expr::apply(Op::Lt, &[self.handle, handle(other)])
    }

    /// `self <= other`.
    #[track_caller]
    pub fn le(self, other: impl Like<Int>) -> Expr<bool> {
        Expr::apply(Op::Le, &[self.handle, handle(other)])
    }

    /// `self > other`.
    #[track_caller]
    pub fn gt(self, other: impl Like<Int>) -> Expr<bool> {
        Expr::apply(Op::Lt, &[handle(other), self.handle])
    }

    /// `self >= other`.
    #[track_caller]
    pub fn ge(self, other: impl Like<Int>) -> Expr<bool> {
        Expr::apply(Op::Le, &[handle(other), self.handle])
    }

    /// See [`min`].
    #[track_caller]
    pub fn min(self, other: impl Like<Int>) -> Expr<Int> {
        min(self, other)
    }

    /// See [`max`].
    #[track_caller]
    pub fn max(self, other: impl Like<Int>) -> Expr<Int> {
        max(self, other)
    }

    /// This number, raised to `least` and then lowered to `most`.
    #[track_caller]
    pub fn clamp(self, least: impl Like<Int>, most: impl Like<Int>) -> Expr<Int> {
        self.max(least).min(most)
    }

    /// `self * factor / divisor`. The product is exact, so only the quotient is truncated.
    #[track_caller]
    pub fn mul_div(self, factor: impl Like<Int>, divisor: impl Like<Int>) -> Expr<Int> {
        self * factor / divisor
    }

    /// See [`abs`].
    #[track_caller]
    pub fn abs(self) -> Expr<Int> {
        abs(self)
    }

    /// See [`within`].
    #[track_caller]
    pub fn within(self, start: impl Like<Int>, end: impl Like<Int>) -> Expr<bool> {
        within(self, start, end)
    }

    /// This number in `width` bytes, unsigned and little-endian. One that does not fit refuses the
    /// spend, as with [`narrow`](Expr::narrow).
    #[track_caller]
    pub fn to_bytes(self, width: usize) -> Expr<Bytes> {
        Expr::wrap(Handle::new(Op::ToBytes(width), &[self.handle]).kept())
    }
}

impl Neg for Expr<Int> {
    type Output = Expr<Int>;

    #[track_caller]
    fn neg(self) -> Expr<Int> {
        arithmetic(Op::Sub, 0, self)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident,)*) => {$(
        impl<R: Like<Int>> $operator<R> for Expr<Int> {
            type Output = Expr<Int>;

            #[track_caller]
            fn $method(self, other: R) -> Expr<Int> {
                arithmetic(Op::$operator, self, other)
            }
        }

        impl $operator<Expr<Int>> for i64 {
            type Output = Expr<Int>;

            #[track_caller]
            fn $method(self, other: Expr<Int>) -> Expr<Int> {
                arithmetic(Op::$operator, self, other)
            }
        }
    )*};
}

operators! {
    Add add,
    Sub sub,
    Mul mul,
    Div div,
    Rem rem,
}
