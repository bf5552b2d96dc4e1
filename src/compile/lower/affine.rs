//! Integers that fit one script number, as `offset ± raw`. A sign or a constant offset costs
//! nothing until it is needed, so a value that is stored with a bias is rarely converted.

use dashu_int::IBig;
use dashu_int::ops::{BitTest, UnsignedAbs};

use super::choice::pick;
use crate::compile::lir::{Builder, Graph, Id};
use crate::ir::Range;
use crate::script::op;

/// Without multiplication, a number with at most this many steps between its least and greatest
/// value may pick its product from a list.
const MAX_LISTED_STEPS: usize = 3;

/// `offset + raw`, or `offset - raw` when negated, or just `offset` with no raw number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Affine {
    pub(crate) raw: Option<Id>,
    pub(crate) is_negated: bool,
    pub(crate) offset: IBig,
    pub(crate) range: Range,
}

impl Affine {
    pub(crate) fn constant(value: impl Into<IBig>) -> Affine {
        let offset = value.into();
        Affine { raw: None, is_negated: false, range: Range::point(offset.clone()), offset }
    }

    pub(crate) fn of(raw: Id, range: Range) -> Affine {
        Affine { raw: Some(raw), is_negated: false, offset: IBig::ZERO, range: range.clone() }
            .within(&range)
    }

    pub(crate) fn length_of(lir: &mut Builder, bytes: Id) -> Affine {
        let len = lir[bytes].len;
        Affine::of(lir.size(bytes), Range::new(len.min, len.max))
    }

    /// The result of an opcode that gives 0 or 1.
    pub(crate) fn boolean(lir: &mut Builder, opcode: u8, operands: &[Id]) -> Affine {
        let id = lir.op(opcode, operands);
        lir.as_number(id).map_or_else(|| Affine::of(id, Range::new(0, 1)), Affine::constant)
    }

    /// `OP_BOOLAND` or `OP_BOOLOR` over Booleans.
    pub(crate) fn connect(lir: &mut Builder, opcode: u8, truths: &[Affine]) -> Affine {
        let decides = Affine::constant(opcode == op::BOOLOR);
        if truths.contains(&decides) {
            return decides;
        }
        let open = truths.iter().filter(|truth| truth.raw.is_some()).cloned();
        let all = open.reduce(|all, truth| {
            let operands = [all.emit_truth(lir), truth.emit_truth(lir)];
            Affine::boolean(lir, opcode, &operands)
        });
        all.unwrap_or_else(|| decides.not())
    }

    /// This number, known to lie in `range` too. Where it cannot, the spend is refused anyway.
    pub(crate) fn within(self, range: &Range) -> Affine {
        let range = self.range.meet(range).unwrap_or_else(|| Range::point(range.min.clone()));
        match range.as_point() {
            Some(only) => Affine::constant(only.clone()),
            None => Affine { range, ..self },
        }
    }

    pub(crate) fn shifted(&self, by: &IBig) -> Affine {
        Affine { offset: &self.offset + by, range: self.range.shifted(by), ..self.clone() }
    }

    pub(crate) fn negated(&self) -> Affine {
        Affine {
            raw: self.raw,
            is_negated: self.raw.is_some() && !self.is_negated,
            offset: -&self.offset,
            range: Range::point(0).sub(&self.range),
        }
    }

    /// The opposite of a Boolean.
    pub(crate) fn not(&self) -> Affine {
        self.negated().shifted(&IBig::ONE)
    }

    pub(crate) fn as_constant(&self) -> Option<&IBig> {
        self.raw.is_none().then_some(&self.offset)
    }

    /// The values of the raw number for which this lies in `range`.
    pub(crate) fn raw_range(&self, range: &Range) -> Range {
        let offset = Range::point(self.offset.clone());
        if self.is_negated { offset.sub(range) } else { range.sub(&offset) }
    }

