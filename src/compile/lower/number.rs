//! Integers of any range. OP_CAT Layer holds each in one number. Tapscript's operands have four
//! bytes, so there a wide one is limbs in base 2^24, whose carries wait until they are needed.

use dashu_int::IBig;
use dashu_int::ops::{DivEuclid, RemEuclid};

use super::term::Term;
use crate::artifact::layout::LIMB_BYTES;
use crate::artifact::recipe::Function;
use crate::compile::flow::{Flow, Id, Len};
use crate::ir::Range;
use crate::script::op;

pub(super) const LIMB_BITS: usize = 8 * LIMB_BYTES;
const BASE: i64 = 1 << LIMB_BITS;
/// The greatest magnitude of a limb, which leaves room for a carry within four bytes.
const MAX_LIMB: i64 = 127 * BASE - 256;
/// A carry with more possible values than this is taken as a hint instead of being compared for.
const MAX_COMPARED_CARRIES: u8 = 3;

/// The sum of each limb times its power of the base, least first.
#[derive(Clone, Debug)]
pub(super) struct Num {
    pub(super) limbs: Vec<Term>,
    pub(super) range: Range,
}

impl From<Term> for Num {
    fn from(term: Term) -> Num {
        Num { range: term.range.clone(), limbs: vec![term] }
    }
}

impl Num {
    /// Limbs with no more known of their sum than their own ranges give.
    pub(super) fn from_limbs(limbs: Vec<Term>) -> Num {
        let base: Range = Range::point(BASE);
        let range: Range =
            limbs.iter().rev().fold(Range::point(0), |high, limb| high.mul(&base).add(&limb.range));
        Num { limbs, range }
    }

    pub(super) fn negated(&self) -> Num {
        Num {
            limbs: self.limbs.iter().map(Term::negated).collect(),
            range: Range::point(0).sub(&self.range),
        }
    }

    fn limb(&self, index: usize) -> Term {
        self.limbs.get(index).cloned().unwrap_or_else(|| Term::constant(0))
    }

    fn is_canonical(&self) -> bool {
        self.limbs[..self.limbs.len() - 1].iter().all(|limb| digits().covers(&limb.range))
    }
}

pub(super) fn digits() -> Range {
    Range::unsigned(LIMB_BYTES)
}

/// What remains of `range` above its lowest `limbs` limbs.
pub(super) fn above(range: &Range, limbs: usize) -> Range {
    Range::new(&range.min >> (LIMB_BITS * limbs), &range.max >> (LIMB_BITS * limbs))
}

/// The limbs that leave the top one room to grow.
fn roomy_limb_count(range: &Range) -> usize {
    range.bits().div_ceil(LIMB_BITS).max(1)
}

impl Flow {
    pub(super) fn is_narrow(&self, range: &Range) -> bool {
        !self.is_tapscript() || range.magnitude() <= MAX_LIMB.into()
    }

    pub(super) fn limb_count(&self, range: &Range) -> usize {
        if self.is_narrow(range) { 1 } else { roomy_limb_count(range) }
    }

    pub(super) fn integer(&self, value: impl Into<IBig>) -> Num {
        let range: Range = Range::point(value);
        let count: usize = self.limb_count(&range);
        let limb = |index: usize| match above(&range, index).min {
            top if index == count - 1 => Term::constant(top),
            rest => Term::constant(rest.rem_euclid(IBig::from(BASE))),
        };
        Num { limbs: (0..count).map(limb).collect(), range }
    }

    /// `number`, known to lie in `range` too. Where it cannot, the spend is refused anyway.
    pub(super) fn tightened(&self, mut number: Num, range: &Range) -> Num {
        number.range = number.range.meet(range).unwrap_or_else(|| Range::point(range.min.clone()));
        if let Some(only) = number.range.as_point() {
            return self.integer(only.clone());
        }
        if number.is_canonical() {
            let top: usize = number.limbs.len() - 1;
            number.limbs[top] = number.limb(top).within(&above(&number.range, top));
        }
        number
    }

    /// A number whose range is narrow, as one term.
    pub(super) fn single(&mut self, number: &Num) -> Term {
        self.normalised(number, 1).limb(0)
    }

