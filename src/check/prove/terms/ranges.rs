//! The values that a term can have.

use dashu_int::IBig;
use dashu_int::ops::Abs;

use super::numbers::unfolded_sum;
use super::{Node, Op, Span, Term, store};
use crate::ir::{Direction, Gate};
use crate::script::number;

/// A number that may have more bits than this is given no bounds.
const MAX_BITS: usize = 8 * 1_100;

/// A part of a sum with at least this factor is looked at as a carry.
const CARRY: u16 = 256;

/// The greatest value of `count`, if so many times `unit` bits are few enough to track.
fn few(count: Term, unit: usize) -> Option<(usize, usize)> {
    count.range().counts().filter(|(_, most)| most.saturating_mul(unit) <= MAX_BITS)
}

impl Term {
    /// By its form and by the facts.
    pub(in crate::check::prove) fn range(self) -> Span {
        if let Some(range) = store(|store| store.round.ranges.get(&self).cloned()) {
            return range;
        }
        let (core, factor, offset) = self.core();
        let mut range = self.own_range();
        if let Some(fact) = store(|store| store.known.fact(core)) {
            range = range.meet(&fact.scaled(&factor).map(|end| end + &offset));
        }
        store(|store| store.round.ranges.insert(self, range.clone()));
        range
    }

    /// Whether it is sure to be at least `other`.
    pub(super) fn reaches(self, other: impl Into<Term>) -> bool {
        (self - other).range().is_natural()
    }

    /// That of a sum, by the range of each part alone.
    pub(super) fn range_of_parts(self) -> Span {
        let Node { op: Op::Sum(constant, factors), of } = &*self.node() else {
            return self.range();
        };
        let parts = of.iter().zip(factors).map(|(term, by)| term.range().scaled(by));
        parts.fold(Span::point(constant.clone()), |sum, part| sum.plus(&part))
    }

    /// That of a sum that has a number and, `factor` times, a `carry` which is that number rounded
    /// or compared. The two may nearly cancel.
    fn range_around(self, carry: Term, factor: &IBig) -> Option<Span> {
        let Node { op: op @ (Op::Bits(_, None) | Op::AtMost(_)), of } = &*carry.node() else {
            return None;
        };
        let (core, scale, _) = of[0].core();
        let (lead, by) = match &*core.node() {
            Node { op: Op::Sum(_, factors), of } => (of[0], &factors[0] * scale),
            _ => (core, scale),
        };
        let Node { op: Op::Sum(_, factors), of: parts } = &*self.node() else { return None };
        // How many times the sum has the number. Any count would be right.
        let times = &factors[parts.iter().position(|part| *part == lead)?] / by;
        let rest = [(self, IBig::ONE), (carry, -factor), (of[0], -&times)];
        let both = match op {
            Op::AtMost(most) => {
                let side = |side: Span| of[0].range().meet(&side).scaled(&times);
                let below = side(Span::at_most(most.clone())).map(|end| end + factor);
                below.join(&side(Span::at_least(most + 1)))
            }
            Op::Bits(bits, _) if -factor == &times << *bits => Span::unsigned(*bits).scaled(&times),
            _ => return None,
        };
        Some(unfolded_sum(rest.into_iter()).range_of_parts().plus(&both))
    }

