//! Whether a path's outputs add up to the coin.

use std::collections::{BTreeMap, BTreeSet};

use dashu_int::IBig;

use super::Auditor;
use crate::ir::facts::Facts;
use crate::ir::terms::{Condition, Path, Term, TermId};
use crate::ir::{Op, Output, Range};

/// The most conditions that shape the outputs whose every combination is tried.
const MAX_SWITCHES: usize = 5;

/// Terms, each with a factor, added up.
type Sum = BTreeMap<TermId, IBig>;

impl Auditor<'_> {
    /// Whether it cannot be shown that the outputs take the whole coin.
    pub(super) fn leaves_value(&self, path: &Path<'_>) -> bool {
        let switches: Vec<TermId> = self.switches(path);
        let leaves_in = |bits: usize| {
            let case = switches.iter().enumerate().map(|(bit, id)| (*id, bits >> bit & 1 == 1));
            self.leaves_value_given(path, &case.chain(path.conditions.clone()).collect::<Vec<_>>())
        };
        self.leaves_value_given(path, &path.conditions) && (0..1 << switches.len()).any(leaves_in)
    }

    /// The conditions that decide whether an output exists, or what its amount is.
    fn switches(&self, path: &Path<'_>) -> Vec<TermId> {
        let (terms, outputs): (_, &[Output]) = (self.terms, path.ending.outputs());
        let id = |node| terms.id(path.method, node);
        let amounts: Vec<TermId> = terms.beneath(outputs.iter().map(|output| id(output.value)));
        let choices = amounts.into_iter().map(|id| &terms.all[id]).filter(|t| *t.op == Op::Cond);
        let all = outputs.iter().filter_map(|output| output.when.map(id));
        let mut seen: BTreeSet<TermId> = BTreeSet::new();
        let all = all.chain(choices.map(|choice| choice.operands[0]));
        all.filter(|id| seen.insert(*id)).take(MAX_SWITCHES).collect()
    }

    fn leaves_value_given(&self, path: &Path<'_>, conditions: &[Condition]) -> bool {
        let terms = self.terms;
        let subjects = self.results(path).into_iter().chain(self.value);
        let Some(facts) = Facts::about(terms, subjects, conditions, None) else { return false };
        let Some(value) = self.value else { return true };
        let id = |node| terms.id(path.method, node);
        // An output that may be left out counts only if its amount is then nothing.
        let is_counted = |output: &&Output| {
            let absent: Option<Facts<'_>> = output.when.and_then(|when| {
                let conditions = [conditions, &[(id(when), false)]].concat();
                Facts::about(terms, [id(output.value)], &conditions, None)
            });
            absent.is_none_or(|facts| {
                let amount: Option<&Range> = facts.range(terms.bare(id(output.value)));
                amount.is_some_and(|range| range.max <= IBig::ZERO)
            })
        };
        let paid =
            path.ending.outputs().iter().filter(is_counted).map(|output| (id(output.value), -1));
        let left: Vec<(TermId, i8)> = paid.chain([(value, 1)]).collect();
        // Adding a difference that the conditions keep from being negative can only make it larger.
        let deciding: Vec<TermId> = terms.beneath(conditions.iter().map(|(id, _)| *id));
        let mut slacks = deciding.into_iter().flat_map(|id| {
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
        !is_nothing(&left) && !slacks.any(|slack| is_nothing(&[&left[..], &slack].concat()))
    }

    /// The most that a sum can be, once like terms have cancelled.
    fn greatest(&self, parts: &[(TermId, i8)], facts: &Facts<'_>) -> Option<IBig> {
        let all: &[Term<'_>] = &self.terms.all;
        let (mut sum, mut atoms): (Sum, Sum) = Default::default();
        parts.iter().for_each(|(id, factor)| *sum.entry(*id).or_default() += *factor);
        while let Some((id, factor)) = sum.pop_last() {
            let mut add = |id: TermId, factor: IBig| *sum.entry(id).or_default() += factor;
            let point = |id: TermId| facts.range(id).and_then(Range::as_point);
            let is_quotient =
                |term: &Term<'_>| *term.op == Op::Div && term.operands == all[id].operands;
            match (all[id].op, all[id].operands.as_slice()) {
                (Op::Narrow(_), &[only]) => add(only, factor),
                (Op::Add, &[a, b]) => [a, b].into_iter().for_each(|id| add(id, factor.clone())),
                (Op::Sub, &[a, b]) => {
                    [(b, -&factor), (a, factor)].into_iter().for_each(|(id, by)| add(id, by))
                }
                (Op::Mul, &[a, b]) if let Some(by) = point(b) => add(a, factor * by),
                (Op::Mul, &[a, b]) if let Some(by) = point(a) => add(b, factor * by),
                (Op::Cond, &[condition, then, otherwise])
                    if let Some(truth) = facts.truth(condition) =>
                {
                    add(if truth { then } else { otherwise }, factor)
                }
                (Op::Rem, &[a, b])
                    if let Some(by) = point(b)
                        && let Some(quotient) = all.iter().position(is_quotient)
                        && facts.range(quotient).is_some() =>
                {
                    add(quotient, -&factor * by);
                    add(a, factor);
                }
                _ => *atoms.entry(id).or_default() += factor,
            }
        }
        let most =
            |(id, factor): (TermId, IBig)| Some(facts.range(id)?.mul(&Range::point(factor)).max);
        atoms.into_iter().map(most).sum()
    }
}
