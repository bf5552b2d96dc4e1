//! Integers that fit one script number. Signs and constant offsets cost nothing until they are
//! needed, so a value that is stored with a bias is rarely converted.

use dashu_int::IBig;
use dashu_int::ops::{BitTest, UnsignedAbs};

use crate::compile::flow::{Flow, Id};
use crate::ir::Range;
use crate::script::op;

/// `offset + raw`, or `offset - raw` when negated; just `offset` without a raw number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Term {
    pub(super) raw: Option<Id>,
    pub(super) is_negated: bool,
    pub(super) offset: IBig,
    pub(super) range: Range,
}

/// A choice among values, in the form that `Flow::choose` needs.
#[derive(Clone, Copy)]
pub(super) struct Selector {
    count: Id,
    /// Whether `count` is the distance from the first choice instead of the last.
    is_from_first: bool,
}

impl Term {
    pub(super) fn constant(value: impl Into<IBig>) -> Term {
        let offset: IBig = value.into();
        Term { raw: None, is_negated: false, range: Range::point(offset.clone()), offset }
    }

    pub(super) fn of(raw: Id, range: Range) -> Term {
        Term { raw: Some(raw), is_negated: false, offset: IBig::ZERO, range: range.clone() }
            .within(&range)
    }

    /// This term, known to lie in `range` too. Where it cannot, the spend is refused anyway.
    pub(super) fn within(self, range: &Range) -> Term {
        let range: Range =
            self.range.meet(range).unwrap_or_else(|| Range::point(range.min.clone()));
        match range.as_point() {
            Some(only) => Term::constant(only.clone()),
            None => Term { range, ..self },
        }
    }

    pub(super) fn shifted(&self, by: &IBig) -> Term {
        Term { offset: &self.offset + by, range: self.range.shifted(by), ..self.clone() }
    }

    pub(super) fn negated(&self) -> Term {
        let range: Range = Range::point(0).sub(&self.range);
        Term {
            raw: self.raw,
            is_negated: self.raw.is_some() && !self.is_negated,
            offset: -&self.offset,
            range,
        }
    }

    /// The opposite of a Boolean.
    pub(super) fn not(&self) -> Term {
        self.negated().shifted(&IBig::ONE)
    }

    pub(super) fn as_constant(&self) -> Option<&IBig> {
        self.raw.is_none().then_some(&self.offset)
    }

    /// The values of the raw number for which the term lies in `range`.
    pub(super) fn raw_range(&self, range: &Range) -> Range {
        let offset: Range = Range::point(self.offset.clone());
        if self.is_negated { offset.sub(range) } else { range.sub(&offset) }
    }
}

impl Flow {
    /// Whether every number that the term involves can be an operand.
    fn fits(&self, term: &Term) -> bool {
        let parts =
            || [term.range.clone(), term.raw_range(&term.range), Range::point(term.offset.clone())];
        !self.is_tapscript() || parts().iter().all(|range| range.bits() < 32)
    }

    pub(super) fn materialise(&mut self, term: &Term) -> Id {
        let Some(raw) = term.raw else { return self.number(term.offset.clone()) };
        match (term.is_negated, i8::try_from(&term.offset)) {
            (false, Ok(0)) => raw,
            (false, Ok(1)) => self.op(op::ADD1, &[raw]),
            (false, Ok(-1)) => self.op(op::SUB1, &[raw]),
            (true, Ok(0)) => self.op(op::NEGATE, &[raw]),
            (true, Ok(1)) if term.range == Range::new(0, 1) => self.op(op::NOT, &[raw]),
            (true, _) => {
                let offset: Id = self.number(term.offset.clone());
                self.op(op::SUB, &[offset, raw])
            }
            (false, _) => {
                let distance: Id = self.number((&term.offset).unsigned_abs());
                self.op(if term.offset < IBig::ZERO { op::SUB } else { op::ADD }, &[raw, distance])
            }
        }
    }

    /// The term's one minimal encoding, even if the spender padded its raw number.
    pub(super) fn minimal(&mut self, term: &Term) -> Id {
        let id: Id = self.materialise(term);
        if !self[id].is_loose {
            return id;
        }
        if term.range.min >= IBig::ZERO {
            return self.op(op::ABS, &[id]);
        }
        let zero: Id = self.number(0);
        self.op(op::ADD, &[id, zero])
    }