    /// By its form, and the ranges of its operands.
    pub(in crate::check::prove) fn own_range(self) -> Span {
        let node = self.node();
        let of = |at: usize| node.of[at].range();
        match &node.op {
            Op::Int(number) => Span::point(number.clone()),
            Op::Sum(_, factors) => {
                let parts = node.of.iter().zip(factors).filter(|(_, by)| by.abs() >= CARRY.into());
                let ranges = parts.filter_map(|(part, by)| self.range_around(*part, by));
                ranges.fold(self.range_of_parts(), |all, range| all.meet(&range))
            }
            Op::Held => {
                // A fact on its operand reaches only that one's core at once.
                let (core, factor, offset) = node.of[0].core();
                core.range().scaled(&factor).map(|end| end + &offset)
            }
            Op::Opaque => of(0),
            Op::Mul => of(0).times(&of(1)),
            Op::Quot => quotients(&of(0), &of(1)).meet(&shares(node.of[0], node.of[1])),
            Op::Rem => {
                let most = of(1).magnitude().map(|divisor| (divisor - IBig::ONE).max(IBig::ZERO));
                let below = most.map_or(Span::ANY, |most| Span::new(-&most, most));
                of(0).join(&Span::point(0)).meet(&below)
            }
            Op::Sealed => of(0),
            Op::Min => of(0).lesser(&of(1)),
            Op::Abs => Span { min: Some(IBig::ZERO), max: of(0).magnitude() },
            Op::Bits(from, count) => {
                let high = of(0).map(|end| end >> *from);
                match count.map(Span::unsigned) {
                    Some(room) if !room.covers(&high) => room,
                    _ => high,
                }
            }
            Op::Gate(Gate::And) => Span { min: Some(IBig::ZERO), max: of(0).meet(&of(1)).max },
            Op::Gate(_) => of(0).join(&of(1)).bits().map_or(Span::at_least(0), Span::unsigned),
            Op::Shift(Direction::Left, unit) => of(0).times(&match few(node.of[1], *unit) {
                Some((least, most)) => {
                    Span::new(IBig::ONE << (least * unit), IBig::ONE << (most * unit))
                }
                None => Span::at_least(1),
            }),
            Op::Shift(Direction::Right, unit) => {
                let least = few(node.of[1], *unit).map_or(0, |(least, _)| least * unit);
                of(0).map(|end| end >> least).join(&Span::point(0))
            }
            Op::Low => {
                let room = room_in(node.of[1]);
                if of(0).is_natural() { room.meet(&Span { min: None, ..of(0) }) } else { room }
            }
            Op::Width => {
                let Span { min, max } = of(0);
                let nearest = min.into_iter().chain(max.map(|max| -max)).max().unwrap_or_default();
                let sizes = Span { min: Some(nearest.max(IBig::ZERO)), max: of(0).magnitude() };
                sizes.map(|size| number::encode(size).len().into())
            }
            Op::Ite => of(1).join(&of(2)),
            Op::Unsigned => room_in(node.of[0].len()),
            Op::Signed => {
                few(node.of[0].len(), 8).map_or(Span::ANY, |(_, most)| Span::signed(most))
            }
            _ if self.is_formula() => Span::new(0, 1),
            _ => Span::ANY,
        }
    }
}

/// What so many bytes hold without a sign.
fn room_in(length: Term) -> Span {
    few(length, 8).map_or(Span::at_least(0), |(_, most)| Span::unsigned(8 * most))
}

/// Truncated, and 0 for a divisor of 0.
fn quotients(dividend: &Span, divisor: &Span) -> Span {
    let by_positive = |dividend: Span, divisor: Span| {
        let Span { min, max } =
            Some(divisor.meet(&Span::at_least(1))).filter(|it| !it.is_empty())?;
        let smallest = max.map_or(Span::point(0), |max| dividend.map(|end| end / &max));
        min.map(|min| dividend.map(|end| end / &min).join(&smallest))
    };
    let [negated, opposite] = [dividend, divisor].map(|span| span.scaled(&IBig::NEG_ONE));
    let sides = [
        by_positive(dividend.clone(), divisor.clone()),
        by_positive(negated, opposite),
        divisor.covers(&Span::point(0)).then(|| Span::point(0)),
    ];
    sides.into_iter().flatten().reduce(|all, side| all.join(&side)).unwrap_or(Span::ANY)
}

/// Bounds on a quotient whose dividend has a product, if one factor of that lies between zero and
/// the divisor: such a share of the other factor is no larger than the whole.
fn shares(dividend: Term, divisor: Term) -> Span {
    let sum = if dividend.node().op == Op::Held { dividend.node().of[0] } else { dividend };
    let parts = match &*sum.node() {
        Node { op: Op::Sum(_, factors), of } => of.iter().copied().zip(factors.clone()).collect(),
        _ => vec![(sum, IBig::ONE)],
    };
    let share = |(part, by): (Term, IBig)| {
        let node = Some(part.node()).filter(|node| node.op == Op::Mul)?;
        let is_below = |at: &usize| {
            let factor = node.of[*at] * (&by).abs();
            factor.reaches(0) && divisor.reaches(factor)
        };
        let whole = node.of[1 - (0..2).find(is_below)?].range().scaled(&by.signum());
        // Truncating the two apart may lose one.
        let rest = sum - part * by;
        let slack = if rest.is_false() { Span::point(0) } else { Span::new(-1, 1) };
        let rest = quotients(&rest.range(), &divisor.range()).plus(&slack);
        Some(whole.join(&Span::point(0)).plus(&rest))
    };
    parts.into_iter().find_map(share).unwrap_or(Span::ANY)
}
