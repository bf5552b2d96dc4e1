//! Bitwise operations and shifts, each by its own opcode.

use crate::compile::lir::{Builder, Graph, Id, Kind};
use crate::compile::lower::Affine;
use crate::ir::{Direction, Gate};
use crate::script::op;

/// The chain's SDK lets these opcodes write into their first operand, which must therefore be no
/// literal of the script. The scheduler may swap the two, unless the second is fixed.
pub(super) fn bitwise(lir: &mut Builder, gate: Gate, mut operands: [Id; 2]) -> Id {
    operands.sort_by_key(|id| lir[*id].is_fixed);
    let first = copied_if_literal(lir, operands[0]);
    let mut second = operands[1];
    if !lir[second].is_fixed {
        second = copied_if_literal(lir, second);
    }
    let is_all_ones = lir.as_bytes(second).is_some_and(|it| it.iter().all(|byte| *byte == 0xff));
    match gate {
        Gate::Xor if is_all_ones => lir.op(op::INVERT, &[first]),
        Gate::Xor => lir.op(op::XOR, &[first, second]),
        Gate::And => lir.op(op::AND, &[first, second]),
        Gate::Or => lir.op(op::OR, &[first, second]),
    }
}

pub(super) fn shift(lir: &mut Builder, bytes: Id, direction: Direction, count: &Affine) -> Id {
    let opcode = match direction {
        Direction::Left => op::LSHIFT,
        Direction::Right => op::RSHIFT,
    };
    let count = count.emit(lir);
    lir.op(opcode, &[bytes, count])
}

fn copied_if_literal(lir: &mut Builder, id: Id) -> Id {
    if !may_be_literal(lir, id) {
        return id;
    }
    let nothing = lir.constant(&[]);
    lir.op(op::CAT, &[id, nothing])
}

/// Whether `id` may be one of the script's own pushes, or a piece of one.
fn may_be_literal(lir: &Graph, mut id: Id) -> bool {
    loop {
        match lir[id].kind {
            _ if lir[id].is_fixed => return true,
            Kind::Choose => return true,
            Kind::Pin(_) | Kind::Sized(_) | Kind::Slice { .. } | Kind::Split | Kind::Part(_) => {
                id = lir[id].operands[0];
            }
            _ => return false,
        }
    }
}