    /// Exactly `count` limbs, all but the top one digits. The top one must be able to hold the rest.
    pub(super) fn normalised(&mut self, number: &Num, count: usize) -> Num {
        let top: usize = count.max(number.limbs.len()) - 1;
        let mut limbs: Vec<Term> = Vec::with_capacity(top + 1);
        let mut carry: Term = Term::constant(0);
        for index in 0..top {
            let total: Term = self.plus(&number.limb(index), &carry);
            let digit: Term;
            (digit, carry) = self.carried(&total);
            limbs.push(digit);
        }
        let mut high: Term =
            self.plus(&number.limb(top), &carry).within(&above(&number.range, top));
        for index in (count - 1..top).rev() {
            let shifted: Term = self.scaled(&high, &BASE.into());
            high = self.plus(&shifted, &limbs[index]).within(&above(&number.range, index));
        }
        limbs.truncate(count - 1);
        limbs.push(high);
        Num { limbs, range: number.range.clone() }
    }

    /// The lowest digit of `total`, and what it carries.
    fn carried(&mut self, total: &Term) -> (Term, Term) {
        let carries: Range = above(&total.range, 1);
        if let Some(constant) = total.as_constant() {
            let (carry, digit): (IBig, IBig) = (
                constant.div_euclid(IBig::from(BASE)),
                constant.rem_euclid(IBig::from(BASE)).into(),
            );
            return (Term::constant(digit), Term::constant(carry));
        }
        let mut hint: Option<Id> = None;
        let mut carry: Term = Term::constant(carries.min.clone());
        if let Ok(steps @ ..=MAX_COMPARED_CARRIES) = u8::try_from(carries.span()) {
            for step in 1..=steps {
                let is_below: Term =
                    self.term_less(total, &Term::constant((&carries.min + step) * BASE));
                carry = self.plus(&carry, &is_below.not());
            }
        } else {
            let operands: [Id; 2] = [self.materialise(total), self.number(BASE)];
            let value: Id = self.calc(Function::Floor, &operands, Len::up_to(2));
            carry = Term::of(*hint.insert(self.item(value)), carries.clone());
        }
        let taken: Term = self.scaled(&carry, &(-BASE).into());
        let possible: Range = total.range.add(&taken.range).meet(&digits()).unwrap_or_else(digits);
        let digit: Term = self.sum(total, &taken, &possible);
        if let Some(hint) = hint {
            let check: Id = self.range_check(&digit, &digits());
            self.oblige(hint, check);
        }
        (digit, carry)
    }

    /// Verifies that `term` lies in `range`, trusting nothing that its own range says.
    pub(super) fn range_check(&mut self, term: &Term, range: &Range) -> Id {
        let operands: [Id; 3] =
            [self.materialise(term), self.number(range.min.clone()), self.number(&range.max + 1)];
        let is_within: Id = self.op(op::WITHIN, &operands);
        self.verify(is_within, 0)
    }

    pub(super) fn add(&mut self, a: &Num, b: &Num) -> Num {
        let range: Range = a.range.add(&b.range);
        let mut count: usize = a.limbs.len().max(b.limbs.len());
        let (mut a, mut b): (Num, Num) = (a.clone(), b.clone());
        for side in 0..2 {
            if (0..count)
                .all(|index| self.is_narrow(&a.limb(index).range.add(&b.limb(index).range)))
            {
                break;
            }
            count = roomy_limb_count(&a.range.join(&b.range)).max(count);
            let number: &mut Num = if side == 0 { &mut a } else { &mut b };
            *number = self.normalised(number, count);
        }
        let limbs: Vec<Term> =
            (0..count).map(|index| self.plus(&a.limb(index), &b.limb(index))).collect();
        self.tightened(Num { limbs, range: range.clone() }, &range)
    }

    pub(super) fn less(&mut self, a: &Num, b: &Num) -> Term {
        if a.range.max < b.range.min || a.range.min >= b.range.max {
            return Term::constant(a.range.max < b.range.min);
        }
        if let ([a], [b]) = (&a.limbs[..], &b.limbs[..]) {
            return self.term_less(a, b);
        }
        let difference: Num = self.add(a, &b.negated());
        let count: usize = difference.limbs.len();
        let top: Term = self.normalised(&difference, count).limb(count - 1);
        self.term_less(&top, &Term::constant(0))
    }

