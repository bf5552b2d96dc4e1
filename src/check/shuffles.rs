//! The opcodes that only move items, for the tools that follow items through a script.

use crate::script::op;

/// For an opcode that only moves items: how many it takes, and which it leaves, deepest first.
pub(super) fn shuffle(opcode: u8) -> Option<(usize, &'static [usize])> {
    Some(match opcode {
        op::DROP => (1, &[]),
        op::DROP2 => (2, &[]),
        op::DUP => (1, &[0, 0]),
        op::DUP2 => (2, &[0, 1, 0, 1]),
        op::DUP3 => (3, &[0, 1, 2, 0, 1, 2]),
        op::NIP => (2, &[1]),
        op::OVER => (2, &[0, 1, 0]),
        op::OVER2 => (4, &[0, 1, 2, 3, 0, 1]),
        op::ROT => (3, &[1, 2, 0]),
        op::ROT2 => (6, &[2, 3, 4, 5, 0, 1]),
        op::SWAP => (2, &[1, 0]),
        op::SWAP2 => (4, &[2, 3, 0, 1]),
        op::TUCK => (2, &[1, 0, 1]),
        _ => return None,
    })
}
