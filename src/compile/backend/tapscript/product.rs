//! Multiplication, which tapscript lacks: it adds and doubles, over bits that the spender gives.

use dashu_int::IBig;
use dashu_int::ops::{BitTest, UnsignedAbs};

use super::digits::off_chain_bits;
use super::limbs::{LIMB_BITS, Limbs, normalised};
use super::suggestions::{all_of, in_range, suggest};
use crate::compile::lir::{Builder, Id, Scope};
use crate::compile::lower::{Affine, Arithmetic, Integer, conjuncts};
use crate::ir::Range;
use crate::script::op;

pub(super) fn zero() -> Integer {
    Limbs.constant(IBig::ZERO)
}

pub(super) fn multiply(lir: &mut Builder, a: &Integer, b: &Integer) -> Integer {
    // These come before the bounds that the work itself suggests.
    let bounds = in_range(lir, a.limbs.iter().chain(&b.limbs));
    let bounds = all_of(lir, bounds);
    let product = long_product(lir, a, b);
    if !Limbs.is_narrow(&product.range) {
        suggest(lir, bounds, product.limbs.iter().filter_map(|limb| limb.raw));
    }
    product
}

/// Long multiplication over the bits by which `b` exceeds its least value.
fn long_product(lir: &mut Builder, a: &Integer, b: &Integer) -> Integer {
    let by_least = times(lir, a, &b.range.min);
    if b.range.as_point().is_some() {
        return by_least;
    }
    let excess = b.shifted(-&b.range.min, lir);
    let mut sum = zero();
    for bit in bits(lir, &excess).iter().rev() {
        let part = Integer::pick(lir, bit, &[zero(), a.clone()]);
        sum = Limbs.add(lir, &sum, &sum);
        sum = Limbs.add(lir, &sum, &part);
    }
    Limbs.within(Limbs.add(lir, &by_least, &sum), &a.range.mul(&b.range))
}

fn times(lir: &mut Builder, number: &Integer, factor: &IBig) -> Integer {
    let by = Range::point(factor.clone());
    let range = number.range.mul(&by);
    if let Some(only) = range.as_point() {
        return Limbs.constant(only.clone());
    }
    if number.limbs.iter().all(|limb| Limbs.is_narrow(&limb.range.mul(&by))) {
        let limbs = number.limbs.iter().map(|limb| limb.scaled(factor, lir)).collect();
        return Integer { limbs, range };
    }
    let (size, mut product) = (factor.unsigned_abs(), number.clone());
    for bit in (0..size.bit_len() - 1).rev() {
        product = Limbs.add(lir, &product, &product);
        if size.bit(bit) {
            product = Limbs.add(lir, &product, number);
        }
    }
    if *factor < IBig::ZERO { product.negated() } else { product }
}

/// The binary digits of a number that is not negative, lowest first.
pub(super) fn bits(lir: &mut Builder, number: &Integer) -> Vec<Affine> {
    let (count, mut bits) = (number.range.bits(), Vec::new());
    for limb in normalised(lir, number, count.div_ceil(LIMB_BITS)).limbs {
        let width = (count - bits.len()).min(LIMB_BITS);
        if width == 1 {
            bits.push(limb);
            continue;
        }
        let whole = limb.emit(lir);
        let hint = |shift: usize| {
            let value = off_chain_bits(lir, whole, shift, Some(1));
            lir.item(value)
        };
        let hints: Vec<Id> = (0..width).map(hint).collect();
        let own: Vec<Affine> =
            hints.iter().map(|hint| Affine::boolean(lir, op::NOTZERO, &[*hint])).collect();
        let bounds = in_range(lir, [&limb]);
        let bounds = all_of(lir, bounds);
        suggest(lir, bounds, hints.iter().copied());
        let sum = own
            .iter()
            .rev()
            .fold(Affine::constant(0), |high, bit| high.plus(&high, lir).plus(bit, lir));
        let is_right = sum.equal(&limb, lir);
        attach_all(lir, &hints, &[is_right]);
        bits.extend(own);
    }
    bits
}

/// Requires all of `conditions` if the script uses any of `hints`. Gives those checks.
pub(super) fn attach_all(lir: &mut Builder, hints: &[Id], conditions: &[Affine]) -> Vec<Id> {
    let mut checks = Vec::new();
    for condition in conditions.iter().filter(|it| **it != Affine::constant(1)) {
        let holds = condition.emit_truth(lir);
        for part in conjuncts(lir, holds) {
            let check = lir.verify(part, Scope::ROOT);
            hints.iter().for_each(|hint| lir.attach(*hint, check));
            checks.push(check);
        }
    }
    checks
}
