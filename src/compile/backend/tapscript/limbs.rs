//! Integers too wide for an operand of four bytes, as limbs in base 2^24.
//!
//! A limb may grow past the base, or below zero, so carries wait until they are needed. A limb
//! within `0..BASE` is a *digit*, and a number is *normal* when all but its top limb are digits.

use dashu_int::IBig;
use dashu_int::ops::{DivEuclid, RemEuclid};

use super::{digits, product, quotient};
use crate::artifact::recipe::Function;
use crate::compile::backend::native::Native;
use crate::compile::lir::{Builder, Id, Len};
use crate::compile::lower::{
    Affine, Argument, Arithmetic, Checks, Integer, Lowerer, range_check, write_unsigned,
};
use crate::ir::{NodeId, Range};
use crate::script::op;

pub(super) use crate::compile::lower::{BASE, LIMB_BITS, LIMB_BYTES};
/// The greatest magnitude of a limb, which leaves room for a carry within four bytes.
const MAX_LIMB: i64 = 127 * BASE - 256;
/// The widest range of a limb whose carry, raised above zero, is one byte.
const MAX_SPAN: i64 = 125 * BASE;
/// A carry that could take more comparisons than these is a hint instead: the first where its digit
/// is wanted too, and the second where it is not.
const COMPARED_WITH_DIGIT: u8 = 1;
const COMPARED_ALONE: u8 = 3;

pub(super) struct Limbs;

pub(super) fn digit_range() -> Range {
    Range::unsigned(LIMB_BYTES)
}

/// What remains of `range` above its lowest `limbs` limbs.
pub(super) fn above(range: &Range, limbs: usize) -> Range {
    Range::new(&range.min >> (LIMB_BITS * limbs), &range.max >> (LIMB_BITS * limbs))
}

pub(super) fn limb_count(range: &Range) -> usize {
    if Limbs.is_narrow(range) { 1 } else { range.bits().div_ceil(LIMB_BITS) }
}

/// Limbs with no more known of their sum than their own ranges give.
pub(super) fn from_limbs(limbs: Vec<Affine>) -> Integer {
    let base = Range::point(BASE);
    let range = limbs.iter().rev().fold(Range::point(0), |high, it| high.mul(&base).add(&it.range));
    Integer { limbs, range }
}

/// Exactly `count` limbs, all but the top one digits. The top one must be able to hold the rest.
pub(super) fn normalised(lir: &mut Builder, number: &Integer, count: usize) -> Integer {
    carried_through(lir, number, count, COMPARED_WITH_DIGIT)
}

fn carried_through(lir: &mut Builder, number: &Integer, count: usize, compared: u8) -> Integer {
    let top = count.max(number.limbs.len()) - 1;
    let (mut limbs, mut carry) = (Vec::new(), Affine::constant(0));
    for index in 0..top {
        let total = number.limb(index).plus(&carry, lir);
        let digit;
        (digit, carry) = carried(lir, &total, compared);
        limbs.push(digit);
    }
    let mut high = number.limb(top).plus(&carry, lir).within(&above(&number.range, top));
    for index in (count - 1..top).rev() {
        let shifted = high.scaled(&BASE.into(), lir);
        high = shifted.plus(&limbs[index], lir).within(&above(&number.range, index));
    }
    limbs.truncate(count - 1);
    limbs.push(high);
    Integer { limbs, range: number.range.clone() }
}

/// The same number, with a carry out of each limb whose position and range do not `suit`.
fn eased(lir: &mut Builder, number: &Integer, suit: impl Fn(usize, &Range) -> bool) -> Integer {
    let (mut limbs, mut carry) = (Vec::new(), Affine::constant(0));
    while limbs.len() < number.limbs.len() || carry != Affine::constant(0) {
        let total = number.limb(limbs.len()).plus(&carry, lir);
        let is_small = total.range.magnitude() <= BASE.into();
        let limb;
        (limb, carry) = if is_small || suit(limbs.len(), &total.range) {
            (total, Affine::constant(0))
        } else {
            carried(lir, &total, COMPARED_WITH_DIGIT)
        };
        limbs.push(limb);
    }
    Integer { limbs, range: number.range.clone() }
}

