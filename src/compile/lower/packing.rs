//! A contract's own state, in which the cells of some arrays may share bytes.

use std::rc::Rc;

use dashu_int::IBig;

use super::{Affine, Lowerer, Repr, write_unsigned};
use crate::artifact::storage::field_width;
use crate::compile::backend;
use crate::compile::lir::{Builder, Id, Len};
use crate::ir::{Contract, Direction, Gate, NodeId, Packing, Range, Type};
use crate::script::op;

/// An array in the form that `packing` describes.
#[derive(Clone, Debug)]
pub(crate) struct Bits {
    pub(super) stored: Id,
    pub(super) packing: Rc<Packing>,
}

/// The state that a coin of `contract` holds as `stored`.
pub(crate) fn own_state(lir: &mut Builder, stored: Id, contract: &Contract) -> Repr {
    if !contract.packs_cells() {
        return Repr::stored(stored, &contract.state);
    }
    let mut end = 0;
    let field = |(ty, packing): (&Type, Option<Packing>)| {
        let width = field_width(lir.target, ty, packing.as_ref());
        let stored = lir.slice(stored, end, width);
        end += width;
        match packing {
            Some(packing) => Repr::Bits(Bits { stored, packing: packing.into() }),
            None => Repr::stored(stored, ty),
        }
    };
    Repr::Parts(contract.stored_fields().map(field).collect())
}

impl Lowerer<'_> {
    /// The stored form of a successor's state.
    pub(crate) fn next_state(&mut self, state: NodeId, contract: &Contract) -> Id {
        if !contract.packs_cells() {
            return self.stored(state, &contract.state);
        }
        let (repr, lir) = (self.repr(state), &mut *self.lir);
        let parts = repr.parts(lir);
        let field = |(part, (ty, packing)): (Repr, (&Type, Option<Packing>))| match packing {
            Some(packing) => {
                part.as_bits(&packing, lir).unwrap_or_else(|| part.joined(&packing, lir))
            }
            None => part.store(ty, lir),
        };
        let pieces = Vec::from_iter(parts.into_iter().zip(contract.stored_fields()).map(field));
        lir.cat(&pieces)
    }
}

impl Repr {
    /// This array as `packing` stores it, if that takes no work on single cells.
    pub(super) fn as_bits(&self, packing: &Packing, lir: &mut Builder) -> Option<Id> {
        match self {
            Repr::Bits(bits) => (*bits.packing == *packing).then_some(bits.stored),
            _ => {
                let ty = Type::array(packing.cell.clone(), packing.length);
                self.is_constant_in(&ty).then(|| self.joined(packing, lir))
            }
        }
    }

    /// An array that is known to fit `packing`, stored cell by cell.
    fn joined(&self, packing: &Packing, lir: &mut Builder) -> Id {
        let cells = self.parts(lir);
        let byte = |own: &[Repr]| {
            let sum = own.iter().enumerate().fold(Affine::constant(0), |sum, (index, cell)| {
                let weight = IBig::ONE << packing.bits_below(index);
                excess(cell, packing, lir).scaled(&weight, lir).plus(&sum, lir)
            });
            write_unsigned(lir, &sum.into(), 1)
        };
        let bytes = Vec::from_iter(cells.chunks(packing.cells_per_byte()).map(byte));
        lir.cat(&bytes)
    }
}

/// How far a cell lies above its least value.
fn excess(cell: &Repr, packing: &Packing, lir: &mut Builder) -> Affine {
    cell.affine(lir).within(&packing.range).shifted(&-packing.range.min())
}

fn moved(lir: &mut Builder, bytes: Id, direction: Direction, count: &Affine) -> Id {
    if *count == Affine::constant(0) {
        return bytes;
    }
    backend::of(lir.target).shift(lir, bytes, direction, count)
}

impl Bits {
    pub(super) fn with(&self, stored: Id) -> Repr {
        Repr::Bits(Bits { stored, packing: self.packing.clone() })
    }

    /// The cell at `index`, in the lowest bits of one byte.
    fn byte(&self, index: &Affine, lir: &mut Builder) -> Id {
        let (bits, start) = (self.packing.bits, index.scaled(&self.packing.bits.into(), lir));
        let first = match start.as_constant().and_then(|start| usize::try_from(start).ok()) {
            Some(start) => {
                let own = lir.slice(self.stored, start / 8, 1);
                moved(lir, own, Direction::Left, &Affine::constant(start % 8))
            }
            None => {
                let all = moved(lir, self.stored, Direction::Left, &start);
                lir.slice(all, 0, 1)
            }
        };
        moved(lir, first, Direction::Right, &Affine::constant(8 - bits))
    }

    /// `index` is known to lie in the array.
    pub(super) fn cell(&self, index: &Affine, lir: &mut Builder) -> Repr {
        let (byte, range) = (self.byte(index, lir), &self.packing.range);
        let excess = Affine::of(lir.op(op::BIN2NUM, &[byte]), Range::new(0, range.span()));
        excess.shifted(range.min()).into()
    }

    /// The array with `new`, which is known to fit, at `index`.
    pub(super) fn updated(&self, index: &Affine, new: &Repr, lir: &mut Builder) -> Repr {
        let (backend, bits, width) =
            (backend::of(lir.target), self.packing.bits, self.packing.width());
        let (new, ones) = (excess(new, &self.packing, lir), (1_u8 << bits) - 1);
        // A cell that becomes all ones or all zeros need not be read first.
        let gate = match new.as_constant() {
            Some(value) if *value == ones.into() => Gate::Or,
            Some(value) if value.is_zero() => Gate::And,
            _ => Gate::Xor,
        };
        let first = if gate == Gate::Xor {
            let bytes = [self.byte(index, lir), write_unsigned(lir, &new.into(), 1)];
            let change = backend.bitwise(lir, Gate::Xor, bytes);
            moved(lir, change, Direction::Left, &Affine::constant(8 - bits))
        } else {
            lir.constant(&[ones << (8 - bits)])
        };
        let (zeros, start) = (lir.constant(&vec![0; width - 1]), index.scaled(&bits.into(), lir));
        let whole = lir.cat(&[first, zeros]);
        let mut mask = moved(lir, whole, Direction::Right, &start);
        if gate == Gate::And {
            let all_ones = lir.constant(&vec![u8::MAX; width]);
            mask = backend.bitwise(lir, Gate::Xor, [mask, all_ones]);
        }
        let stored = backend.bitwise(lir, gate, [self.stored, mask]);
        self.with(lir.with_len(stored, Len::exactly(width)))
    }
}
