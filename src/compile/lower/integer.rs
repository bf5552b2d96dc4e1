//! Integers of any range, and what a back end must be able to do with them.

use dashu_int::IBig;

use super::choice::pick_affine;
use super::{Affine, Argument, Checks, Lowerer};
use crate::artifact::recipe::Function;
use crate::compile::backend;
use crate::compile::lir::{Builder, Graph, Id, Len, Scope};
use crate::ir::{NodeId, Range};

/// A limb leaves room for carries in a four-byte operand.
pub(crate) const LIMB_BYTES: usize = 3;
pub(crate) const LIMB_BITS: usize = 8 * LIMB_BYTES;
pub(crate) const BASE: i64 = 1 << LIMB_BITS;

/// An integer in one or more script numbers, least significant first.
#[derive(Clone, Debug)]
pub(crate) struct Integer {
    pub(crate) limbs: Vec<Affine>,
    pub(crate) range: Range,
}

/// How a target computes with integers. Results are exact, and nothing wraps.
pub(crate) trait Arithmetic: Sync {
    /// Whether every number in `range` is held in one limb.
    fn is_narrow(&self, range: &Range) -> bool;

    fn constant(&self, value: IBig) -> Integer;

    /// `number`, known to lie in `range` too. Where it cannot, the spend is refused anyway.
    fn within(&self, number: Integer, range: &Range) -> Integer;

    /// A number whose range is narrow, in one limb.
    fn single(&self, lir: &mut Builder, number: &Integer) -> Affine;

    fn add(&self, lir: &mut Builder, a: &Integer, b: &Integer) -> Integer;

    /// `b` has no more possible values than `a`.
    fn multiply(&self, lir: &mut Builder, a: &Integer, b: &Integer) -> Integer;

    /// The truncated quotient and the remainder. A divisor of zero is refused elsewhere.
    fn divide(&self, lowerer: &mut Lowerer<'_>, operands: [NodeId; 2]) -> [Integer; 2];

    fn less(&self, lir: &mut Builder, a: &Integer, b: &Integer) -> Affine;

    fn equal(&self, lir: &mut Builder, a: &Integer, b: &Integer) -> Affine;

    /// `OP_MIN` or `OP_MAX`.
    fn extreme(&self, lir: &mut Builder, opcode: u8, a: &Integer, b: &Integer) -> Integer;

    fn abs(&self, lir: &mut Builder, number: &Integer) -> Integer;

    /// At least one byte, as an unsigned little-endian number.
    fn read_bytes(&self, lir: &mut Builder, bytes: Id) -> Integer;

    /// A number that is no constant and is known to fit, as `width` unsigned little-endian bytes.
    fn write_bytes(&self, lir: &mut Builder, number: &Integer, width: usize) -> Id;

    /// A prop, from the script number that a recipe reads.
    fn prop(&self, lir: &mut Builder, value: Id, range: &Range) -> Integer;

    /// An argument, checked to lie in its range, and its whole value as the items give it.
    fn argument(
        &self,
        lir: &mut Builder,
        argument: &Argument,
        checks: &mut Checks,
    ) -> (Integer, Id);

    /// The operand of a time-lock opcode, which may have five bytes.
    fn lock_operand(&self, lir: &mut Builder, until: &Integer) -> Id;
}

/// The arithmetic of the target that `lir` is for.
pub(crate) fn arithmetic(lir: &Graph) -> &'static dyn Arithmetic {
    backend::of(lir.target).arithmetic()
}

impl From<Affine> for Integer {
    fn from(only: Affine) -> Integer {
        Integer { range: only.range.clone(), limbs: vec![only] }
    }
}

impl Integer {
    /// The whole number, for the spender or the deployer to compute with.
    pub(crate) fn off_chain(&self, lir: &mut Builder) -> Id {
        let (base, len) = (lir.number(BASE), Len::up_to(self.range.bits() / 8 + 1));
        let limbs: Vec<Id> = self.limbs.iter().map(|limb| limb.emit(lir)).collect();
        let whole = limbs.into_iter().rev().reduce(|high, limb| {
            let shifted = lir.off_chain(Function::Mul, &[high, base], len);
            lir.off_chain(Function::Add, &[shifted, limb], len)
        });
        whole.expect("a number has a limb")
    }

    pub(crate) fn limb(&self, index: usize) -> Affine {
        self.limbs.get(index).cloned().unwrap_or_else(|| Affine::constant(0))
    }

    pub(crate) fn negated(&self) -> Integer {
        let limbs = self.limbs.iter().map(Affine::negated).collect();
        Integer { limbs, range: Range::point(0).sub(&self.range) }
    }

    /// This number plus a constant.
    pub(crate) fn shifted(&self, by: IBig, lir: &mut Builder) -> Integer {
        let arithmetic = arithmetic(lir);
        arithmetic.add(lir, self, &arithmetic.constant(by))
    }

    pub(crate) fn times(&self, other: &Integer, lir: &mut Builder) -> Integer {
        let (a, b) =
            if self.range.span() < other.range.span() { (other, self) } else { (self, other) };
        arithmetic(lir).multiply(lir, a, b)
    }

    /// This number, for users that must stay in `scope`.
    pub(super) fn confined(mut self, scope: Scope, lir: &mut Builder) -> Integer {
        for limb in &mut self.limbs {
            limb.raw = limb.raw.map(|raw| lir.confine(raw, scope));
        }
        self
    }

    /// The one of `choices` at `position`.
    pub(crate) fn pick(lir: &mut Builder, position: &Affine, choices: &[Integer]) -> Integer {
        let count = choices.iter().map(|choice| choice.limbs.len()).max().unwrap_or(1);
        let limb = |index: usize| {
            let limbs: Vec<Affine> = choices.iter().map(|choice| choice.limb(index)).collect();
            pick_affine(lir, position, &limbs)
        };
        let range = choices.iter().fold(choices[0].range.clone(), |all, it| all.join(&it.range));
        Integer { limbs: (0..count).map(limb).collect(), range }
    }
}
