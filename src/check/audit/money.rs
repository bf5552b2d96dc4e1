//! Sums, dust and overflow.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use dashu_int::IBig;

use super::{Auditor, Scope};
use crate::artifact::deposits::{self, Deposits, dust_limit, least_coin};
use crate::ir::facts::Facts;
use crate::ir::terms::{Condition, Path, Term, TermId};
use crate::ir::{Code, End, Input, MAX_MONEY, Op, Output, Range, Rest};

/// Terms, each with a factor, added up.
type Sum = BTreeMap<TermId, IBig>;

impl Auditor<'_> {
    pub(super) fn money(&mut self) -> Option<RangeInclusive<u64>> {
        for path in self.live {
            let has_change: bool =
                matches!(path.ending.end, End::Outputs { rest: Rest::Change, .. });
            if has_change && !self.is_follower(path) && self.leaves_value(path) {
                let name: &str = &self.method(path).name;
                let message: String =
                    format!("the outputs of `{name}` may add up to less than the coin");
                self.report(Code::ValueLeft, Scope::Path(path), &path.ending.place, message);
            }
            path.ending.outputs().iter().for_each(|output| self.dust(path, output));
            self.overflow(path);
        }
        let judge: Deposits<'_> = Deposits::new(self.terms, self.target);
        let safe: Option<RangeInclusive<u64>> = judge.range();
        let outside: [u64; 2] = match &safe {
            Some(safe) => {
                [(safe.start() - 1).max(least_coin(self.target)), (safe.end() + 1).min(MAX_MONEY)]
            }
            None => [MAX_MONEY; 2],
        };
        if let Some(place) = outside.into_iter().find_map(|deposit| judge.obstacle(deposit)) {
            self.report(Code::DepositRange, Scope::Contract, place, deposits::describe(&safe));
            if let Some(finding) = self.findings.last_mut().filter(|_| safe.is_some()) {
                finding.allowed.get_or_insert("`deploy` refuses any other".to_owned());
            }
        }
        safe
    }

    fn facts_with(&self, path: &Path<'_>, more: Option<Condition>) -> Option<Facts<'_>> {
        Facts::given(self.terms, &[&path.conditions, more.as_slice()].concat(), None)
    }

    /// Whether it cannot be shown that the outputs take the whole coin.
    pub(super) fn leaves_value(&self, path: &Path<'_>) -> bool {
        let terms = self.terms;
        let is_value = |term: &Term<'_>| matches!(term.op, Op::Read(Input::Value, _));
        let (Some(value), Some(facts)) =
            (terms.all.iter().position(is_value), self.facts_with(path, None))
        else {
            return true;
        };
        let id = |node| terms.id(path.method, node);
        // An output that is left out counts only if its amount is then nothing.
        let is_counted = |output: &&Output| {
            let absent =
                output.when.and_then(|when| self.facts_with(path, Some((id(when), false))));
            absent.is_none_or(|facts| {
                facts
                    .range(terms.bare(id(output.value)))
                    .is_some_and(|range| range.max <= IBig::ZERO)
            })
        };
        let paid =
            path.ending.outputs().iter().filter(is_counted).map(|output| (id(output.value), -1));
        let left: Vec<(TermId, i8)> = paid.chain([(value, 1)]).collect();
        // Adding a difference that the conditions keep from being negative can only make it larger.
        let slacks = self.deciding(path).into_iter().flat_map(|id| {
            match (terms.all[id].op, terms.all[id].operands.as_slice(), facts.truth(id)) {
                (Op::Eq, &[a, b], Some(true)) if facts.range(a).is_some() => {
                    vec![[(a, 1), (b, -1)], [(b, 1), (a, -1)]]
                }
                (Op::Lt | Op::Le, &[low, high], Some(true))
                | (Op::Lt | Op::Le, &[high, low], Some(false)) => vec![[(high, 1), (low, -1)]],
                _ => Vec::new(),
            }
        });
        let is_nothing = |parts: &[(TermId, i8)]| {
            self.greatest(parts, &facts).is_some_and(|most| most <= IBig::ZERO)
        };
        !is_nothing(&left) && !{ slacks }.any(|slack| is_nothing(&[&left[..], &slack].concat()))
    }

    /// The most that a sum can be, once like terms have cancelled.
    fn greatest(&self, parts: &[(TermId, i8)], facts: &Facts<'_>) -> Option<IBig> {
        let mut sum: Sum = Sum::new();
        parts.iter().for_each(|(id, factor)| *sum.entry(*id).or_default() += *factor);
        let mut most: IBig = IBig::ZERO;
        while let Some((id, factor)) = sum.pop_last() {
            let mut add = |id: TermId, factor: IBig| *sum.entry(id).or_default() += factor;
            let point = |id: TermId| facts.range(id).and_then(Range::as_point);
            match (self.terms.all[id].op, self.terms.all[id].operands.as_slice()) {
                (Op::Narrow(_), &[only]) => add(only, factor),
                (Op::Add, &[a, b]) => [a, b].into_iter().for_each(|id| add(id, factor.clone())),
                (Op::Sub, &[a, b]) => {
                    [(b, -&factor), (a, factor)].into_iter().for_each(|(id, by)| add(id, by))
                }
                (Op::Mul, &[a, b]) if let Some(by) = point(b) => add(a, factor * by),
                (Op::Mul, &[a, b]) if let Some(by) = point(a) => add(b, factor * by),
                _ => most += facts.range(id)?.mul(&Range::point(factor)).max,
            }
        }
        Some(most)
    }

    /// An amount that follows from the deposit alone is judged with the deposit.
    fn dust(&mut self, path: &Path<'_>, output: &Output) {
        let terms = self.terms;
        let amount: TermId = terms.id(path.method, output.value);
        if terms.reads(amount, |input| input == Input::Value)
            && !terms.reads(amount, |input| input != Input::Value)
        {
            return;
        }
        let limit: u64 = dust_limit(self.target, &output.payee);
        let exists: Option<Condition> = output.when.map(|when| (terms.id(path.method, when), true));
        // A caller who picks the amount can pick a larger one.
        let least: Option<IBig> = self.facts_with(path, exists).and_then(|facts| {
            let range: &Range = facts.range(amount)?;
            Some(if self.reads_arguments(amount) { &range.max } else { &range.min }.clone())
        });
        if let Some(least) = least.filter(|least| *least < limit.into()) {
            let message: String =
                format!("this output may be {least} sats, and the dust limit is {limit}");
            self.report(Code::Dust, Scope::Path(path), &output.place, message);
        }
    }

    fn overflow(&mut self, path: &Path<'_>) {
        let terms = self.terms;
        let Some(facts) = Facts::given(terms, &path.conditions, None) else { return };
        let name: &str = &self.method(path).name;
        let results: Vec<TermId> = terms.beneath(self.results(path));
        for (inner, bounds) in results.into_iter().flat_map(|id| terms.bounded(id)) {
            let is_arithmetic: bool = matches!(terms.all[inner].op, Op::Add | Op::Sub | Op::Mul);
            let escapes: bool = facts.range(inner).is_some_and(|range| !bounds.covers(range));
            let is_from_state: bool =
                terms.reads(inner, |input| matches!(input, Input::State | Input::Props));
            if is_arithmetic && escapes && is_from_state && !self.reads_arguments(inner) {
                let message: String =
                    format!("in `{name}` this result may leave its bounds, {bounds}");
                self.report(Code::Overflow, Scope::Path(path), self.place_of(path, inner), message);
            }
        }
    }
}
