//! The deposits for which every payout can be relayed and every number fits.

use std::ops::RangeInclusive;

use super::{Artifact, Locking};
use crate::Target;
use crate::chain::{TxOut, standard};
use crate::ir::facts::Facts;
use crate::ir::terms::{Condition, Path, TermId, Terms};
use crate::ir::{Input, MAX_MONEY, Op, Output, Payee, Place, Range};

/// Judges deposits for one contract.
pub(crate) struct Deposits<'a> {
    terms: &'a Terms<'a>,
    target: Target,
    /// Whether the coin has its first value for life.
    is_fixed: bool,
}

/// The least value at which this output is relayed. A script that is not known counts as P2PKH.
pub(crate) fn dust_limit(target: Target, payee: &Payee) -> u64 {
    match payee {
        Payee::Data { .. } => 0,
        Payee::Successor { .. } | Payee::Contract { .. } => least_coin(target),
        _ => TxOut::new(0, standard::p2pkh(&[0; 20])).dust_limit(target),
    }
}

/// The least that any covenant's coin can hold.
pub(crate) fn least_coin(target: Target) -> u64 {
    TxOut::new(0, standard::p2tr(&[1; 32])).dust_limit(target)
}

impl<'a> Deposits<'a> {
    pub(crate) fn new(terms: &'a Terms<'a>, target: Target) -> Deposits<'a> {
        let is_fixed: bool = terms.paths.iter().all(|path| {
            path.ending.outputs().iter().all(|output| {
                let value: TermId = terms.bare(terms.id(path.method, output.value));
                !matches!(output.payee, Payee::Successor { .. })
                    || matches!(terms.all[value].op, Op::Read(Input::Value, _))
            })
        });
        Deposits { terms, target, is_fixed }
    }

    /// An output that a coin of `deposit` satoshis could never pay. If calls change the coin's
    /// value, that matters only when every path has one.
    pub(crate) fn obstacle(&self, deposit: u64) -> Option<&'a Place> {
        let unconditional: Facts<'_> = Facts::given(self.terms, &[], Some(deposit))?;
        let is_open = |path: &Path<'_>| self.facts(&path.conditions, deposit).is_some();
        let blocked = |path: &'a Path<'a>| {
            let mut outputs = path.ending.outputs().iter();
            outputs.find(|output| self.blocks(path, output, &unconditional, deposit))
        };
        let first: &'a Output = self.terms.paths.iter().find_map(blocked)?;
        let has_way_on = |path: &'a Path<'a>| blocked(path).is_none() && is_open(path);
        (self.is_fixed || !self.terms.paths.iter().any(has_way_on)).then_some(&first.place)
    }

    fn facts(&self, conditions: &[Condition], deposit: u64) -> Option<Facts<'a>> {
        Facts::given(self.terms, conditions, Some(deposit))
    }

    fn blocks(&self, path: &Path<'_>, output: &Output, facts: &Facts<'_>, deposit: u64) -> bool {
        let terms: &Terms<'_> = self.terms;
        let id = |node| terms.id(path.method, node);
        let follows_deposit = |id: TermId| terms.reads(id, |input| input == Input::Value);
        let misses = |id: TermId, bounds: &Range| {
            facts.range(id).is_some_and(|range| range.meet(bounds).is_none()) && follows_deposit(id)
        };
        let relayable: Range = Range::new(dust_limit(self.target, &output.payee), MAX_MONEY);
        let overflows = |part: TermId| terms.bounded(part).iter().any(|(id, all)| misses(*id, all));
        let is_unpayable: bool = misses(terms.bare(id(output.value)), &relayable)
            || output.parts().into_iter().flat_map(|part| self.strict(id(part))).any(overflows);
        is_unpayable && {
            let mut conditions: Vec<Condition> = path.conditions.clone();
            conditions.extend(output.when.map(|when| (id(when), true)));
            self.facts(&conditions, deposit).is_some()
        }
    }

    /// The terms that are evaluated whenever `root` is.
    fn strict(&self, root: TermId) -> Vec<TermId> {
        let mut found: std::collections::BTreeSet<TermId> = [root].into();
        let mut pending: Vec<TermId> = vec![root];
        while let Some(term) = pending.pop().map(|id| &self.terms.all[id]) {
            let is_lazy: bool = matches!(term.op, Op::Cond | Op::And | Op::Or);
            let needed = term.operands.iter().take(if is_lazy { 1 } else { usize::MAX });
            pending.extend(needed.filter(|operand| found.insert(**operand)));
        }
        found.into_iter().collect()
    }

    /// The safe deposits around the least power of two that is one.
    pub(crate) fn range(&self) -> Option<RangeInclusive<u64>> {
        let least: u64 = least_coin(self.target);
        let is_safe = |deposit: u64| self.obstacle(deposit).is_none();
        let powers = (0..51).map(|bits| 1 << bits).filter(|power| *power > least);
        let inside: u64 = [least].into_iter().chain(powers).find(|deposit| is_safe(*deposit))?;
        let edge = |mut unsafe_end: u64| {
            if is_safe(unsafe_end) {
                return unsafe_end;
            }
            let mut safe_end: u64 = inside;
            while safe_end.abs_diff(unsafe_end) > 1 {
                let middle: u64 = safe_end.midpoint(unsafe_end);
                *if is_safe(middle) { &mut safe_end } else { &mut unsafe_end } = middle;
            }
            safe_end
        };
        Some(edge(least)..=edge(MAX_MONEY))
    }
}

impl<C> Artifact<C> {
    /// The deposits for which every payout that follows from the coin's value can be relayed and
    /// fits its bounds, if there are any. Props may [narrow](Locking::safe_deposits) them.
    pub fn safe_deposits(&self) -> Option<RangeInclusive<u64>> {
        Deposits::new(&Terms::of(&self.parts.contract), self.target()).range()
    }
}

impl Locking {
    /// As [`Artifact::safe_deposits`], with these props. [`deploy`](crate::Wallet::deploy) refuses
    /// the rest.
    pub fn safe_deposits(&self) -> Option<RangeInclusive<u64>> {
        Deposits::new(&self.terms(), self.0.parts.target).range()
    }

    /// The output that a coin of this value could not pay.
    pub(crate) fn obstacle(&self, deposit: u64) -> Option<Place> {
        Deposits::new(&self.terms(), self.0.parts.target).obstacle(deposit).cloned()
    }

    fn terms(&self) -> Terms<'_> {
        Terms::of(&self.0.parts.contract).with_props(&self.0.props)
    }
}

/// A range of deposits in words.
pub(crate) fn describe(safe: &Option<RangeInclusive<u64>>) -> String {
    match safe.as_ref().map(|range| (range.start(), range.end())) {
        None => "no deposit is safe".to_owned(),
        Some((least, &MAX_MONEY)) => format!("the least safe deposit is {least} sats"),
        Some((least, most)) => format!("safe deposits are {least} to {most} sats"),
    }
}
