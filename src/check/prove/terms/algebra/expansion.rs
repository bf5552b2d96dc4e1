//! Numbers as polynomials, and polynomials as terms that a solver finds linear.

use std::collections::{BTreeMap, BTreeSet};

use dashu_int::IBig;
use dashu_int::ops::{Abs, DivRemEuclid};
use rustc_hash::{FxHashMap, FxHashSet};

use super::polynomial::Polynomial;
use crate::check::prove::terms::numbers::unfolded_sum;
use crate::check::prove::terms::{Node, Op, Span, Term, all, int, make, raw, store};

/// A number with at most this many values is taken case by case.
const MAX_CASES: usize = 16;
/// A product of more parts, or a choice under more truths, is an atom.
const MAX_PARTS: usize = 2_000;
const MAX_TRUTHS: usize = 3;
/// An equation with at least this many narrow atoms spells a number out in places.
const MIN_PLACES: usize = 7;

/// A quotient that is an atom.
#[derive(Clone)]
pub(super) struct Division {
    pub(super) atom: Term,
    pub(super) operands: [Term; 2],
    pub(super) expanded: [Polynomial; 2],
}

#[derive(Default)]
pub(super) struct Expansion {
    polynomials: FxHashMap<Term, Polynomial>,
    rewritten: FxHashMap<Term, Term>,
    /// Atoms that equations have solved, and their values. Products are written without them.
    solved: Vec<(Term, Polynomial)>,
    /// The narrow atoms of long equations: the bits of a number, which cancel once all are summed.
    pub(super) places: FxHashSet<Term>,
    pub(super) divisions: Vec<Division>,
    /// The products and the sums that have been multiplied out, whose ranges would be lost.
    pub(super) opened: Vec<Term>,
}

/// A number's constant, and the factor of each part that is no sum, however deep it is held.
pub(super) fn leaves(number: Term) -> (IBig, Vec<(Term, IBig)>) {
    let (mut constant, mut found) = (IBig::ZERO, Vec::new());
    let mut pending = BTreeMap::from([(number, IBig::ONE)]);
    // A term is later than its operands, so each comes up once, with its whole factor.
    while let Some((term, factor)) = pending.pop_last() {
        let Node { op, of } = &*term.node();
        let mut add = |part: Term, by: IBig| *pending.entry(part).or_default() += by;
        match op {
            _ if factor.is_zero() => {}
            Op::Int(value) => constant += value * factor,
            Op::Held => add(of[0], factor),
            Op::Sum(own, factors) => {
                of.iter().zip(factors).for_each(|(part, by)| add(*part, by * &factor));
                constant += own * factor;
            }
            _ => found.push((term, factor)),
        }
    }
    (constant, found)
}

/// Whether `term` is a held sum or a product, or is summed or rounded from one.
fn is_chain(term: Term) -> bool {
    let is_found = |term: Term, pending: &mut Vec<Term>| {
        let Node { op, of } = &*term.node();
        pending.extend(of.iter().filter(|_| matches!(op, Op::Sum(..) | Op::Bits(..))));
        matches!(op, Op::Held | Op::Mul | Op::Quot | Op::Rem)
    };
    let (mut pending, mut seen) = (vec![term], FxHashSet::default());
    while let Some(term) = pending.pop() {
        if seen.insert(term) && is_found(term, &mut pending) {
            return true;
        }
    }
    false
}

/// Each value of `number`, if it has few.
fn cases(number: Term) -> Option<Vec<IBig>> {
    let Span { min: Some(min), max: Some(max) } = number.range() else { return None };
    let steps = usize::try_from(max - &min).ok().filter(|steps| *steps < MAX_CASES)?;
    Some((0..=steps).map(|step| &min + step).collect())
}

/// The number that `truth` compares with a constant.
fn compared(truth: Term) -> Option<Term> {
    let node = truth.node();
    matches!(node.op, Op::AtMost(_) | Op::Equals(_)).then(|| node.of[0])
}

