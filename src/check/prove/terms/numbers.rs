//! Numbers and truths. Sums are kept flat and sorted, so that equal ones are one term.

use std::collections::BTreeMap;
use std::ops;

use dashu_int::ops::{Gcd, PowerOfTwo, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::digits::{bits, folded_digits};
use super::{Node, Op, Span, Term, make, raw};
use crate::ir::{Direction, Gate};

/// A constant shift by more bits than this is left as it stands.
pub(super) const MAX_SHIFT: usize = 1 << 17;

pub(in crate::check::prove) fn int(number: impl Into<IBig>) -> Term {
    raw(Op::Int(number.into()), &[])
}

pub(in crate::check::prove) fn all(truths: impl IntoIterator<Item = Term>) -> Term {
    make(Op::All, &Vec::from_iter(truths))
}

pub(in crate::check::prove) fn any(truths: impl IntoIterator<Item = Term>) -> Term {
    !all(truths.into_iter().map(|truth| !truth))
}

#[derive(Default)]
struct Linear {
    constant: IBig,
    parts: BTreeMap<Term, IBig>,
}

impl Linear {
    fn add(&mut self, term: Term, factor: &IBig) {
        let node = term.node();
        match &node.op {
            Op::Int(number) => self.constant += number * factor,
            Op::Sum(constant, factors) => {
                self.constant += constant * factor;
                node.of.iter().zip(factors).for_each(|(part, by)| self.add(*part, &(by * factor)));
            }
            Op::Not => {
                self.constant += factor;
                self.add(node.of[0], &-factor);
            }
            // A number with two values is its own test.
            Op::Equals(low) if node.of[0].range() == Span::new(low.clone(), low + 1) => {
                self.constant += (low + 1) * factor;
                self.add(node.of[0], &-factor);
            }
            _ => *self.parts.entry(term).or_default() += factor,
        }
    }

    fn finish(mut self) -> Term {
        self.parts.retain(|_, factor| !factor.is_zero());
        let (terms, factors): (Vec<Term>, Vec<IBig>) = self.parts.into_iter().unzip();
        match (&terms[..], &factors[..]) {
            ([], _) => int(self.constant),
            ([only], [factor]) if factor.is_one() && self.constant.is_zero() => *only,
            ([only], [factor])
                if (-factor).is_one() && self.constant.is_one() && only.is_formula() =>
            {
                !*only
            }
            _ => raw(Op::Sum(self.constant, factors), &terms),
        }
    }
}

/// A sum that stays one even if the facts fix its value.
pub(super) fn unfolded_sum(parts: impl Iterator<Item = (Term, IBig)>) -> Term {
    let mut linear = Linear::default();
    parts.for_each(|(term, factor)| linear.add(term, &factor));
    linear.finish()
}

pub(super) fn sum(parts: &[(Term, IBig)]) -> Term {
    let (terms, factors): (Vec<Term>, Vec<IBig>) = parts.iter().cloned().unzip();
    make(Op::Sum(IBig::ZERO, factors), &terms)
}

impl Term {
    /// It as `core × factor + offset`, with the one core that all its multiples share.
    pub(in crate::check::prove) fn core(self) -> (Term, IBig, IBig) {
        let node = self.node();
        match &node.op {
            Op::Not => (node.of[0], IBig::NEG_ONE, IBig::ONE),
            Op::Sum(constant, factors) => {
                let sizes = factors.iter().map(UnsignedAbs::unsigned_abs);
                let factor = factors[0].signum() * sizes.reduce(UBig::gcd).unwrap_or(UBig::ONE);
                let core = match node.of[..] {
                    [only] => only,
                    _ => {
                        let factors = factors.iter().map(|each| each / &factor).collect();
                        raw(Op::Sum(IBig::ZERO, factors), &node.of)
                    }
                };
                (core, factor, constant.clone())
            }
            _ => (self, IBig::ONE, IBig::ZERO),
        }
    }

    pub(in crate::check::prove) fn le(self, other: impl Into<Term>) -> Term {
        make(Op::AtMost(IBig::ZERO), &[self - other])
    }

    pub(in crate::check::prove) fn lt(self, other: impl Into<Term>) -> Term {
        (self + 1).le(other)
    }

    pub(in crate::check::prove) fn ge(self, other: impl Into<Term>) -> Term {
        !self.lt(other)
    }

    /// Whether two numbers, or two strings, are equal.
    pub(in crate::check::prove) fn is(self, other: impl Into<Term>) -> Term {
        match self.is_string() {
            true => make(Op::Same, &[self, other.into()]),
            false => make(Op::Equals(IBig::ZERO), &[self - other]),
        }
    }

    /// Both ends are included.
    pub(in crate::check::prove) fn within(
        self,
        min: impl Into<Term>,
        max: impl Into<Term>,
    ) -> Term {
        self.ge(min) & self.le(max)
    }

    /// Whether a number is not zero.
    pub(in crate::check::prove) fn truth(self) -> Term {
        if self.is_formula() { self } else { !self.is(0) }
    }

    pub(in crate::check::prove) fn implies(self, other: Term) -> Term {
        !self | other
    }

    /// One of two numbers, or of two strings, by this truth.
    pub(in crate::check::prove) fn choose(
        self,
        then: impl Into<Term>,
        otherwise: impl Into<Term>,
    ) -> Term {
        let then = then.into();
        let op = if then.is_string() { Op::Choice } else { Op::Ite };
        make(op, &[self.truth(), then, otherwise.into()])
    }

    pub(in crate::check::prove) fn least(self, other: impl Into<Term>) -> Term {
        make(Op::Min, &[self, other.into()])
    }

    pub(in crate::check::prove) fn greatest(self, other: impl Into<Term>) -> Term {
        -(-self).least(-other.into())
    }

    pub(in crate::check::prove) fn abs(self) -> Term {
        make(Op::Abs, &[self])
    }

    pub(in crate::check::prove) fn bits(self, from: usize, count: usize) -> Term {
        make(Op::Bits(from, Some(count)), &[self])
    }

    /// Its lowest `count` bytes.
    pub(in crate::check::prove) fn low(self, count: impl Into<Term>) -> Term {
        make(Op::Low, &[self, count.into()])
    }

    /// By `count` times `unit` bits. `count` must not be negative.
    pub(in crate::check::prove) fn shifted(self, to: Direction, count: Term, unit: usize) -> Term {
        make(Op::Shift(to, unit), &[self, count])
    }

    /// Neither may be negative.
    pub(in crate::check::prove) fn gate(self, gate: Gate, other: Term) -> Term {
        make(Op::Gate(gate), &[self.min(other), self.max(other)])
    }

    pub(in crate::check::prove) fn width(self) -> Term {
        make(Op::Width, &[self])
    }
}

macro_rules! operators {
    ($($name:ident $method:ident |$a:ident, $b:ident| $body:expr;)*) => {$(
        impl<T: Into<Term>> ops::$name<T> for Term {
            type Output = Term;

            fn $method(self, other: T) -> Term {
                let ($a, $b): (Term, Term) = (self, other.into());
                $body
            }
        }
    )*};
}

operators! {
    Add add |a, b| sum(&[(a, IBig::ONE), (b, IBig::ONE)]);
    Sub sub |a, b| sum(&[(a, IBig::ONE), (b, IBig::NEG_ONE)]);
    Mul mul |a, b| make(Op::Mul, &[a, b]);
    Div div |a, b| make(Op::Quot, &[a, b]);
    Rem rem |a, b| make(Op::Rem, &[a, b]);
    BitAnd bitand |a, b| all([a, b]);
    BitOr bitor |a, b| any([a, b]);
}

impl ops::Neg for Term {
    type Output = Term;

    fn neg(self) -> Term {
        sum(&[(self, IBig::NEG_ONE)])
    }
}

impl ops::Not for Term {
    type Output = Term;

    fn not(self) -> Term {
        make(Op::Not, &[self])
    }
}

impl std::iter::Sum for Term {
    fn sum<I: Iterator<Item = Term>>(terms: I) -> Term {
        sum(&Vec::from_iter(terms.map(|term| (term, IBig::ONE))))
    }
}

/// A simpler form of a number or a truth, if there is one.
pub(super) fn simplified(Node { op, of }: &Node) -> Option<Term> {
    match (op, &of[..]) {
        (Op::Sum(constant, factors), _) => {
            let mut linear = Linear { constant: constant.clone(), ..Linear::default() };
            of.iter().zip(factors).for_each(|(term, factor)| linear.add(*term, factor));
            Some(linear.finish())
        }
        (Op::Held, &[sum]) => super::algebra::released(sum),
        (Op::Mul, &[a, b]) => Some(product(a, b)),
        (Op::Quot | Op::Rem, &[a, b]) if let Some(other) = beside(a, b) => {
            Some(if *op == Op::Rem { int(0) } else { b.choose(other, 0) })
        }
        (Op::Rem, &[a, b]) if b.as_int().is_some_and(|by| is_multiple(a, &by)) => Some(int(0)),
        (Op::Rem, &[a, b]) if let Some(narrower) = folded_digits(a, b) => Some(narrower),
        (Op::Quot | Op::Rem, &[a, b]) => {
            let divisor = UBig::try_from(b.as_int()?).ok().filter(UBig::is_power_of_two)?;
            let bits = divisor.trailing_zeros().filter(|_| a.range().is_natural())?;
            Some(if *op == Op::Rem { a.bits(0, bits) } else { make(Op::Bits(bits, None), &[a]) })
        }
        (Op::Min, &[a, b]) if b.reaches(a) => Some(a),
        (Op::Min, &[a, b]) if a.reaches(b) => Some(b),
        (Op::Min, &[a, b]) => Some(raw(Op::Min, &[a.min(b), a.max(b)])),
        (Op::Abs, &[a]) => [a, -a].into_iter().find(|side| side.range().is_natural()),
        (Op::Bits(from, count), &[a]) => bits(a, *from, *count),
        (Op::Shift(direction, unit), &[a, count]) => {
            let count = count.as_count()?.checked_mul(*unit).filter(|bits| *bits <= MAX_SHIFT)?;
            Some(match direction {
                Direction::Left => a * (IBig::ONE << count),
                Direction::Right => make(Op::Bits(count, None), &[a]),
            })
        }
        (Op::Low, &[a, count]) => {
            Some(a.bits(0, 8 * count.as_count().filter(|count| *count <= MAX_SHIFT / 8)?))
        }
        (Op::Ite, &[condition, then, otherwise]) => choice(condition, then, otherwise),
        (Op::AtMost(most), &[a]) => Some(at_most(a, most)),
        (Op::Equals(value), &[a]) => Some(equals(a, value)),
        (Op::Not, &[a]) if !a.is_formula() => Some(a.is(0)),
        (Op::Not, &[a]) => Some(a.node()).filter(|node| node.op == Op::Not).map(|node| node.of[0]),
        (Op::All, _) => Some(conjunction(of)),
        _ => None,
    }
}

fn is_multiple(a: Term, of: &IBig) -> bool {
    let (_, factor, offset) = a.core();
    !of.is_zero() && (factor % of).is_zero() && (offset % of).is_zero()
}

/// The other factor of a product, if one is known to equal `factor`.
fn beside(product: Term, factor: Term) -> Option<Term> {
    if (product - factor).is_false() {
        return Some(int(1));
    }
    let node = Some(product.node()).filter(|node| node.op == Op::Mul)?;
    (0..2).find(|at| (node.of[*at] - factor).is_false()).map(|at| node.of[1 - at])
}

fn product(a: Term, b: Term) -> Term {
    for (one, other) in [(a, b), (b, a)] {
        if let Some(factor) = one.as_int() {
            return sum(&[(other, factor)]);
        }
    }
    for (one, other) in [(a, b), (b, a)] {
        if Span::new(0, 1).covers(&one.range()) {
            return one.choose(other, 0);
        } else if let (core, factor, offset) = one.core()
            && offset.is_zero()
            && core != one
        {
            return core * other * factor;
        }
    }
    raw(Op::Mul, &[a.min(b), a.max(b)])
}

/// What both kinds of choice have in common.
pub(super) fn decided(op: Op, condition: Term, then: Term, otherwise: Term) -> Option<Term> {
    let under = |side: Term, at: usize| {
        Some(side.node())
            .filter(|node| node.op == op && node.of[0] == condition)
            .map(|it| it.of[at])
    };
    match condition.node() {
        _ if condition.is_true() || then == otherwise => Some(then),
        _ if condition.is_false() => Some(otherwise),
        node if node.op == Op::Not => Some(node.of[0].choose(otherwise, then)),
        _ => (under(then, 1).map(|then| condition.choose(then, otherwise)))
            .or_else(|| under(otherwise, 2).map(|otherwise| condition.choose(then, otherwise))),
    }
}

fn choice(condition: Term, then: Term, otherwise: Term) -> Option<Term> {
    let is_truth = |side: Term| side.is_formula() || side.is_true() || side.is_false();
    decided(Op::Ite, condition, then, otherwise).or_else(|| {
        if is_truth(then) && is_truth(otherwise) {
            return Some(condition.implies(then) & (condition | otherwise));
        }
        (then - otherwise).as_int().map(|step| otherwise + condition * step)
    })
}

/// `a`'s core, and the values of it for which `a` lies in `span`.
pub(super) fn on_core(a: Term, span: &Span) -> (Term, Span) {
    let (core, factor, offset) = a.core();
    (core, span.map(|end| end - &offset).unscaled(&factor))
}

fn at_most(a: Term, most: &IBig) -> Term {
    let (core, span) = on_core(a, &Span::at_most(most.clone()));
    let range = core.range();
    match span {
        _ if span.covers(&range) => int(1),
        _ if span.meet(&range).is_empty() => int(0),
        Span { min: Some(least), .. } => !at_most(core, &(least - 1)),
        Span { max, .. } if max == range.min => equals(core, &max.unwrap_or_default()),
        Span { max, .. } => raw(Op::AtMost(max.unwrap_or_default()), &[core]),
    }
}

fn equals(a: Term, value: &IBig) -> Term {
    let (core, span) = on_core(a, &Span::point(value.clone()));
    let range = core.range();
    match span.meet(&range).as_point() {
        None => int(0),
        Some(_) if span == range => int(1),
        Some(value) if value.is_zero() && core.node().op == Op::Abs => core.node().of[0].is(0),
        Some(value) if span.max == range.max => !at_most(core, &(value - 1)),
        Some(_) if core.is_formula() => !core,
        Some(value) => raw(Op::Equals(value.clone()), &[core]),
    }
}

fn conjunction(of: &[Term]) -> Term {
    let mut parts = Vec::new();
    for truth in of.iter().map(|part| part.truth()) {
        match truth.node() {
            _ if truth.is_false() => return truth,
            _ if truth.is_true() => {}
            node if node.op == Op::All => parts.extend(&node.of),
            _ => parts.push(truth),
        }
    }
    parts.sort_unstable();
    parts.dedup();
    let is_denied = |part: &Term| {
        let node = part.node();
        node.op == Op::Not && parts.binary_search(&node.of[0]).is_ok()
    };
    match parts[..] {
        _ if parts.iter().any(is_denied) => int(0),
        [] => int(1),
        [only] => only,
        _ => raw(Op::All, &parts),
    }
}
