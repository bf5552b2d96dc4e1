//! Multiplication and division. Tapscript has neither: it adds and doubles, over hints that it checks.

use dashu_int::IBig;
use dashu_int::ops::{BitTest, UnsignedAbs};

use super::number::{LIMB_BITS, Num, above};
use super::term::Term;
use crate::artifact::layout::LIMB_BYTES;
use crate::artifact::recipe::Function;
use crate::compile::flow::{Flow, Id, Len};
use crate::ir::Range;
use crate::script::op;

impl Flow {
    pub(super) fn multiply(&mut self, a: &Num, b: &Num) -> Num {
        let (a, b): (&Num, &Num) = if a.range.span() < b.range.span() { (b, a) } else { (a, b) };
        let range: Range = a.range.mul(&b.range);
        let mut product: Num = self.times(a, &b.range.min);
        if b.range.as_point().is_some() {
            return product;
        }
        if !self.is_tapscript() {
            let operands: [Id; 2] = [self.materialise(&a.limbs[0]), self.materialise(&b.limbs[0])];
            return Term::of(self.op(op::MUL, &operands), range).into();
        }
        let excess: Num = self.add(b, &self.integer(-&b.range.min));
        let mut sum: Num = self.integer(0);
        for bit in self.bits(&excess).iter().rev() {
            let part: Num = self.pick_number(bit, &[self.integer(0), a.clone()]);
            sum = self.add(&sum, &sum);
            sum = self.add(&sum, &part);
        }
        product = self.add(&product, &sum);
        self.tightened(product, &range)
    }

    fn times(&mut self, number: &Num, factor: &IBig) -> Num {
        let by: Range = Range::point(factor.clone());
        let range: Range = number.range.mul(&by);
        if let Some(only) = range.as_point() {
            return self.integer(only.clone());
        }
        if number.limbs.iter().all(|limb| self.is_narrow(&limb.range.mul(&by))) {
            return Num {
                limbs: number.limbs.iter().map(|limb| self.scaled(limb, factor)).collect(),
                range,
            };
        }
        let size: dashu_int::UBig = factor.unsigned_abs();
        let mut product: Num = number.clone();
        for bit in (0..size.bit_len() - 1).rev() {
            product = self.add(&product, &product);
            if size.bit(bit) {
                product = self.add(&product, number);
            }
        }
        if *factor < IBig::ZERO { product.negated() } else { product }
    }

    /// The binary digits of a number that is not negative, lowest first.
    fn bits(&mut self, number: &Num) -> Vec<Term> {
        let count: usize = number.range.bits();
        let mut bits: Vec<Term> = Vec::with_capacity(count);
        for limb in self.normalised(number, count.div_ceil(LIMB_BITS)).limbs {
            let width: usize = (count - bits.len()).min(LIMB_BITS);
            if width == 1 {
                bits.push(limb);
                continue;
            }
            let whole: Id = self.materialise(&limb);
            let mut hints: Vec<Id> = Vec::with_capacity(width);
            for shift in 0..width {
                let value: Id = self.offstage_bits(whole, shift, Some(1));
                hints.push(self.item(value));
            }
            let digits: Vec<Term> =
                hints.iter().map(|hint| self.boolean(op::NOTZERO, &[*hint])).collect();
            let sum: Term = digits.iter().rev().fold(Term::constant(0), |high, digit| {
                let doubled: Term = self.plus(&high, &high);
                self.plus(&doubled, digit)
            });
            let is_right: Term = self.term_equal(&sum, &limb);
            self.oblige_all(&hints, &[is_right]);
            bits.extend(digits);
        }
        bits
    }

    fn oblige_all(&mut self, hints: &[Id], conditions: &[Term]) {
        for condition in conditions.iter().filter(|term| **term != Term::constant(1)) {
            let holds: Id = self.nonzero(condition);
            for part in self.conjuncts(holds) {
                let check: Id = self.verify(part, 0);
                hints.iter().for_each(|hint| self.oblige(*hint, check));
            }
        }
    }

    /// The truncated quotient and the remainder. A divisor of zero has been refused elsewhere.
    pub(super) fn divide(&mut self, a: &Num, b: &Num) -> [Num; 2] {
        let ranges: [Range; 2] = [a.range.div(&b.range), a.range.rem(&b.range)];
        if b.range == Range::point(0) {
            return [self.integer(0), self.integer(0)];
        }
        if !self.is_tapscript() {
            let operands: [Id; 2] = [self.materialise(&a.limbs[0]), self.materialise(&b.limbs[0])];
            return [(op::DIV, 0), (op::MOD, 1)].map(|(opcode, side)| {
                Term::of(self.op(opcode, &operands), ranges[side].clone()).into()
            });
        }
        let operands: [Id; 2] = [self.offstage(a), self.offstage(b)];
        let mut hints: Vec<Id> = Vec::new();
        let [quotient, remainder]: [Num; 2] =
            [(Function::Div, 0), (Function::Rem, 1)].map(|(function, side)| {
                let value: Id =
                    self.calc(function, &operands, Len::up_to(ranges[side].bits() / 8 + 1));
                self.hinted(value, &ranges[side], &mut hints)
            });
        let product: Num = self.multiply(&quotient, b);
        let total: Num = self.add(&product, &remainder);
        let is_negative: Term = self.less(a, &self.integer(0));
        let excess: Num = self.pick_number(&is_negative, &[remainder.clone(), remainder.negated()]);
        let excess: Num = match is_negative.as_constant() {
            Some(is_negative) if is_negative.is_one() => remainder.negated(),
            Some(_) => remainder.clone(),
            None => excess,
        };
        let limit: Num = self.magnitude(b);
        let conditions: [Term; 3] = [
            self.equal(&total, a),
            self.less(&excess, &self.integer(0)).not(),
            self.less(&excess, &limit),
        ];
        self.oblige_all(&hints, &conditions);
        [self.tightened(quotient, &ranges[0]), self.tightened(remainder, &ranges[1])]
    }

    /// The spender's `value`, as limbs wide enough for `range`. Each limb is checked, so the result
    /// lies in the range that it states, which may be wider than `range`. Its items join `items`.
    pub(super) fn hinted(&mut self, value: Id, range: &Range, items: &mut Vec<Id>) -> Num {
        if let Some(only) = range.as_point() {
            return self.integer(only.clone());
        }
        let top: usize = self.limb_count(range) - 1;
        let mut limbs: Vec<Term> = Vec::with_capacity(top + 1);
        for index in 0..top {
            let digit: Id = self.offstage_bits(value, LIMB_BITS * index, Some(LIMB_BITS));
            if self[digit].is_fixed {
                limbs.push(Term::of(digit, super::number::digits()));
                continue;
            }
            let bytes: Id = self.offstage_bytes(digit, LIMB_BYTES);
            items.push(self.item(bytes));
            let bytes: Id = self.sized(items[items.len() - 1], LIMB_BYTES);
            limbs.push(self.digit(bytes, LIMB_BYTES));
        }
        let high: Id = self.offstage_bits(value, LIMB_BITS * top, None);
        let item: Id = self.item(high);
        let bounds: Range = above(range, top);
        let check: Id = self.range_check(&Term::of(item, Range::signed(4)), &bounds);
        self.oblige(item, check);
        items.push(item);
        limbs.push(Term::of(item, bounds));
        Num::from_limbs(limbs)
    }
}
