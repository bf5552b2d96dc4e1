//! Bitwise operations, shifts and bit tests, on byte strings and on integers that are not negative.

use std::ops::{BitAnd, BitOr, BitXor, Div, Mul, Not, Shl, Shr};

use dashu_int::IBig;

use super::array::list;
use super::expr::{Expr, Like, handle, lit};
use super::scope::{self, Handle};
use super::{Bytes, Int};
use crate::ir::{Direction, Gate, Op, Range, Type};

/// The value of each bit of a byte, from the lowest.
const POWERS: [u8; 8] = [1, 2, 4, 8, 16, 32, 64, 128];
/// A power of two with an exponent up to this is looked up. A greater one is spelled out in bytes.
const MAX_LISTED_EXPONENT: usize = 16;
/// No integer of the language has this many bits.
const MAX_EXPONENT: usize = 1 << 16;

/// A number that refuses the spend if it is negative, and its range.
#[track_caller]
fn natural(number: impl Like<Int>, role: &str) -> (Expr<Int>, Range) {
    let range = |number: Handle| number.ty().and_then(|ty| ty.range()).unwrap_or(Range::point(0));
    let number = handle(number);
    let number = number.bounded(&Type::int(0, range(number).max.max(IBig::ZERO)), role);
    (Expr::wrap(number), range(number))
}

/// Unlike `to_bytes`, it is evaluated only where its result is used.
#[track_caller]
fn written(number: Expr<Int>, width: usize) -> Expr<Bytes> {
    Expr::apply(Op::ToBytes(width), &[number.handle])
}

/// `number`, which never exceeds `most`, with bounds that say so.
#[track_caller]
fn capped(number: Expr<Int>, most: IBig) -> Expr<Int> {
    let is_wider = number.ty().and_then(|ty| ty.range()).is_some_and(|range| range.max > most);
    if is_wider { number.min(most) } else { number }
}

#[track_caller]
fn power_of_two(exponent: Expr<Int>, range: &Range) -> Expr<Int> {
    let Ok(most @ ..MAX_EXPONENT) = usize::try_from(&range.max) else {
        let message = format!("this may shift by {} bits; give the count bounds", range.max);
        return Expr::wrap(scope::fail(message));
    };
    if range.as_point().is_some() {
        // The exponent may still refuse, so it stays a part of the result.
        return exponent + ((IBig::ONE << most) - most);
    }
    if most <= MAX_LISTED_EXPONENT {
        return list((0..=most).map(|exponent| 1_i64 << exponent)).at(exponent);
    }
    let zeros = lit(vec![0_u8; most / 8]).slice(0, exponent / 8);
    capped(zeros.concat(lit(POWERS).slice(exponent % 8, 1)).to_int(), IBig::ONE << most).max(1)
}

#[track_caller]
fn on_integers(gate: Gate, left: Expr<Int>, right: impl Like<Int>) -> Expr<Int> {
    let role = "an operand of a bitwise operation";
    let ((left, a), (right, b)) = (natural(left, role), natural(right, role));
    let bits = a.bits().max(b.bits());
    let (left, right) = (written(left, bits.div_ceil(8)), written(right, bits.div_ceil(8)));
    let most = match gate {
        Gate::And => a.max.min(b.max),
        Gate::Or | Gate::Xor => (IBig::ONE << bits) - 1,
    };
    capped(on_bytes(gate, left, right).to_int(), most)
}

#[track_caller]
fn on_bytes(gate: Gate, left: Expr<Bytes>, right: impl Like<Bytes>) -> Expr<Bytes> {
    let right: Expr<Bytes> = Expr::wrap(handle(right));
    match (left.fixed_length(), right.fixed_length()) {
        (Some(a), Some(b)) if a != b => Expr::wrap(scope::fail(format!(
            "a bitwise operation needs strings of one length, and these have {a} and {b} bytes"
        ))),
        _ => Expr::apply(Op::Bitwise(gate), &[left.handle, right.handle]),
    }
}

/// Whether bit `index % 8` of byte `index / 8` is set, where `masks` has each bit of a byte.
#[track_caller]
fn is_set(bytes: Expr<Bytes>, index: Expr<Int>, masks: [u8; 8]) -> Expr<bool> {
    (bytes.slice(index / 8, 1) & lit(masks).slice(index % 8, 1)).ne([0_u8])
}