/// `term` with the choices at its top made, where `position` has this value.
fn case_of(term: Term, position: Term, value: &IBig) -> Term {
    let Node { op, of } = &*term.node();
    match op {
        Op::AtMost(most) if of[0] == position => int(value <= most),
        Op::Equals(wanted) if of[0] == position => int(value == wanted),
        Op::Ite if compared(of[0]) == Some(position) => {
            let is_first = case_of(of[0], position, value).is_true();
            case_of(of[if is_first { 1 } else { 2 }], position, value)
        }
        Op::Not | Op::Sum(..) => {
            let mut parts = of.clone();
            for part in parts.iter_mut().filter(|part| compared(**part) == Some(position)) {
                *part = case_of(*part, position, value);
            }
            make(op.clone(), &parts)
        }
        _ => term,
    }
}

impl Expansion {
    pub(super) fn polynomial(&mut self, number: Term) -> Polynomial {
        if let Some(known) = self.polynomials.get(&number) {
            return known.clone();
        }
        let expanded = self.expanded(number);
        let polynomial =
            expanded.unwrap_or_else(|| Polynomial::atom(self.rewritten_within(number)));
        self.polynomials.insert(number, polynomial.clone());
        polynomial
    }

    /// Nothing, for an atom.
    fn expanded(&mut self, number: Term) -> Option<Polynomial> {
        let Node { op, of } = &*number.node();
        match op {
            Op::Int(_) | Op::Sum(..) | Op::Held => {
                let (constant, leaves) = leaves(number);
                let add = |sum: Polynomial, (leaf, by)| sum.plus(&self.polynomial(leaf), by);
                Some(leaves.into_iter().fold(Polynomial::constant(constant), add))
            }
            Op::Not => Some(Polynomial::constant(1).plus(&self.polynomial(of[0]), -1)),
            Op::Equals(low) if of[0].range() == Span::new(low.clone(), low + 1) => {
                Some(Polynomial::constant(low + 1).plus(&self.polynomial(of[0]), -1))
            }
            Op::Mul => {
                let [a, b] = [of[0], of[1]].map(|side| self.polynomial(side));
                self.opened.push(number);
                self.product(a, b).or_else(|| Some(Polynomial::atom(raw(Op::Opaque, &[number]))))
            }
            Op::Quot => {
                self.opened.push(number);
                Some(Polynomial::atom(self.quotient([of[0], of[1]])))
            }
            Op::Rem => {
                self.opened.push(number);
                let remainder = self.remainder([of[0], of[1]]);
                remainder.or_else(|| Some(Polynomial::atom(raw(Op::Opaque, &[number]))))
            }
            Op::Bits(from, count) => {
                let whole = self.polynomial(of[0]);
                let above =
                    count.map(|count| floor(&whole, from + count).scaled(IBig::ONE << count));
                Some(floor(&whole, *from).plus(&above.unwrap_or_default(), -1))
            }
            Op::Ite => self.listed(number, of[0]).or_else(|| self.choice(of[0], of[1], of[2])),
            Op::Min if cases(number).is_none() => self.choice(of[0].le(of[1]), of[0], of[1]),
            Op::Abs if cases(number).is_none() => self.choice(of[0].ge(0), of[0], -of[0]),
            _ => None,
        }
    }

    fn product(&self, a: Polynomial, b: Polynomial) -> Option<Polynomial> {
        let is_linear = a.is_constant() || b.is_constant();
        let [a, b] = if is_linear { [a, b] } else { [a, b].map(|side| self.reduced(side)) };
        (a.parts().len() * b.parts().len() <= MAX_PARTS).then(|| a.times(&b))
    }

    /// With each solved atom that stands alone replaced.
    fn reduced(&self, polynomial: Polynomial) -> Polynomial {
        self.without(polynomial, |_| true)
    }

    fn without(&self, polynomial: Polynomial, is_unwanted: impl Fn(Term) -> bool) -> Polynomial {
        self.solved.iter().filter(|it| is_unwanted(it.0)).fold(polynomial, |all, (atom, value)| {
            let factor = all.factor_of(&[*atom]);
            all.plus(&Polynomial::atom(*atom), -&factor).plus(value, factor)
        })
    }

    fn choice(&mut self, condition: Term, then: Term, otherwise: Term) -> Option<Polynomial> {
        let [condition, then, otherwise] =
            [condition, then, otherwise].map(|it| self.polynomial(it));
        let step = then.plus(&otherwise, -1);
        let truths = |monomial: &[Term]| monomial.iter().filter(|atom| atom.is_formula()).count();
        let is_shallow = step.parts().all(|(monomial, _)| truths(monomial) < MAX_TRUTHS);
        Some(otherwise.plus(&self.product(condition, step).filter(|_| is_shallow)?, 1))
    }