    pub(super) fn equal(&mut self, a: &Num, b: &Num) -> Term {
        if a.range.meet(&b.range).is_none() {
            return Term::constant(0);
        }
        let count: usize = a.limbs.len().max(b.limbs.len());
        let (a, b): (Num, Num) = (self.normalised(a, count), self.normalised(b, count));
        let limbs: Vec<Term> =
            a.limbs.iter().zip(&b.limbs).map(|(a, b)| self.term_equal(a, b)).collect();
        self.connect(op::BOOLAND, &limbs)
    }

    /// Whether `number` lies in `range`.
    pub(super) fn lies_in(&mut self, number: &Num, range: &Range) -> Term {
        let (min, max): (Num, Num) =
            (self.integer(range.min.clone()), self.integer(range.max.clone()));
        let sides: [Term; 2] = [self.less(number, &min).not(), self.less(&max, number).not()];
        self.connect(op::BOOLAND, &sides)
    }

    pub(super) fn pick_number(&mut self, position: &Term, choices: &[Num]) -> Num {
        let count: usize = choices.iter().map(|choice| choice.limbs.len()).max().unwrap_or(1);
        let limb = |index: usize| {
            let terms: Vec<Term> = choices.iter().map(|choice| choice.limb(index)).collect();
            self.pick_term(position, &terms)
        };
        let limbs: Vec<Term> = (0..count).map(limb).collect();
        Num {
            limbs,
            range: choices
                .iter()
                .fold(choices[0].range.clone(), |all, choice| all.join(&choice.range)),
        }
    }

    /// `OP_MIN` or `OP_MAX`.
    pub(super) fn extreme(&mut self, opcode: u8, a: &Num, b: &Num) -> Num {
        let range: Range =
            if opcode == op::MIN { a.range.lesser(&b.range) } else { a.range.greater(&b.range) };
        if let ([a], [b]) = (&a.limbs[..], &b.limbs[..]) {
            let operands: [Id; 2] = [self.materialise(a), self.materialise(b)];
            return Term::of(self.op(opcode, &operands), range).into();
        }
        let is_less: Term = self.less(a, b);
        let position: Term = if opcode == op::MIN { is_less.not() } else { is_less };
        let chosen: Num = self.pick_number(&position, &[a.clone(), b.clone()]);
        self.tightened(chosen, &range)
    }

    pub(super) fn magnitude(&mut self, number: &Num) -> Num {
        match &number.limbs[..] {
            _ if number.range.min >= IBig::ZERO => number.clone(),
            [term] => {
                let signed: Id = self.nonzero(term);
                Term::of(self.op(op::ABS, &[signed]), number.range.abs()).into()
            }
            _ => {
                let is_negative: Term = self.less(number, &self.integer(0));
                let chosen: Num =
                    self.pick_number(&is_negative, &[number.clone(), number.negated()]);
                self.tightened(chosen, &number.range.abs())
            }
        }
    }

    /// The whole number, for the spender to compute with.
    pub(super) fn offstage(&mut self, number: &Num) -> Id {
        let (base, len): (Id, Len) = (self.number(BASE), Len::up_to(number.range.bits() / 8 + 1));
        let limbs: Vec<Id> = number.limbs.iter().map(|limb| self.materialise(limb)).collect();
        let whole: Option<Id> = limbs.into_iter().rev().reduce(|high, limb| {
            let shifted: Id = self.calc(Function::Mul, &[high, base], len);
            self.calc(Function::Add, &[shifted, limb], len)
        });
        whole.expect("a number has a limb")
    }

    /// The spender's `value` divided by `2^shift`; with `bits`, only that many of its lowest.
    pub(super) fn offstage_bits(&mut self, value: Id, shift: usize, bits: Option<usize>) -> Id {
        let mut part: Id = value;
        let len: Len = Len::up_to(bits.map_or(4, |bits| bits / 8 + 1));
        for (function, power) in
            [(Function::Floor, Some(shift).filter(|shift| *shift > 0)), (Function::Modulo, bits)]
        {
            if let Some(power) = power {
                let divisor: Id = self.number(IBig::ONE << power);
                part = self.calc(function, &[part, divisor], len);
            }
        }
        part
    }
}
