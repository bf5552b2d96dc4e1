//! The values that a term can have.

use dashu_int::IBig;

use super::{Op, Span, Term, store};
use crate::ir::{Direction, Gate};
use crate::script::number;

/// A number that may have more bits than this is given no bounds.
const MAX_BITS: usize = 8 * 1_100;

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

    /// By its form, and the ranges of its operands.
    pub(in crate::check::prove) fn own_range(self) -> Span {
        let node = self.node();
        let of = |at: usize| node.of[at].range();
        match &node.op {
            Op::Int(number) => Span::point(number.clone()),
            Op::Sum(constant, factors) => {
                let parts = node.of.iter().zip(factors).map(|(term, by)| term.range().scaled(by));
                parts.fold(Span::point(constant.clone()), |sum, part| sum.plus(&part))
            }
            Op::Mul => of(0).times(&of(1)),
            Op::Quot => match node.of[1].as_int() {
                Some(divisor) if divisor > IBig::ZERO => of(0).map(|end| end / &divisor),
                _ if of(1).is_natural() => of(0).join(&Span::point(0)),
                _ => of(0).join(&of(0).scaled(&IBig::NEG_ONE)),
            },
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
