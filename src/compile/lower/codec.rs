//! Conversions between integers and bytes, as the source and the state layout ask for them.

use dashu_int::IBig;

use super::{Affine, Integer, arithmetic, pick};
use crate::artifact::layout::NumberLayout;
use crate::compile::backend;
use crate::compile::lir::{Builder, Graph, Id, Kind, Len};
use crate::ir::Range;
use crate::script::op;

/// `OP_NUM2BIN` for a number of either sign. OP_CAT Layer's SDK lets that opcode clear a sign in
/// the script's own literal, so a number that may be one is copied first.
pub(super) fn padded_signed(lir: &mut Builder, mut number: Id, width: usize) -> Id {
    if may_be_negative_literal(lir, number) {
        let zero = lir.number(0);
        number = lir.op(op::ADD, &[number, zero]);
    }
    lir.padded(number, width)
}

fn may_be_negative_literal(lir: &Graph, id: Id) -> bool {
    let node = &lir[lir.unpinned(id)];
    let is_suspect = |choice: &Id| match lir.as_number(lir.unpinned(*choice)) {
        Some(number) => number < IBig::ZERO,
        None => lir[*choice].is_fixed || lir[lir.unpinned(*choice)].kind == Kind::Choose,
    };
    !node.is_fixed && node.kind == Kind::Choose && node.operands.iter().any(is_suspect)
}

/// `bytes`, followed by as many zeros as make `width`.
pub(crate) fn zero_filled(lir: &mut Builder, bytes: Id, width: usize) -> Id {
    let len = lir[bytes].len;
    let mut zeros = lir.constant(&vec![0; width.saturating_sub(len.min)]);
    if len.exact().is_none() {
        let operands = [lir.number(width), lir.size(bytes)];
        let (missing, nothing) = (lir.op(op::SUB, &operands), lir.number(0));
        zeros = if lir.target.spec().has_num2bin {
            lir.op(op::NUM2BIN, &[nothing, missing])
        } else {
            backend::of(lir.target).split(lir, zeros, &[missing])[0]
        };
    }
    let filled = lir.cat(&[bytes, zeros]);
    lir.with_len(filled, Len::exactly(width))
}

/// A byte string as an unsigned little-endian number.
pub(crate) fn read_unsigned(lir: &mut Builder, bytes: Id) -> Integer {
    if lir[bytes].len.max == 0 {
        return Affine::constant(0).into();
    }
    arithmetic(lir).read_bytes(lir, bytes)
}

/// A number that is known to fit, as `width` unsigned little-endian bytes.
pub(crate) fn write_unsigned(lir: &mut Builder, number: &Integer, width: usize) -> Id {
    let number = arithmetic(lir).within(number.clone(), &Range::unsigned(width));
    match number.range.as_point() {
        Some(only) => {
            lir.constant(&NumberLayout::Unsigned { width, bias: IBig::ZERO }.encode(only))
        }
        None => arithmetic(lir).write_bytes(lir, &number, width),
    }
}

/// The number that state holds in `stored`.
pub(super) fn read_stored(lir: &mut Builder, stored: Id, range: &Range) -> Integer {
    let arithmetic = arithmetic(lir);
    let (number, bias) = match NumberLayout::of(lir.target, range) {
        NumberLayout::Padded { .. } => {
            return Affine::of(lir.op(op::BIN2NUM, &[stored]), range.clone()).into();
        }
        NumberLayout::Unsigned { bias, .. } => (read_unsigned(lir, stored), bias),
        NumberLayout::Biased { bias, .. } => {
            let biased = Affine::of(stored, range.shifted(&bias));
            if arithmetic.is_narrow(range) && arithmetic.is_narrow(&Range::point(bias.clone())) {
                return biased.shifted(&-bias).into();
            }
            (biased.shifted(&-&biased.range.min).into(), -&range.min)
        }
    };
    arithmetic.within(number.shifted(-bias, lir), range)
}

/// The stored form of a number that is known to lie in `range`.
pub(crate) fn write_stored(lir: &mut Builder, number: &Integer, range: &Range) -> Id {
    let (arithmetic, layout) = (arithmetic(lir), NumberLayout::of(lir.target, range));
    let number = arithmetic.within(number.clone(), range);
    if let Some(only) = number.range.as_point() {
        return lir.constant(&layout.encode(only));
    }
    match layout {
        NumberLayout::Unsigned { .. } if number.range.span().is_one() => {
            let Range { min, max } = &number.range;
            let ends = [min, max].map(|end| lir.constant(&layout.encode(end)));
            let is_greater = number.shifted(-min, lir);
            let is_greater = arithmetic.single(lir, &is_greater);
            pick(lir, &is_greater, &ends)
        }
        NumberLayout::Padded { width } => {
            let raw = number.limbs[0].emit(lir);
            if number.range.min < IBig::ZERO {
                padded_signed(lir, raw, width)
            } else {
                lir.padded(raw, width)
            }
        }
        NumberLayout::Unsigned { width, bias } => {
            let biased = number.shifted(bias, lir);
            write_unsigned(lir, &biased, width)
        }
        NumberLayout::Biased { width, bias } => {
            let excess = number.shifted(-&range.min, lir);
            let excess = arithmetic.single(lir, &excess);
            let stored = excess.plus(&Affine::constant(bias + &range.min), lir).emit_minimal(lir);
            lir.with_len(stored, Len::exactly(width))
        }
    }
}