    /// A choice by a number with three or more values, but few. Choices in even steps are a
    /// multiple of that number.
    fn listed(&mut self, choice: Term, condition: Term) -> Option<Polynomial> {
        let position = compared(condition)?;
        let values = cases(position).filter(|values| values.len() > 2)?;
        let list = values.iter().map(|value| self.polynomial(case_of(choice, position, value)));
        let list = Vec::from_iter(list);
        let step = list[1].clone().plus(&list[0], -1);
        if list.windows(2).all(|pair| pair[0].clone().plus(&step, 1) == pair[1]) {
            let distance = self.polynomial(position - values[0].clone());
            return Some(list[0].clone().plus(&self.product(distance, step)?, 1));
        }
        let last = list[list.len() - 1].clone();
        values.into_iter().zip(&list).try_fold(last.clone(), |sum, (value, own)| {
            let is_chosen = self.polynomial(position.is(value));
            Some(sum.plus(&self.product(is_chosen, own.clone().plus(&last, -1))?, 1))
        })
    }

    /// One atom for all quotients of equal polynomials.
    fn quotient(&mut self, operands: [Term; 2]) -> Term {
        let expanded = operands.map(|operand| self.polynomial(operand));
        let is_same = |it: &&Division| it.operands == operands || it.expanded == expanded;
        self.divisions.iter().find(is_same).map(|it| it.atom).unwrap_or_else(|| {
            let atom = raw(Op::Opaque, &[raw(Op::Quot, &operands)]);
            self.divisions.push(Division { atom, operands, expanded });
            atom
        })
    }

    fn remainder(&mut self, [a, b]: [Term; 2]) -> Option<Polynomial> {
        let quotient = Polynomial::atom(self.quotient([a, b]));
        let [dividend, divisor, has_value] = [a, b, b.truth()].map(|it| self.polynomial(it));
        Some(self.product(has_value, dividend)?.plus(&self.product(quotient, divisor)?, -1))
    }

    /// Solves `number = value` for its narrowest atom that has a factor of one. The bits of a number
    /// thus give way to that number.
    pub(super) fn solve(&mut self, number: Term, value: &IBig) {
        let row = self.polynomial(number).plus(&Polynomial::constant(value.clone()), -1);
        let row = self.reduced(row);
        let is_alone =
            |atom: &Term| row.factor_of(&[*atom]).abs().is_one() && row.beside(*atom).is_constant();
        let narrowness = |atom: &Term| {
            let Span { min, max } = atom.range();
            (is_place(&row, *atom), min.zip(max).map(|(min, max)| min - max), *atom)
        };
        if let Some(atom) = row.atoms().filter(is_alone).max_by_key(narrowness) {
            let value = Polynomial::atom(atom).plus(&row, -row.factor_of(&[atom]));
            let narrow = FxHashSet::from_iter(row.atoms().filter(|it| is_place(&row, *it)));
            if narrow.len() >= MIN_PLACES && narrow.contains(&atom) {
                self.places.extend(narrow);
            }
            self.solved.push((atom, value));
            self.polynomials.clear();
            self.rewritten.clear();
        }
    }

    /// That each solved place has its value. No other fact shows that once they have been replaced.
    pub(super) fn spellings(&self) -> impl Iterator<Item = Term> {
        let solved = self.solved.iter().filter(|(atom, _)| self.places.contains(atom));
        solved.map(|(atom, value)| linear(&value.clone().plus(&Polynomial::atom(*atom), -1)))
    }

    /// An equal term, in which chains are multiplied out and true products are opaque.
    pub(super) fn rewritten(&mut self, term: Term) -> Term {
        if let Some(known) = self.rewritten.get(&term) {
            return *known;
        }
        let node = term.node();
        let new = if is_chain(term) {
            self.opened.push(term);
            let parts = node.of.iter().filter(|_| matches!(node.op, Op::Sum(..)));
            self.opened.extend(parts.filter(|part| is_chain(**part)));
            let polynomial = self.polynomial(term);
            with_range_of(term, linear(&self.without(polynomial, |it| self.places.contains(&it))))
        } else {
            self.rewritten_within(term)
        };
        self.rewritten.insert(term, new);
        new
    }

