//! How a wide integer gets into limbs, from bytes or from the spender, and back into bytes.

use dashu_int::IBig;

use super::limbs::{
    LIMB_BITS, LIMB_BYTES, Limbs, above, digit_range, from_limbs, limb_count, normalised,
};
use crate::artifact::recipe::{Function, Source};
use crate::compile::lir::{Builder, Id, Len, Scope};
use crate::compile::lower::{
    Affine, Argument, Arithmetic, Checks, Integer, bounded_item, zero_filled,
};
use crate::ir::Range;
use crate::script::op;

/// At most three bytes as a number. A 1 after them makes a minimal script number of any bytes.
pub(super) fn digit(lir: &mut Builder, bytes: Id, width: usize) -> Affine {
    let marker = lir.number(1);
    let (marked, base) = (lir.op(op::CAT, &[bytes, marker]), IBig::ONE << (8 * width));
    Affine::of(marked, Range::unsigned(width).shifted(&base)).shifted(&-base)
}

/// The inverse of [`digit`]: a hint, unless the number came from bytes.
fn digit_bytes(lir: &mut Builder, number: &Affine, width: usize) -> Id {
    if let Some([bytes, _]) = number.raw.and_then(|raw| lir.operands(raw, op::CAT))
        && lir[bytes].len == Len::exactly(width)
        && *number == digit(lir, bytes, width).within(&number.range)
    {
        return bytes;
    }
    let whole = number.emit(lir);
    let value = off_chain_bytes(lir, whole, width);
    if lir[value].is_fixed {
        return value;
    }
    let item = lir.item(value);
    let bytes = lir.sized(item, width);
    let is_right = digit(lir, bytes, width).equal(number, lir).emit_truth(lir);
    let check = lir.verify(is_right, Scope::ROOT);
    lir.attach(item, check);
    bytes
}

pub(super) fn read_bytes(lir: &mut Builder, bytes: Id) -> Integer {
    let width = lir[bytes].len.max;
    let bytes = zero_filled(lir, bytes, width);
    let limb = |start: usize| {
        let length = LIMB_BYTES.min(width - start);
        let piece = lir.slice(bytes, start, length);
        digit(lir, piece, length)
    };
    from_limbs((0..width).step_by(LIMB_BYTES).map(limb).collect())
}

pub(super) fn write_bytes(lir: &mut Builder, number: &Integer, width: usize) -> Id {
    let limbs = normalised(lir, number, width.div_ceil(LIMB_BYTES)).limbs;
    let piece = |(index, limb): (usize, &Affine)| {
        digit_bytes(lir, limb, LIMB_BYTES.min(width - LIMB_BYTES * index))
    };
    let pieces: Vec<Id> = limbs.iter().enumerate().map(piece).collect();
    lir.cat(&pieces)
}

/// The spender's `value`, as limbs wide enough for `range`. Each limb is checked, so the result
/// lies in the range that it states, which may be wider than `range`. Its items join `items`.
pub(super) fn hinted(lir: &mut Builder, value: Id, range: &Range, items: &mut Vec<Id>) -> Integer {
    if let Some(only) = range.as_point() {
        return Limbs.constant(only.clone());
    }
    let (top, mut limbs) = (limb_count(range) - 1, Vec::new());
    for index in 0..top {
        let part = off_chain_bits(lir, value, LIMB_BITS * index, Some(LIMB_BITS));
        if lir[part].is_fixed {
            limbs.push(Affine::of(part, digit_range()));
            continue;
        }
        let bytes = off_chain_bytes(lir, part, LIMB_BYTES);
        let item = lir.item(bytes);
        let bytes = lir.sized(item, LIMB_BYTES);
        items.push(item);
        limbs.push(digit(lir, bytes, LIMB_BYTES));
    }
    let (high, bounds) = (off_chain_bits(lir, value, LIMB_BITS * top, None), above(range, top));
    let item = bounded_item(lir, high, &bounds);
    items.push(item);
    limbs.push(Affine::of(item, bounds));
    from_limbs(limbs)
}

/// An argument that takes several limbs, and its whole value as those give it.
pub(super) fn wide_argument(
    lir: &mut Builder,
    Argument { index, range, .. }: &Argument,
    checks: &mut Checks,
) -> (Integer, Id) {
    let value = lir.source(Source::Arg(*index), Len::up_to(range.bits() / 8 + 1));
    // A range of one value still needs its items, so that another value is refused.
    let room = range.join(&range.shifted(&range.span().is_zero().into()));
    let mut items = Vec::new();
    let number = hinted(lir, value, &room, &mut items);
    let [min, max] = [&range.min, &range.max].map(|end| Limbs.constant(end.clone()));
    let sides = [Limbs.less(lir, &number, &min).not(), Limbs.less(lir, &max, &number).not()];
    let is_within = Affine::connect(lir, op::BOOLAND, &sides);
    checks.require(lir, &is_within);
    // Every item is sent and checked even if nothing reads it, so that observers have the value.
    for limb in number.limbs.iter().filter_map(|limb| limb.raw) {
        checks.effects.push(lir.operands(limb, op::CAT).map_or(limb, |[sized, _marker]| sized));
    }
    checks.effects.extend(items.last());
    let whole = number.off_chain(lir);
    (Limbs.within(number, range), whole)
}

/// The spender's `value` divided by `2^shift`. With `bits`, only that many of its lowest.
pub(super) fn off_chain_bits(
    lir: &mut Builder,
    value: Id,
    shift: usize,
    bits: Option<usize>,
) -> Id {
    let len = Len::up_to(bits.map_or(4, |bits| bits / 8 + 1));
    let mut by_power = |function: Function, value: Id, power: usize| {
        let divisor = lir.number(IBig::ONE << power);
        lir.off_chain(function, &[value, divisor], len)
    };
    let high = if shift > 0 { by_power(Function::Floor, value, shift) } else { value };
    bits.map_or(high, |bits| by_power(Function::Modulo, high, bits))
}

fn off_chain_bytes(lir: &mut Builder, value: Id, width: usize) -> Id {
    let room = lir.number(width + 1);
    let padded = lir.off_chain(Function::Pad, &[value, room], Len::exactly(width + 1));
    lir.slice(padded, 0, width)
}
