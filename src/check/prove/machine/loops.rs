//! Loops. None is unrolled: its body is run on unknowns, and if that shows it to be of a kind
//! whose result is known for any number of turns, that result takes its place.

use super::code::Statement;
use super::{Demand, Machine, Path, Total};
use crate::check::prove::Unproved;
use crate::check::prove::spend::List;
use crate::check::prove::terms::{self, Hash, Span, Term, bytes, cat, int};

/// The most turns of a sum that is written out.
const MAX_SHORT: usize = 15;

/// A loop that works on the top two items alone.
#[derive(Clone, Copy)]
struct Loop<'l, 'a> {
    /// The path that comes to it, without those two.
    before: &'l Path<'a>,
    body: &'l [Statement<'a>],
    nesting: usize,
}

/// What one run of a loop's body does.
struct Turn<'a> {
    items: [Term; 2],
    is_last: Term,
    demands: Vec<Demand<'a>>,
}

impl<'a> Machine<'a> {
    pub(super) fn repeat(
        &mut self,
        path: &mut Path<'a>,
        body: &[Statement<'a>],
        nesting: usize,
    ) -> Result<(), Unproved> {
        let (top, below, here) = (self.pop(path), self.pop(path), self.here);
        let before = path.clone();
        let each = Loop { before: &before, body, nesting };
        let result = match below.len().is_false() {
            true => self.sum_over_list(path, each, top).or_else(|| self.short_sum(path, each, top)),
            false => self.descent(path, each, below, top),
        };
        self.here = here;
        path.stack.extend([
            result.ok_or_else(|| Unproved::unmodelled("a loop of this kind"))?,
            bytes([]),
        ]);
        Ok(())
    }

    /// Nothing, if it branches or does more than change the two items. One that fails has a false demand.
    fn turn(
        &mut self,
        Loop { before, body, nesting }: Loop<'_, 'a>,
        items: [Term; 2],
    ) -> Option<Turn<'a>> {
        let mut path = before.clone();
        path.stack.extend(items);
        let [mut path] = self.block(vec![path], body, nesting).ok()?.try_into().ok()?;
        let [is_last, top, below] = [(); 3].map(|()| self.pop(&mut path));
        let rest = |it: &Path<'_>| (it.drawn, it.checks.len(), it.totals.len(), it.functions.len());
        let is_rest_kept = (&path.stack, &path.alt_stack) == (&before.stack, &before.alt_stack)
            && path.conditions[before.conditions.len()..].iter().all(|it| it.is_true())
            && rest(&path) == rest(before);
        let demands = path.demands.split_off(before.demands.len());
        (is_rest_kept || path.has_failed).then_some(Turn {
            items: [below, top],
            is_last: is_last.signed().truth(),
            demands,
        })
    }

    /// What the turn that counts down to `at` adds to the sum below the count, and what it demands.
    fn added(&mut self, each: Loop<'_, 'a>, at: Term) -> Option<(Term, Vec<Demand<'a>>)> {
        let so_far = terms::number_in(Span::unsigned(64));
        let Turn { items: [sum, count], is_last, demands } =
            self.turn(each, [so_far.encoded(), (at + 1).encoded()])?;
        let added = sum.signed() - so_far;
        let is_summed = is_last == at.is(0)
            && count == at.encoded()
            && sum.is_minimal().is_true()
            && added.within(0, u32::MAX).is_true()
            && !demands.iter().any(|it| it.holds.is_false() || it.holds.mentions(so_far))
            && !added.mentions(so_far);
        is_summed.then_some((added, demands))
    }

    /// Whether a turn with nothing on top ends the loop, and changes nothing.
    fn ends_at_once(&mut self, each: Loop<'_, 'a>, below: Term) -> bool {
        let items = [below, bytes([])];
        self.turn(each, items)
            .is_some_and(|it| it.items == items && it.is_last.is_true() && it.demands.is_empty())
    }

    /// A sum over all inputs or outputs. Its body is run for any one of them.
    fn sum_over_list(
        &mut self,
        path: &mut Path<'a>,
        each: Loop<'_, 'a>,
        count: Term,
    ) -> Option<Term> {
        let is_counted = |list: &List| self.spend.count(*list).encoded() == count;
        let list = [List::Inputs, List::Outputs].into_iter().find(is_counted)?;
        let (each, demands) = self.added(each, self.spend.any(list))?;
        let sum = terms::number_in(Span::unsigned(64));
        path.demands.extend(demands);
        path.totals.push(Total { list, each, sum });
        Some(sum.encoded())
    }

    /// A sum over the inputs before its own. Of a long one, only its shape is known.
    fn short_sum(&mut self, path: &mut Path<'a>, each: Loop<'_, 'a>, count: Term) -> Option<Term> {
        let (index, mut sum) = (self.spend.index, int(0));
        (count == index.encoded() && self.ends_at_once(each, bytes([]))).then_some(())?;
        for at in (0..MAX_SHORT).map(int) {
            let (added, demands) = self.added(each, at)?;
            sum = sum + at.lt(index) * added;
            path.demands.extend(
                demands
                    .into_iter()
                    .map(|it| Demand { holds: at.lt(index).implies(it.holds), ..it }),
            );
        }
        // The later turns must have the same shape, or a long run could leave anything anywhere.
        self.added(each, terms::number_in(Span::new(MAX_SHORT, u32::MAX)))?;
        let is_short = index.le(MAX_SHORT);
        self.demand(path, is_short | !self.spend.rules.is_honest);
        Some(is_short.choose(sum.sealed(), terms::number_in(Span::unsigned(64))).encoded())
    }

    /// A loop that takes 32 bytes at a time from the top item, and hashes them onto the one below.
    fn descent(
        &mut self,
        path: &mut Path<'a>,
        each: Loop<'_, 'a>,
        first: Term,
        ids: Term,
    ) -> Option<Term> {
        const ID: usize = 32;
        let of_length = |min: usize, max: usize| terms::run(terms::number_in(Span::new(min, max)));
        // The first turn starts from `first`, and each later one from a digest.
        for below in [first, terms::run(ID)] {
            let (id, rest) = (terms::run(ID), of_length(0, 10_000));
            let whole = self.turn(each, [below, cat([id, rest])])?;
            let short = self.turn(each, [below, of_length(1, ID - 1)])?;
            let is_descent = whole.items == [cat([id, below]).sha256(), rest]
                && whole.is_last == rest.len().is(0)
                && whole.demands.is_empty()
                && short.demands.iter().any(|it| it.holds.is_false())
                && self.ends_at_once(each, below);
            is_descent.then_some(())?;
        }
        // If it starts from anything but a digest, its result is not known.
        let (is_digest, is_whole) = (first.len().is(ID), (ids.len() % ID).is(0));
        self.demand(path, is_digest.choose(is_whole, !self.spend.rules.is_honest));
        Some(is_digest.choose(cat([first, ids]).hashed(Hash::Descent), of_length(0, 10_000)))
    }
}
