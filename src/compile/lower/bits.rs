//! Brings the operands of bitwise operations and shifts to the form that a back end takes.

use dashu_int::IBig;

use super::{Integer, Lowerer, zero_filled};
use crate::artifact::recipe::Function;
use crate::compile::lir::{Id, Len};
use crate::ir::{Direction, Gate};
use crate::script::op;

impl Lowerer<'_> {
    pub(super) fn bitwise(&mut self, gate: Gate, operands: [Id; 2]) -> Id {
        let lir = &mut *self.lir;
        let [left, right] = operands.map(|id| lir[id].len);
        let len = Len { min: left.min.max(right.min), max: left.max.max(right.max) };
        if len.max == 0 {
            return lir.constant(&[]);
        }
        if operands.iter().all(|id| lir[*id].is_fixed) {
            return lir.off_chain(Function::Bitwise(gate), &operands, len);
        }
        let filled = operands.map(|id| zero_filled(lir, id, len.max));
        let result = self.backend.bitwise(lir, gate, filled);
        if len.exact().is_some() {
            return result;
        }
        let sizes = operands.map(|id| lir.size(id));
        let longer = lir.op(op::MAX, &sizes);
        let result = self.backend.split(lir, result, &[longer])[0];
        lir.with_len(result, len)
    }

    pub(super) fn shifted(&mut self, bytes: Id, direction: Direction, mut count: Integer) -> Id {
        let (lir, arithmetic) = (&mut *self.lir, self.backend.arithmetic());
        let bits = IBig::from(8 * lir[bytes].len.max);
        if count.range.min < IBig::ZERO {
            count = arithmetic.extreme(lir, op::MAX, &count, &arithmetic.constant(IBig::ZERO));
        }
        if count.range.max > bits {
            count = arithmetic.extreme(lir, op::MIN, &count, &arithmetic.constant(bits));
        }
        if count.range.max.is_zero() {
            return bytes;
        }
        let count = arithmetic.single(lir, &count);
        self.backend.shift(lir, bytes, direction, &count)
    }
}