impl Expr<Bytes> {
    /// Whether a bit is set. Bit 0 is the first byte's highest, as with `<<` and `>>`. An index
    /// outside the string refuses the spend.
    #[track_caller]
    pub fn bit(self, index: impl Like<Int>) -> Expr<bool> {
        let mut masks = POWERS;
        masks.reverse();
        is_set(self, Expr::wrap(handle(index)), masks)
    }

    /// These bytes from last to first. Their length must be fixed.
    #[track_caller]
    pub fn reversed(self) -> Expr<Bytes> {
        let mut result = self.slice(0, 0);
        for at in (0..self.fixed_length().unwrap_or(0)).rev() {
            result = result.concat(self.slice(at, 1));
        }
        result
    }

    /// The length of a string that can have only one. Any other is a mistake.
    #[track_caller]
    fn fixed_length(self) -> Option<usize> {
        let (min, max) = self.ty()?.lengths()?;
        if min != max {
            scope::fail(format!(
                "this needs a fixed length, and the string has {min} to {max} bytes; narrow it first"
            ));
        }
        (min == max).then_some(min)
    }
}

impl Expr<Int> {
    /// Whether the bit that is worth `2^index` is set. A negative number or index refuses the spend.
    #[track_caller]
    pub fn bit(self, index: impl Like<Int>) -> Expr<bool> {
        let (number, range) = natural(self, "a number whose bit is tested");
        let (index, indexes) = natural(index, "a bit's index");
        // Every index past the number's bits stands for the first of them, which is clear.
        let last = if indexes.max < range.bits().into() { range.bits() - 1 } else { range.bits() };
        is_set(written(number, last / 8 + 1), capped(index, last.into()), POWERS)
    }
}

impl Not for Expr<Bytes> {
    type Output = Expr<Bytes>;

    #[track_caller]
    fn not(self) -> Expr<Bytes> {
        self ^ vec![0xff_u8; self.fixed_length().unwrap_or(0)]
    }
}

impl<R: Like<Int>> Shl<R> for Expr<Int> {
    type Output = Expr<Int>;

    #[track_caller]
    fn shl(self, count: R) -> Expr<Int> {
        let (count, counts) = natural(count, "a shift's count");
        natural(self, "a shifted number").0.mul(power_of_two(count, &counts))
    }
}

impl<R: Like<Int>> Shr<R> for Expr<Int> {
    type Output = Expr<Int>;

    #[track_caller]
    fn shr(self, count: R) -> Expr<Int> {
        let (number, range) = natural(self, "a shifted number");
        let (count, counts) = natural(count, "a shift's count");
        // Shifting out all the bits leaves zero, as any greater count would.
        let counts = counts.lesser(&Range::point(range.bits()));
        number.div(power_of_two(capped(count, counts.max.clone()), &counts))
    }
}

macro_rules! gates {
    ($($operator:ident $method:ident $gate:ident,)*) => {$(
        impl<R: Like<Int>> $operator<R> for Expr<Int> {
            type Output = Expr<Int>;

            #[track_caller]
            fn $method(self, other: R) -> Expr<Int> {
                on_integers(Gate::$gate, self, other)
            }
        }

        impl<R: Like<Bytes>> $operator<R> for Expr<Bytes> {
            type Output = Expr<Bytes>;

            #[track_caller]
            fn $method(self, other: R) -> Expr<Bytes> {
                on_bytes(Gate::$gate, self, other)
            }
        }
    )*};
}

gates! {
    BitAnd bitand And,
    BitOr bitor Or,
    BitXor bitxor Xor,
}

macro_rules! shifts {
    ($($operator:ident $method:ident $direction:ident,)*) => {$(
        impl<R: Like<Int>> $operator<R> for Expr<Bytes> {
            type Output = Expr<Bytes>;

            #[track_caller]
            fn $method(self, count: R) -> Expr<Bytes> {
                let (count, _) = natural(count, "a shift's count");
                Expr::apply(Op::Shift(Direction::$direction), &[self.handle, count.handle])
            }
        }
    )*};
}

shifts! {
    Shl shl Left,
    Shr shr Right,
}