    /// Whether every number that it involves can be an operand.
    pub(super) fn fits(&self, lir: &Graph) -> bool {
        lir.target.spec().operand_bytes.is_none_or(|bytes| {
            let offset = Range::point(self.offset.clone());
            [&self.range, &self.raw_range(&self.range), &offset]
                .iter()
                .all(|it| it.bits() < 8 * bytes)
        })
    }

    /// The number itself, on the stack.
    pub(crate) fn emit(&self, lir: &mut Builder) -> Id {
        let Some(raw) = self.raw else { return lir.number(self.offset.clone()) };
        match (self.is_negated, i8::try_from(&self.offset)) {
            (false, Ok(0)) => raw,
            (false, Ok(1)) => lir.op(op::ADD1, &[raw]),
            (false, Ok(-1)) => lir.op(op::SUB1, &[raw]),
            (true, Ok(0)) => lir.op(op::NEGATE, &[raw]),
            (true, Ok(1)) if self.range == Range::new(0, 1) => lir.op(op::NOT, &[raw]),
            (true, _) => {
                let offset = lir.number(self.offset.clone());
                lir.op(op::SUB, &[offset, raw])
            }
            (false, _) => {
                let distance = lir.number((&self.offset).unsigned_abs());
                lir.op(if self.offset < IBig::ZERO { op::SUB } else { op::ADD }, &[raw, distance])
            }
        }
    }

    /// Its one minimal encoding, even if the spender padded the raw number.
    pub(crate) fn emit_minimal(&self, lir: &mut Builder) -> Id {
        let id = self.emit(lir);
        if !lir[id].may_be_padded {
            return id;
        }
        if self.range.min >= IBig::ZERO {
            return lir.op(op::ABS, &[id]);
        }
        let zero = lir.number(0);
        lir.op(op::ADD, &[id, zero])
    }

    /// This number or its negative, whichever is shorter: enough for a test against zero.
    pub(crate) fn emit_truth(&self, lir: &mut Builder) -> Id {
        if self.is_negated && !self.offset.is_one() {
            self.negated().emit(lir)
        } else {
            self.emit(lir)
        }
    }

    pub(crate) fn plus(&self, other: &Affine, lir: &mut Builder) -> Affine {
        self.plus_within(other, &self.range.add(&other.range), lir)
    }

    /// The sum, which must lie in `range` and fit a script number.
    pub(crate) fn plus_within(&self, other: &Affine, range: &Range, lir: &mut Builder) -> Affine {
        let subtracts = |it: &Affine| it.is_negated || it.raw.is_none();
        let mut sum = Affine {
            raw: self.raw.or(other.raw),
            is_negated: subtracts(self) && subtracts(other),
            offset: &self.offset + &other.offset,
            range: range.clone(),
        };
        if sum.raw.is_none() {
            return Affine::constant(sum.offset);
        }
        if !sum.fits(lir) {
            let operands = [self.emit(lir), other.emit(lir)];
            return Affine::of(lir.op(op::ADD, &operands), sum.range);
        }
        if let (Some(left), Some(right)) = (self.raw, other.raw) {
            sum.raw = Some(match (self.is_negated, other.is_negated) {
                (false, true) => lir.op(op::SUB, &[left, right]),
                (true, false) => lir.op(op::SUB, &[right, left]),
                _ => lir.op(op::ADD, &[left, right]),
            });
        }
        sum.within(range)
    }

