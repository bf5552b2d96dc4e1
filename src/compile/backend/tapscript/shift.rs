//! Shifts of byte strings, by cutting and doubling.

use dashu_int::IBig;

use super::digits::digit;
use super::hints;
use super::limbs::LIMB_BYTES;
use super::product::bits;
use crate::compile::lir::{Builder, Id, Len};
use crate::compile::lower::{Affine, Integer, write_unsigned, zero_filled};
use crate::ir::Direction;

/// The bits of a count that move bits within a byte.
const FINE_BITS: usize = 3;

/// Either shift reads a window of the bytes with zeros around them. The window's offset in whole
/// bytes is a cut, and the rest a shift to the left by at most seven bits.
pub(super) fn shift(lir: &mut Builder, bytes: Id, direction: Direction, count: &Affine) -> Id {
    let len = lir[bytes].len;
    let filled = zero_filled(lir, bytes, len.max);
    let reach = usize::try_from(&count.range.max).map_or(len.max, |most| most.div_ceil(8));
    let (before, after, offset) = match direction {
        Direction::Left => (0, reach + 1, count.clone()),
        Direction::Right => (reach, 1, count.negated().shifted(&(8 * reach).into())),
    };
    let [before, after] = [before, after].map(|zeros| lir.constant(&vec![0; zeros]));
    let padded = lir.cat(&[before, filled, after]);
    let (source, start, fine) = match offset.as_constant().and_then(|it| usize::try_from(it).ok()) {
        Some(offset) => {
            let fine = (0..FINE_BITS).map(|bit| Affine::constant(offset >> bit & 1));
            (padded, offset / 8, fine.collect())
        }
        None => {
            let mut fine = bits(lir, &offset.into());
            let coarse = fine.split_off(FINE_BITS.min(fine.len()));
            let start = (coarse.iter().rev())
                .fold(Affine::constant(0), |high, bit| high.plus(&high, lir).plus(bit, lir));
            let lengths = [start.emit(lir), lir.number(len.max + 1)];
            let window = hints::split(lir, padded, &lengths)[1];
            (lir.with_len(window, Len::exactly(len.max + 1)), 0, fine)
        }
    };
    let mut window: Vec<Id> = (0..=len.max).map(|at| lir.slice(source, start + at, 1)).collect();
    if fine.iter().any(|bit| *bit != Affine::constant(0)) {
        shift_finely(lir, &mut window, &fine);
    }
    let mut result = lir.cat(&window[..len.max]);
    if len.exact().is_none() {
        let size = lir.size(bytes);
        result = hints::split(lir, result, &[size])[0];
    }
    lir.with_len(result, len)
}

/// Multiplies big-endian `bytes` by a power of two, whose exponent has these bits. Two bytes at a
/// time leave room in a limb for what they carry.
fn shift_finely(lir: &mut Builder, bytes: &mut [Id], exponent: &[Affine]) {
    let mut carry = Affine::constant(0);
    for chunk in bytes.rchunks_mut(LIMB_BYTES - 1) {
        chunk.reverse();
        let (width, joined) = (chunk.len(), lir.cat(chunk));
        let mut number = digit(lir, joined, width);
        for (place, bit) in exponent.iter().enumerate() {
            let scaled = number.scaled(&(IBig::ONE << (1 << place)), lir);
            number = match bit.as_constant() {
                Some(bit) if bit.is_zero() => number,
                Some(_) => scaled,
                None => Integer::pick(lir, bit, &[number.into(), scaled.into()]).limb(0),
            };
        }
        let total = number.plus(&carry, lir);
        let written = write_unsigned(lir, &total.into(), width + 1);
        chunk.iter_mut().enumerate().for_each(|(at, byte)| *byte = lir.slice(written, at, 1));
        chunk.reverse();
        let high = lir.slice(written, width, 1);
        carry = digit(lir, high, 1);
    }
}
