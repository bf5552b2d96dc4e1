//! Long chains of additions, as polynomials.
//!
//! A chain without multiplication takes hundreds of steps for one product, and a solver cannot
//! follow them. Multiplied out, the steps cancel: a carry that one sum loses another gains, and the
//! bits of a number add up to it. Each rule here is an identity of the integers, whoever wrote the
//! script.

mod bounds;
mod carries;
mod expansion;
mod polynomial;
mod query;
#[cfg(test)]
mod tests;

use dashu_int::IBig;

pub(in crate::check::prove) use query::{has_chains, multiplied_out, product_laws};

use super::{Node, Op, Span, Term, make, raw, store};

/// A sum of more parts than this stays one part of the sums that use it.
const MAX_OPEN_PARTS: usize = 4;

/// How the steps of a script and of its recipes keep their sums.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::check::prove) enum Holding {
    /// Flat, like all others.
    #[default]
    Never,
    /// Whole, since the facts that bound them come later.
    Always,
    /// Whole where the facts show a gain. One that may not fit so many bytes is bounded with care.
    Fitting(usize),
}

pub(in crate::check::prove) fn hold_sums(holding: Holding) {
    store(|store| store.holding = holding);
}

pub(in crate::check::prove) fn holds_sums() -> bool {
    store(|store| store.holding != Holding::Never)
}

impl Term {
    /// The same number, as one step of a chain.
    pub(in crate::check::prove) fn held(self) -> Term {
        match store(|store| store.holding) {
            Holding::Never => self,
            Holding::Always if parts(self) > 1 => raw(Op::Held, &[self]),
            Holding::Always => self,
            Holding::Fitting(bytes) => {
                let (sum, room) = (with_bits_joined(self), Span::signed(bytes));
                // One that is far too wide is no operand, or follows a step that was not bounded.
                if !room.covers(&sum.range()) && Span::signed(bytes + 1).covers(&sum.range()) {
                    sum.confine(&bounds::of(sum));
                    // Only its core has learned of it.
                    store(|store| store.round.ranges.remove(&sum));
                }
                make(Op::Held, &[sum])
            }
        }
    }
}

fn parts(sum: Term) -> usize {
    let node = sum.node();
    if let Op::Sum(..) = node.op { node.of.len() } else { 1 }
}

/// `sum` itself, if it is short and its parts' ranges say all that is known of it.
pub(super) fn released(sum: Term) -> Option<Term> {
    let is_plain = |core: Term| core.range() == core.range_of_parts();
    (parts(sum) == 1 || parts(sum) <= MAX_OPEN_PARTS && is_plain(sum.core().0)).then_some(sum)
}

/// A sum in which neighbouring runs of one number's bits are one run.
fn with_bits_joined(sum: Term) -> Term {
    let Node { op: Op::Sum(_, factors), of } = &*sum.node() else { return sum };
    let run = |(part, factor): (&Term, &IBig)| match &*part.node() {
        Node { op: Op::Bits(from, count), of } => {
            Some((*part, factor.clone(), of[0], *from, *count))
        }
        _ => None,
    };
    let runs = Vec::from_iter(of.iter().zip(factors).filter_map(run));
    for (low, factor, whole, from, count) in &runs {
        let Some(count) = *count else { continue };
        for (high, by, same, start, more) in &runs {
            if (same, *start) == (whole, from + count) && *by == factor << count {
                let both = make(Op::Bits(*from, more.map(|more| count + more)), &[*whole]);
                let parts =
                    [(sum, IBig::ONE), (*low, -factor), (*high, -by), (both, factor.clone())];
                return with_bits_joined(super::numbers::sum(&parts));
            }
        }
    }
    sum
}