    /// The product with a constant, which must fit a script number.
    pub(crate) fn scaled(&self, factor: &IBig, lir: &mut Builder) -> Affine {
        let range = self.range.mul(&Range::point(factor.clone()));
        if let Some(only) = range.as_point() {
            return Affine::constant(only.clone());
        }
        if *factor < IBig::ZERO {
            return self.scaled(&-factor, lir).negated();
        }
        if factor.is_one() {
            return self.clone();
        }
        if lir.target.spec().has_multiplication {
            let by = lir.number(factor.clone());
            let raw = self.raw.map(|raw| lir.op(op::MUL, &[raw, by]));
            return Affine {
                raw,
                is_negated: self.is_negated,
                offset: &self.offset * factor,
                range,
            };
        }
        let zeros = factor.trailing_zeros().unwrap_or(0) / 8;
        if zeros > 0
            && !self.range.span().is_one()
            && let Some(moved) = self.after_zeros(zeros, lir, Affine::emit_minimal)
        {
            return moved.scaled(&(factor >> (8 * zeros)), lir);
        }
        // Each bit of the factor takes a doubling, and each listed product about two.
        let bits = factor.unsigned_abs().bit_len();
        if let Ok(steps @ ..=MAX_LISTED_STEPS) = usize::try_from(self.range.span())
            && bits > 2 * steps + 1
        {
            let products: Vec<Id> =
                (0..=steps).map(|step| lir.number((&self.range.min + step) * factor)).collect();
            let position = self.plus(&Affine::constant(-&self.range.min), lir);
            return Affine::of(pick(lir, &position, &products), range);
        }
        let unit = Affine::of(self.emit(lir), self.range.clone());
        (0..bits - 1).rev().fold(unit.clone(), |product, bit| {
            let doubled = product.plus(&product, lir);
            if factor.bit(bit) { doubled.plus(&unit, lir) } else { doubled }
        })
    }

    /// The product with `256^count`, if there is room: that many zero bytes before the number. Zero
    /// has no bytes to put them before, so `emit` is given a number that has been raised above it.
    pub(crate) fn after_zeros(
        &self,
        count: usize,
        lir: &mut Builder,
        emit: impl FnOnce(&Affine, &mut Builder) -> Id,
    ) -> Option<Affine> {
        let (lift, unit) =
            ((IBig::ONE - &self.range.min).max(IBig::ZERO), IBig::ONE << (8 * count));
        let (raised, range) = (self.shifted(&lift), self.range.mul(&Range::point(unit.clone())));
        let product = Affine { raw: self.raw, is_negated: false, offset: -lift * unit, range };
        (raised.fits(lir) && product.fits(lir)).then(|| {
            let parts = [lir.constant(&vec![0; count]), emit(&raised, lir)];
            Affine { raw: Some(lir.op(op::CAT, &parts)), ..product }
        })
    }

    pub(crate) fn less(&self, other: &Affine, lir: &mut Builder) -> Affine {
        if self.range.max < other.range.min || self.range.min >= other.range.max {
            return Affine::constant(self.range.max < other.range.min);
        }
        let operands = self.aligned(other, lir);
        Affine::boolean(lir, op::LESSTHAN, &operands)
    }

    pub(crate) fn equal(&self, other: &Affine, lir: &mut Builder) -> Affine {
        if self.range.meet(&other.range).is_none() || self == other {
            return Affine::constant(self == other);
        }
        if let Some(wanted) = other.as_constant()
            && self.range.span().is_one()
        {
            let is_greater = self.plus(&Affine::constant(-&self.range.min), lir);
            return if *wanted == self.range.max { is_greater } else { is_greater.not() };
        }
        let operands = self.aligned(other, lir);
        Affine::boolean(lir, op::NUMEQUAL, &operands)
    }

    /// Two numbers that compare as these do. `other` takes on this one's offset, so it should be
    /// the one that more comparisons share.
    fn aligned(&self, other: &Affine, lir: &mut Builder) -> [Id; 2] {
        let Some(raw) = self.raw else {
            let [other, own] = other.aligned(self, lir);
            return [own, other];
        };
        let moved = other.shifted(&-&self.offset);
        match (moved.fits(lir), self.is_negated) {
            (false, _) => [self.emit(lir), other.emit(lir)],
            (true, false) => [raw, moved.emit(lir)],
            (true, true) => [moved.negated().emit(lir), raw],
        }
    }
}