    fn rewritten_within(&mut self, term: Term) -> Term {
        let Node { op, of } = &*term.node();
        // Neither is looked into by the solver.
        if let Op::Opaque | Op::Hash(_) = op {
            return term;
        }
        let operands = Vec::from_iter(of.iter().map(|operand| self.rewritten(*operand)));
        if operands == *of { term } else { with_range_of(term, raw(op.clone(), &operands)) }
    }
}

/// Whether `atom` is one or two bits that the spender gives, and is only added in `row`.
fn is_place(row: &Polynomial, atom: Term) -> bool {
    let is_read = |term: Term| matches!(term.node().op, Op::Signed);
    let mut inner = atom;
    while let Op::Equals(_) | Op::Min | Op::Abs = inner.node().op {
        let operands = inner.node().of.clone();
        inner = operands.into_iter().find(|it| it.as_int().is_none()).unwrap_or(int(0));
    }
    is_read(inner) && cases(atom).is_some_and(|it| it.len() <= 4) && row.beside(atom).is_constant()
}

/// `new`, which equals `old`. A truth is left open, so that no query simplifies it away.
pub(super) fn with_range_of(old: Term, new: Term) -> Term {
    if !new.is_string() && !new.is_formula() && old.range().as_point().is_none() {
        let range = old.range().meet(&new.range());
        store(|store| store.round.ranges.insert(new, range));
    }
    new
}

/// `whole / 2^bits`, rounded down. What divides evenly comes out of the rounding, so that earlier
/// carries cancel.
fn floor(whole: &Polynomial, bits: usize) -> Polynomial {
    let (mut even, mut rest) = (Vec::new(), Vec::new());
    for (monomial, factor) in whole.parts() {
        let (high, low) = factor.div_rem_euclid(IBig::ONE << bits);
        let is_split = low.is_zero() || monomial.is_empty();
        even.extend(is_split.then(|| (monomial.clone(), high)));
        rest.push((monomial.clone(), if is_split { low.into() } else { factor.clone() }));
    }
    let (even, rest) = (Polynomial::from_iter(even), Polynomial::from_iter(rest));
    // A choice between numbers is rounded as each of them is.
    let is_choice = |atom: &Term| atom.is_formula() && !rest.beside(*atom).is_constant();
    let choices = BTreeSet::from_iter(rest.atoms().filter(is_choice));
    if let Some(&truth) = choices.last().filter(|_| choices.len() <= MAX_TRUTHS) {
        let (step, truth) = (rest.beside(truth), Polynomial::atom(truth));
        let otherwise = rest.plus(&truth.times(&step), -1);
        let [then, otherwise] =
            [otherwise.clone().plus(&step, 1), otherwise].map(|it| floor(&it, bits));
        return even.plus(&truth.times(&then.plus(&otherwise, -1)), 1).plus(&otherwise, 1);
    }
    even.plus(&Polynomial::atom(make(Op::Bits(bits, None), &[linear(&rest)])), 1)
}

/// A term for `polynomial` that has no product but opaque ones.
pub(super) fn linear(polynomial: &Polynomial) -> Term {
    unfolded_sum(polynomial.parts().map(|(monomial, by)| (product_of(monomial), by.clone())))
}

fn product_of(atoms: &[Term]) -> Term {
    let (truths, numbers): (Vec<Term>, Vec<Term>) =
        atoms.iter().partition(|atom| atom.is_formula());
    if atoms.len() > 1 && !truths.is_empty() {
        return all(truths) * product_of(&numbers);
    }
    let with_cases = |(at, atom): (usize, &Term)| Some((at, cases(*atom)?));
    let narrow = atoms.iter().enumerate().filter_map(with_cases).min_by_key(|it| it.1.len());
    match (atoms, narrow) {
        ([], _) => int(1),
        ([only], _) => *only,
        (_, Some((at, values))) => {
            let rest = product_of(&[&atoms[..at], &atoms[at + 1..]].concat());
            let mut products = values.into_iter().rev().map(|value| (rest * value.clone(), value));
            let last = products.next().map_or(rest, |(product, _)| product);
            products
                .fold(last, |later, (product, value)| atoms[at].le(value).choose(product, later))
        }
        ([first, rest @ ..], None) => {
            raw(Op::Opaque, &[rest.iter().fold(*first, |all, atom| raw(Op::Mul, &[all, *atom]))])
        }
    }
}