    /// A number that is zero exactly when the term is.
    pub(super) fn nonzero(&mut self, term: &Term) -> Id {
        match term.is_negated && !term.offset.is_one() {
            true => self.materialise(&term.negated()),
            false => self.materialise(term),
        }
    }

    fn settled(&mut self, term: &Term) -> Term {
        Term::of(self.materialise(term), term.range.clone())
    }

    pub(super) fn boolean(&mut self, opcode: u8, operands: &[Id]) -> Term {
        let id: Id = self.op(opcode, operands);
        self.as_number(id).map_or_else(|| Term::of(id, Range::new(0, 1)), Term::constant)
    }

    /// `a + b`, which must lie in `range` and fit a script number.
    pub(super) fn sum(&mut self, a: &Term, b: &Term, range: &Range) -> Term {
        let (offset, range): (IBig, Range) = (&a.offset + &b.offset, range.clone());
        let is_negated: bool =
            (a.is_negated || a.raw.is_none()) && (b.is_negated || b.raw.is_none());
        let mut sum: Term = Term { raw: a.raw.or(b.raw), is_negated, offset, range: range.clone() };
        if sum.raw.is_none() {
            return Term::constant(sum.offset);
        }
        if !self.fits(&sum) {
            let (a, b): (Id, Id) = (self.materialise(a), self.materialise(b));
            return Term::of(self.op(op::ADD, &[a, b]), range);
        }
        if let (Some(left), Some(right)) = (a.raw, b.raw) {
            sum.raw = Some(match (a.is_negated, b.is_negated) {
                (false, true) => self.op(op::SUB, &[left, right]),
                (true, false) => self.op(op::SUB, &[right, left]),
                _ => self.op(op::ADD, &[left, right]),
            });
        }
        sum.within(&range)
    }

    pub(super) fn plus(&mut self, a: &Term, b: &Term) -> Term {
        self.sum(a, b, &a.range.add(&b.range))
    }

    /// `term * factor`, which must fit a script number.
    pub(super) fn scaled(&mut self, term: &Term, factor: &IBig) -> Term {
        let range: Range = term.range.mul(&Range::point(factor.clone()));
        if let Some(only) = range.as_point() {
            return Term::constant(only.clone());
        }
        if *factor < IBig::ZERO {
            return self.scaled(term, &-factor).negated();
        }
        if factor.is_one() {
            return term.clone();
        }
        if !self.is_tapscript() {
            let by: Id = self.number(factor.clone());
            let raw: Option<Id> = term.raw.map(|raw| self.op(op::MUL, &[raw, by]));
            return Term { raw, is_negated: term.is_negated, offset: &term.offset * factor, range };
        }
        let bits: usize = factor.unsigned_abs().bit_len();
        if let Ok(span @ ..=3) = usize::try_from(term.range.span())
            && bits > 2 * span + 1
        {
            let products: Vec<Id> =
                (0..=span).map(|step| self.number((&term.range.min + step) * factor)).collect();
            let position: Term = self.plus(term, &Term::constant(-&term.range.min));
            let selector: Selector = self.selector(&position, products.len());
            return Term::of(self.select(selector, &products), range);
        }
        let unit: Term = self.settled(term);
        (0..bits - 1).rev().fold(unit.clone(), |product, bit| {
            let doubled: Term = self.plus(&product, &product);
            if factor.bit(bit) { self.plus(&doubled, &unit) } else { doubled }
        })
    }

    /// Two numbers that compare as the terms do. `b` takes on `a`'s offset, so it should be the
    /// one that more comparisons share.
    fn aligned(&mut self, a: &Term, b: &Term) -> [Id; 2] {
        let Some(raw) = a.raw else {
            let [b, a] = self.aligned(b, a);
            return [a, b];
        };
        let moved: Term = b.shifted(&-&a.offset);
        match (self.fits(&moved), a.is_negated) {
            (false, _) => [self.materialise(a), self.materialise(b)],
            (true, false) => [raw, self.materialise(&moved)],
            (true, true) => [self.materialise(&moved.negated()), raw],
        }
    }

    pub(super) fn term_less(&mut self, a: &Term, b: &Term) -> Term {
        if a.range.max < b.range.min || a.range.min >= b.range.max {
            return Term::constant(a.range.max < b.range.min);
        }
        let operands: [Id; 2] = self.aligned(a, b);
        self.boolean(op::LESSTHAN, &operands)
    }