/// The lowest digit of `total`, and what it carries. That takes at most so many comparisons.
fn carried(lir: &mut Builder, total: &Affine, compared: u8) -> (Affine, Affine) {
    if let Some(constant) = total.as_constant() {
        let base = IBig::from(BASE);
        return (
            Affine::constant(constant.rem_euclid(&base)),
            Affine::constant(constant.div_euclid(&base)),
        );
    }
    let carries = above(&total.range, 1);
    let digit_without = |whole: &Affine, lir: &mut Builder| {
        let possible = total.range.sub(&whole.range).meet(&digit_range());
        total.plus_within(&whole.negated(), &possible.unwrap_or_else(digit_range), lir)
    };
    if let Some(steps) = u8::try_from(carries.span()).ok().filter(|steps| *steps <= compared) {
        let mut carry = Affine::constant(carries.min.clone());
        for step in 1..=steps {
            let is_below = total.less(&Affine::constant((&carries.min + step) * BASE), lir);
            carry = carry.plus(&is_below.not(), lir);
        }
        return (digit_without(&carry.scaled(&BASE.into(), lir), lir), carry);
    }
    // The hint is above zero, so three zero bytes before it make it count in units of the base.
    let lift = (IBig::ONE - &carries.min).max(IBig::ZERO);
    let operands = [total.emit(lir), lir.number(BASE)];
    let operands =
        [lir.off_chain(Function::Floor, &operands, Len::up_to(2)), lir.number(lift.clone())];
    let value = lir.off_chain(Function::Add, &operands, Len::up_to(2));
    let hint = lir.item(value);
    let carry = Affine::of(hint, carries.shifted(&lift)).shifted(&-lift);
    let whole = carry.after_zeros(LIMB_BYTES, lir, Affine::emit);
    let digit = digit_without(&whole.unwrap_or_else(|| carry.scaled(&BASE.into(), lir)), lir);
    // Only the right carry leaves a digit.
    let allowed = digit.raw_range(&digit_range());
    let check = match digit.raw.filter(|_| Limbs.is_narrow(&allowed)) {
        Some(raw) => range_check(lir, &Affine::of(raw, allowed.clone()), &allowed),
        None => range_check(lir, &digit, &digit_range()),
    };
    lir.attach(hint, check);
    (digit, carry)
}

fn is_single(a: &Integer, b: &Integer) -> bool {
    a.limbs.len() == 1 && b.limbs.len() == 1
}

impl Arithmetic for Limbs {
    fn is_narrow(&self, range: &Range) -> bool {
        range.magnitude() <= MAX_LIMB.into()
    }

    fn constant(&self, value: IBig) -> Integer {
        let range = Range::point(value);
        let count = limb_count(&range);
        let limb = |index: usize| match above(&range, index).min {
            top if index == count - 1 => Affine::constant(top),
            rest => Affine::constant(rest.rem_euclid(IBig::from(BASE))),
        };
        Integer { limbs: (0..count).map(limb).collect(), range }
    }

    fn within(&self, mut number: Integer, range: &Range) -> Integer {
        number.range = number.range.meet(range).unwrap_or_else(|| Range::point(range.min.clone()));
        if let Some(only) = number.range.as_point() {
            return self.constant(only.clone());
        }
        let top = number.limbs.len() - 1;
        let is_normal = number.limbs[..top].iter().all(|limb| digit_range().covers(&limb.range));
        if is_normal {
            number.limbs[top] = number.limb(top).within(&above(&number.range, top));
        }
        number
    }

    fn single(&self, lir: &mut Builder, number: &Integer) -> Affine {
        normalised(lir, number, 1).limb(0)
    }

