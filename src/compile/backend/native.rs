//! Arithmetic for a chain whose opcodes take integers of any size. Each integer is one limb.

use dashu_int::IBig;

use super::{flatten, hoist, offsets, reuse, zeros};
use crate::compile::Level;
use crate::compile::lir::{Builder, Id};
use crate::compile::lower::{Affine, Argument, Arithmetic, Checks, Integer, Lowerer, bounded_item};
use crate::ir::{NodeId, Range};
use crate::script::op;

pub(super) struct Native;

/// The last rewrites of a graph for such a chain. Gives the new root.
pub(super) fn finish(lir: &mut Builder, root: Id, level: Level) -> Id {
    if !level.is_optimised() {
        return root;
    }
    let root = reuse::reuse_candidates(lir, root);
    let root = hoist::hoist_checks(lir, root);
    let root = offsets::share_differences(lir, root);
    let root = if lir.forms.is_flattened { flatten::flatten_branches(lir, root) } else { root };
    zeros::merge_checks(lir, root)
}

fn emit_both(lir: &mut Builder, a: &Integer, b: &Integer) -> [Id; 2] {
    [a.limbs[0].emit(lir), b.limbs[0].emit(lir)]
}

impl Arithmetic for Native {
    fn is_narrow(&self, _: &Range) -> bool {
        true
    }

    fn constant(&self, value: IBig) -> Integer {
        Affine::constant(value).into()
    }

    fn within(&self, number: Integer, range: &Range) -> Integer {
        let range = number.range.meet(range).unwrap_or_else(|| Range::point(range.min.clone()));
        match range.as_point() {
            Some(only) => self.constant(only.clone()),
            None => Integer { limbs: vec![number.limb(0).within(&range)], range },
        }
    }

    fn single(&self, _: &mut Builder, number: &Integer) -> Affine {
        number.limb(0).within(&number.range)
    }

    fn add(&self, lir: &mut Builder, a: &Integer, b: &Integer) -> Integer {
        let (sum, range) = (a.limbs[0].plus(&b.limbs[0], lir), a.range.add(&b.range));
        self.within(Integer { limbs: vec![sum], range: range.clone() }, &range)
    }

    fn multiply(&self, lir: &mut Builder, a: &Integer, b: &Integer) -> Integer {
        let (by_least, range) = (a.limbs[0].scaled(&b.range.min, lir), a.range.mul(&b.range));
        if b.range.as_point().is_some() {
            return Integer { limbs: vec![by_least], range };
        }
        let operands = emit_both(lir, a, b);
        Affine::of(lir.op(op::MUL, &operands), range).into()
    }

    fn divide(&self, lowerer: &mut Lowerer<'_>, operands: [NodeId; 2]) -> [Integer; 2] {
        let ([a, b], lir) = (operands.map(|id| lowerer.integer(id)), &mut *lowerer.lir);
        let operands = emit_both(lir, &a, &b);
        [(op::DIV, a.range.div(&b.range)), (op::MOD, a.range.rem(&b.range))]
            .map(|(opcode, range)| Affine::of(lir.op(opcode, &operands), range).into())
    }

    fn less(&self, lir: &mut Builder, a: &Integer, b: &Integer) -> Affine {
        if a.range.max < b.range.min || a.range.min >= b.range.max {
            return Affine::constant(a.range.max < b.range.min);
        }
        a.limbs[0].less(&b.limbs[0], lir)
    }

    fn equal(&self, lir: &mut Builder, a: &Integer, b: &Integer) -> Affine {
        if a.range.meet(&b.range).is_none() {
            return Affine::constant(0);
        }
        self.single(lir, a).equal(&self.single(lir, b), lir)
    }

    fn extreme(&self, lir: &mut Builder, opcode: u8, a: &Integer, b: &Integer) -> Integer {
        let range =
            if opcode == op::MIN { a.range.lesser(&b.range) } else { a.range.greater(&b.range) };
        let operands = emit_both(lir, a, b);
        Affine::of(lir.op(opcode, &operands), range).into()
    }

    fn abs(&self, lir: &mut Builder, number: &Integer) -> Integer {
        if number.range.min >= IBig::ZERO {
            return number.clone();
        }
        let signed = number.limbs[0].emit_truth(lir);
        Affine::of(lir.op(op::ABS, &[signed]), number.range.abs()).into()
    }

    fn read_bytes(&self, lir: &mut Builder, bytes: Id) -> Integer {
        let (range, sign) = (Range::unsigned(lir[bytes].len.max), lir.constant(&[0]));
        let signed = lir.cat(&[bytes, sign]);
        Affine::of(lir.op(op::BIN2NUM, &[signed]), range).into()
    }

    fn write_bytes(&self, lir: &mut Builder, number: &Integer, width: usize) -> Id {
        let raw = number.limbs[0].emit(lir);
        let signed = lir.padded(raw, width.max(number.range.bits() / 8 + 1));
        lir.slice(signed, 0, width)
    }

    fn prop(&self, lir: &mut Builder, value: Id, range: &Range) -> Integer {
        match range.as_point() {
            Some(only) => self.constant(only.clone()),
            None => Affine::of(bounded_item(lir, value, range), range.clone()).into(),
        }
    }

    fn argument(
        &self,
        lir: &mut Builder,
        argument: &Argument,
        checks: &mut Checks,
    ) -> (Integer, Id) {
        argument.as_one_item(lir, checks)
    }

    fn lock_operand(&self, lir: &mut Builder, until: &Integer) -> Id {
        until.limbs[0].emit(lir)
    }
}