    pub(super) fn term_equal(&mut self, a: &Term, b: &Term) -> Term {
        if a.range.meet(&b.range).is_none() || a == b {
            return Term::constant(a == b);
        }
        if let Some(wanted) = b.as_constant().filter(|_| a.range.span().is_one()) {
            let is_greater: Term = self.plus(a, &Term::constant(-&a.range.min));
            return if *wanted == a.range.max { is_greater } else { is_greater.not() };
        }
        let operands: [Id; 2] = self.aligned(a, b);
        self.boolean(op::NUMEQUAL, &operands)
    }

    /// `OP_BOOLAND` or `OP_BOOLOR` over Booleans.
    pub(super) fn connect(&mut self, opcode: u8, terms: &[Term]) -> Term {
        let decides: Term = Term::constant(opcode == op::BOOLOR);
        if terms.contains(&decides) {
            return decides;
        }
        let open = terms.iter().filter(|term| term.raw.is_some()).cloned();
        let all: Option<Term> = open.reduce(|all, term| {
            let operands: [Id; 2] = [self.nonzero(&all), self.nonzero(&term)];
            self.boolean(opcode, &operands)
        });
        all.unwrap_or_else(|| decides.not())
    }

    /// Picks the choice at `position`, and stays among `count` of them whatever the spender does.
    pub(super) fn selector(&mut self, position: &Term, count: usize) -> Selector {
        let Some(raw) = position.raw.filter(|_| count == 2) else {
            let operands: [Id; 2] = [self.materialise(position), self.number(count - 1)];
            return Selector { count: self.op(op::MIN, &operands), is_from_first: true };
        };
        let least: IBig = position.raw_range(&Range::new(0, 1)).min;
        let (count, is_greater): (Id, bool) = match least.is_zero() && self.is_boolean(raw) {
            true => (raw, true),
            false => {
                let least: Id = self.number(least);
                (self.op(op::NUMEQUAL, &[raw, least]), false)
            }
        };
        Selector { count, is_from_first: is_greater != position.is_negated }
    }

    pub(super) fn select(&mut self, selector: Selector, choices: &[Id]) -> Id {
        let mut choices: Vec<Id> = choices.to_vec();
        if selector.is_from_first {
            choices.reverse();
        }
        self.choose(&choices, selector.count)
    }

    pub(super) fn pick(&mut self, position: &Term, choices: &[Id]) -> Id {
        let selector: Selector = self.selector(position, choices.len());
        self.select(selector, choices)
    }

    pub(super) fn pick_term(&mut self, position: &Term, choices: &[Term]) -> Term {
        let range: Range =
            choices.iter().fold(choices[0].range.clone(), |all, term| all.join(&term.range));
        let Some(model) = choices.iter().find(|term| term.raw.is_some()) else {
            return self.pick_constant(position, choices, range);
        };
        let shared: Term = Term { range: range.clone(), ..model.clone() };
        let is_alike = |term: &Term| {
            term.raw.is_none()
                || (term.is_negated, &term.offset) == (shared.is_negated, &shared.offset)
        };
        if self.fits(&shared) && choices.iter().all(is_alike) {
            let raw = |term: &Term| {
                term.raw.unwrap_or_else(|| self.number(shared.raw_range(&term.range).min))
            };
            let raws: Vec<Id> = choices.iter().map(raw).collect();
            return Term { raw: Some(self.pick(position, &raws)), ..shared };
        }
        let numbers: Vec<Id> = choices.iter().map(|term| self.materialise(term)).collect();
        Term::of(self.pick(position, &numbers), range)
    }

    /// Constants in even steps are a product of the position, where that is cheap.
    fn pick_constant(&mut self, position: &Term, choices: &[Term], range: Range) -> Term {
        let step: IBig = &choices[choices.len().min(2) - 1].offset - &choices[0].offset;
        let is_even: bool =
            choices.windows(2).all(|pair| &pair[1].offset - &pair[0].offset == step);
        if is_even && (!self.is_tapscript() || (&step).unsigned_abs().bit_len() <= 2) {
            let distance: Term = self.scaled(position, &step);
            return self.sum(&distance, &choices[0], &range);
        }
        let numbers: Vec<Id> = choices.iter().map(|term| self.materialise(term)).collect();
        Term::of(self.pick(position, &numbers), range)
    }
}
