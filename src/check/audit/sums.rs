//! Whether a path's outputs add up to the coin, and to its tokens.

use std::collections::{BTreeMap, BTreeSet};

use dashu_int::IBig;

use super::Auditor;
use crate::ir::facts::Facts;
use crate::ir::terms::{Condition, Path, Term, TermId};
use crate::ir::{Holder, Input, Op, Range};

/// The most conditions that shape the outputs whose every combination is tried.
const MAX_SWITCHES: usize = 5;

/// Terms, each with a factor, added up.
type Sum = BTreeMap<TermId, IBig>;

/// What a contract holds of one asset, and what one path pays of it.
struct Account {
    /// Nothing if the contract never reads how much it holds.
    held: Option<TermId>,
    /// Each amount, and the condition on which its output exists.
    paid: Vec<(TermId, Option<TermId>)>,
}

impl Auditor<'_> {
    /// Whether it cannot be shown that the outputs take the whole coin, with all its tokens.
    pub(super) fn leaves_anything(&self, path: &Path<'_>) -> bool {
        self.leaves_value(path) || self.leaves_tokens(path)
    }

    pub(super) fn leaves_value(&self, path: &Path<'_>) -> bool {
        let id = |node| self.terms.id(path.method, node);
        let paid = path.ending.outputs().iter().map(|it| (id(it.value), it.when.map(id)));
        self.leaves(path, &Account { held: self.value, paid: paid.collect() })
    }

    pub(super) fn leaves_tokens(&self, path: &Path<'_>) -> bool {
        let id = |node| self.terms.id(path.method, node);
        // Beside a purse, the coin's tokens are those of its own category.
        let is_own =
            |category| self.index.reads(id(category), |it| it == Input::Category(Holder::Coin));
        let account = |holder: Holder| {
            let paid = path.ending.outputs().iter().filter_map(|output| {
                let tokens = output.tokens?;
                let is_of_coin = !self.contract.has_data() || tokens.category.is_none_or(is_own);
                (is_of_coin == (holder == Holder::Coin))
                    .then(|| (id(tokens.amount), output.when.map(id)))
            });
            Account { held: self.terms.read(Input::Tokens(holder)), paid: paid.collect() }
        };
        let mut holders = [Holder::Coin, Holder::Purse].into_iter();
        holders.any(|it| self.contract.holds_tokens(it) && self.leaves(path, &account(it)))
    }

    fn leaves(&self, path: &Path<'_>, account: &Account) -> bool {
        let switches = self.switches(account);
        let leaves_in = |bits: usize| {
            let case = switches.iter().enumerate().map(|(bit, id)| (*id, bits >> bit & 1 == 1));
            self.leaves_given(path, account, &Vec::from_iter(case.chain(path.conditions.clone())))
        };
        self.leaves_given(path, account, &path.conditions)
            && (0..1 << switches.len()).any(leaves_in)
    }

    /// The conditions that decide whether an output exists, or what its amount is.
    fn switches(&self, account: &Account) -> Vec<TermId> {
        let terms = self.terms;
        let amounts: Vec<TermId> = terms.beneath(account.paid.iter().map(|(amount, _)| *amount));
        let choices = amounts.into_iter().map(|id| &terms.all[id]).filter(|t| *t.op == Op::Cond);
        let all = account.paid.iter().filter_map(|(_, when)| *when);
        let mut seen: BTreeSet<TermId> = BTreeSet::new();
        let all = all.chain(choices.map(|choice| choice.operands[0]));
        all.filter(|id| seen.insert(*id)).take(MAX_SWITCHES).collect()
    }

    fn leaves_given(&self, path: &Path<'_>, account: &Account, conditions: &[Condition]) -> bool {
        let terms = self.terms;
        let subjects = self.results(path).into_iter().chain(account.held);
        let Some(facts) = Facts::about(terms, subjects, conditions, None) else { return false };
        let Some(held) = account.held else { return true };
        // An output that may be left out counts only if its amount is then nothing.
        let is_counted = |(amount, when): &&(TermId, Option<TermId>)| {
            let absent: Option<Facts<'_>> = when.and_then(|when| {
                Facts::about(terms, [*amount], &[conditions, &[(when, false)]].concat(), None)
            });
            absent.is_none_or(|facts| {
                facts.range(terms.bare(*amount)).is_some_and(|range| range.max <= IBig::ZERO)
            })
        };
        let paid = account.paid.iter().filter(is_counted).map(|(amount, _)| (*amount, -1));
        let left: Vec<(TermId, i8)> = paid.chain([(held, 1)]).collect();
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