    fn add(&self, lir: &mut Builder, a: &Integer, b: &Integer) -> Integer {
        let range = a.range.add(&b.range);
        let is_one_limb = is_single(a, b) && self.is_narrow(&a.limb(0).range.add(&b.limb(0).range));
        let fits =
            |sum: Range| is_one_limb || self.is_narrow(&sum) && sum.span() <= MAX_SPAN.into();
        // Carries are made only where a sum would not fit, and on both sides only if need be.
        let sides = if a.limbs == b.limbs {
            let half = eased(lir, a, |_, own| fits(own.add(own)));
            [half.clone(), half]
        } else {
            let first = eased(lir, a, |at, own| {
                fits(own.add(&b.limb(at).range)) || own.magnitude() <= (2 * BASE).into()
            });
            let second = eased(lir, b, |at, own| fits(own.add(&first.limb(at).range)));
            [first, second]
        };
        let count = sides[0].limbs.len().max(sides[1].limbs.len());
        let limbs = (0..count).map(|at| sides[0].limb(at).plus(&sides[1].limb(at), lir)).collect();
        self.within(Integer { limbs, range: range.clone() }, &range)
    }

    fn multiply(&self, lir: &mut Builder, a: &Integer, b: &Integer) -> Integer {
        product::multiply(lir, a, b)
    }

    fn divide(&self, lowerer: &mut Lowerer<'_>, operands: [NodeId; 2]) -> [Integer; 2] {
        quotient::divide(lowerer, operands)
    }

    fn less(&self, lir: &mut Builder, a: &Integer, b: &Integer) -> Affine {
        if a.range.max < b.range.min || a.range.min >= b.range.max || is_single(a, b) {
            return Native.less(lir, a, b);
        }
        let difference = self.add(lir, a, &b.negated());
        let count = difference.limbs.len();
        let top = carried_through(lir, &difference, count, COMPARED_ALONE).limb(count - 1);
        top.less(&Affine::constant(0), lir)
    }

    fn equal(&self, lir: &mut Builder, a: &Integer, b: &Integer) -> Affine {
        if a.range.meet(&b.range).is_none() {
            return Affine::constant(0);
        }
        let count = a.limbs.len().max(b.limbs.len());
        let [a, b] = [a, b].map(|number| normalised(lir, number, count));
        let limbs: Vec<Affine> =
            a.limbs.iter().zip(&b.limbs).map(|(a, b)| a.equal(b, lir)).collect();
        Affine::connect(lir, op::BOOLAND, &limbs)
    }

    fn extreme(&self, lir: &mut Builder, opcode: u8, a: &Integer, b: &Integer) -> Integer {
        if is_single(a, b) {
            return Native.extreme(lir, opcode, a, b);
        }
        let is_less = self.less(lir, a, b);
        let (position, range) = match opcode {
            op::MIN => (is_less.not(), a.range.lesser(&b.range)),
            _ => (is_less, a.range.greater(&b.range)),
        };
        self.within(Integer::pick(lir, &position, &[a.clone(), b.clone()]), &range)
    }

    fn abs(&self, lir: &mut Builder, number: &Integer) -> Integer {
        if number.range.min >= IBig::ZERO || number.limbs.len() == 1 {
            return Native.abs(lir, number);
        }
        let is_negative = self.less(lir, number, &self.constant(IBig::ZERO));
        let chosen = Integer::pick(lir, &is_negative, &[number.clone(), number.negated()]);
        self.within(chosen, &number.range.abs())
    }

    fn read_bytes(&self, lir: &mut Builder, bytes: Id) -> Integer {
        digits::read_bytes(lir, bytes)
    }

    fn write_bytes(&self, lir: &mut Builder, number: &Integer, width: usize) -> Id {
        digits::write_bytes(lir, number, width)
    }

    fn prop(&self, lir: &mut Builder, value: Id, range: &Range) -> Integer {
        digits::hinted(lir, value, range, &mut Vec::new())
    }

    fn argument(
        &self,
        lir: &mut Builder,
        argument: &Argument,
        checks: &mut Checks,
    ) -> (Integer, Id) {
        if self.is_narrow(&argument.range) {
            argument.as_one_item(lir, checks)
        } else {
            digits::wide_argument(lir, argument, checks)
        }
    }

    fn lock_operand(&self, lir: &mut Builder, until: &Integer) -> Id {
        if self.is_narrow(&until.range) {
            return self.single(lir, until).emit(lir);
        }
        // A time's top limb is never zero, so after the low bytes it makes a minimal number.
        let limbs = normalised(lir, until, 2).limbs;
        let low = write_unsigned(lir, &limbs[0].clone().into(), LIMB_BYTES);
        let high = limbs[1].emit_minimal(lir);
        lir.cat(&[low, high])
    }
}
