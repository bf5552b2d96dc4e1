//! The deposits for which every payout can be relayed and every number fits.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use dashu_int::IBig;

use super::{Artifact, Locking, Parts, nft};
use crate::Target;
use crate::chain::{Capability, Category, Token, TxOut, standard};
use crate::ir::facts::Facts;
use crate::ir::terms::{Condition, Path, TermId, Terms};
use crate::ir::{Contract, Input, MAX_MONEY, Op, Origin, Output, Payee, Place, Range};

const ANY_CATEGORY: Category = Category::from_bytes([0; 32]);

/// Judges deposits for one contract.
pub(crate) struct Deposits<'a> {
    terms: &'a Terms<'a>,
    dust: Dust<'a>,
    /// Whether the coin has its first value for life.
    is_fixed: bool,
}

/// The least values at which nodes relay one contract's outputs.
#[derive(Clone, Copy)]
pub(crate) struct Dust<'a> {
    pub(crate) target: Target,
    pub(crate) contract: &'a Contract,
}

impl<'a> Dust<'a> {
    pub(crate) fn of(parts: &'a Parts) -> Dust<'a> {
        Dust { target: parts.target, contract: &parts.contract }
    }

    /// A script that is not known counts as P2PKH, and an amount of tokens as a small one.
    pub(crate) fn limit(&self, output: &Output) -> u64 {
        let plain = match &output.payee {
            Payee::Data { .. } | Payee::Pushes { .. } => return 0,
            Payee::Anchor => TxOut::new(0, Payee::ANCHOR),
            Payee::Successor { .. } => self.own_coin(),
            Payee::Contract { layout, is_minted, .. } => self.coin(
                super::layout::width(self.target, layout),
                is_minted.then_some(Origin::Minted),
            ),
            Payee::Purse => TxOut::new(0, nft::purse_script()),
            Payee::KeyHash { .. } | Payee::Script { .. } => {
                TxOut::new(0, standard::p2pkh(&[0; 20]))
            }
        };
        match output.tokens {
            Some(_) if plain.data.is_empty() => plain.with_token(&Token::fungible(ANY_CATEGORY, 1)),
            _ => plain,
        }
        .dust_limit(self.target)
    }

    /// The least that the contract's own coin can hold.
    pub(crate) fn least_coin(&self) -> u64 {
        self.own_coin().dust_limit(self.target)
    }

    fn own_coin(&self) -> TxOut {
        self.coin(super::storage::width(self.target, self.contract), self.contract.origin)
    }

    /// One with `width` bytes of state.
    fn coin(&self, width: usize, origin: Option<Origin>) -> TxOut {
        if self.target.spec().tokens.is_err() {
            return TxOut::new(0, standard::p2tr(&[1; 32]));
        }
        let coin = TxOut::new(0, standard::p2sh32(&[]));
        if origin.is_none() && width == 0 {
            return coin;
        }
        let length = nft::shortest_commitment(width, origin == Some(Origin::Minted));
        coin.with_token(&Token::nft(ANY_CATEGORY, Capability::Mutable, vec![0; length]))
    }
}

impl<'a> Deposits<'a> {
    pub(crate) fn new(terms: &'a Terms<'a>, dust: Dust<'a>) -> Deposits<'a> {
        let is_fixed: bool = terms.paths.iter().all(|path| {
            path.ending.outputs().iter().all(|output| {
                let value: TermId = terms.bare(terms.id(path.method, output.value));
                !matches!(output.payee, Payee::Successor { .. })
                    || matches!(terms.all[value].op, Op::Read(Input::Value, _))
            })
        });
        Deposits { terms, dust, is_fixed }
    }

    /// An output that a coin of `deposit` satoshis could never pay. If calls change the coin's
    /// value, that matters only when every path has one. Nor can it pay any if its value fails the
    /// conditions of every path.
    pub(crate) fn obstacle(&self, deposit: u64) -> Option<&'a Place> {
        let unconditional: Facts<'_> = Facts::given(self.terms, &[], Some(deposit))?;
        let is_open = |path: &Path<'_>| {
            path.clashing_wait().is_none() && self.can_hold(&path.conditions, deposit)
        };
        if !self.terms.paths.iter().any(is_open) {
            let shut =
                self.terms.paths.iter().find(|path| self.terms.is_possible(&path.conditions))?;
            return Some(
                shut.ending.outputs().first().map_or(&shut.ending.place, |own| &own.place),
            );
        }
        let blocked = |path: &'a Path<'a>| {
            let mut outputs = path.ending.outputs().iter();
            outputs.find(|output| self.blocks(path, output, &unconditional, deposit))
        };
        let first: &'a Output = self.terms.paths.iter().find_map(blocked)?;
        let has_way_on = |path: &'a Path<'a>| blocked(path).is_none() && is_open(path);
        (self.is_fixed || !self.terms.paths.iter().any(has_way_on)).then_some(&first.place)
    }

    fn can_hold(&self, conditions: &[Condition], deposit: u64) -> bool {
        Facts::about(self.terms, [], conditions, Some(deposit)).is_some()
    }

    fn blocks(&self, path: &Path<'_>, output: &Output, facts: &Facts<'_>, deposit: u64) -> bool {
        let terms: &Terms<'_> = self.terms;
        let id = |node| terms.id(path.method, node);
        let follows_deposit = |id: TermId| terms.reads(id, |input| input == Input::Value);
        let misses = |id: TermId, bounds: &Range| {
            facts.range(id).is_some_and(|range| range.meet(bounds).is_none()) && follows_deposit(id)
        };
        let relayable: Range = Range::new(self.dust.limit(output), MAX_MONEY);
        let overflows = |part: TermId| terms.bounded(part).iter().any(|(id, all)| misses(*id, all));
        let is_unpayable: bool = misses(terms.bare(id(output.value)), &relayable)
            || output.parts().into_iter().flat_map(|part| self.strict(id(part))).any(overflows);
        is_unpayable && {
            let mut conditions: Vec<Condition> = path.conditions.clone();
            conditions.extend(output.when.map(|when| (id(when), true)));
            self.can_hold(&conditions, deposit)
        }
    }

    /// The terms that are evaluated whenever `root` is.
    fn strict(&self, root: TermId) -> Vec<TermId> {
        let mut found: BTreeSet<TermId> = [root].into();
        let mut pending: Vec<TermId> = vec![root];
        while let Some(term) = pending.pop().map(|id| &self.terms.all[id]) {
            let needed = term.operands.iter().take(if term.op.is_lazy() { 1 } else { usize::MAX });
            pending.extend(needed.filter(|operand| found.insert(**operand)));
        }
        found.into_iter().collect()
    }

    /// Deposits at which safety may begin or end, in order: the powers of two, the bounds that
    /// conditions put on the coin's value, and where a remainder of it starts again.
    fn landmarks(&self, least: u64) -> BTreeSet<u64> {
        let terms: &Terms<'_> = self.terms;
        let powers = (0..51).map(|bits| IBig::ONE << bits);
        let mut found: Vec<IBig> = powers.clone().collect();
        if let Some(value) = terms.value() {
            let facts = terms
                .paths
                .iter()
                .filter_map(|path| Facts::about(terms, [value], &path.conditions, None));
            let ranges = facts.filter_map(|facts| facts.range(value).cloned());
            found.extend(ranges.flat_map(|Range { min, max }| [&min - 1, min, &max + 1, max]));
        }
        let divisors = terms.all.iter().filter(|term| {
            matches!(term.op, Op::Div | Op::Rem)
                && terms.reads(term.operands[0], |input| input == Input::Value)
        });
        let divisors: BTreeSet<IBig> =
            divisors.filter_map(|term| terms.all[term.operands[1]].known?.number()).collect();
        for divisor in divisors.into_iter().filter(|divisor| *divisor > IBig::ONE) {
            for near in powers.clone() {
                let next: IBig = (near / &divisor + 1) * &divisor;
                found.extend([&next - 1, &next + 1, next]);
            }
        }
        let amounts = found.into_iter().filter_map(|number| u64::try_from(number).ok());
        amounts
            .filter(|amount| (least..MAX_MONEY).contains(amount))
            .chain([least, MAX_MONEY])
            .collect()
    }

    /// The lowest run of safe deposits.
    pub(crate) fn range(&self) -> Option<RangeInclusive<u64>> {
        let is_safe = |deposit: u64| self.obstacle(deposit).is_none();
        let edge = |mut safe_end: u64, mut unsafe_end: u64| {
            while safe_end.abs_diff(unsafe_end) > 1 {
                let middle: u64 = safe_end.midpoint(unsafe_end);
                *if is_safe(middle) { &mut safe_end } else { &mut unsafe_end } = middle;
            }
            safe_end
        };
        let marks: Vec<u64> = Vec::from_iter(self.landmarks(self.dust.least_coin()));
        let first: usize = marks.iter().position(|mark| is_safe(*mark))?;
        let last = marks[first..].windows(2).find(|pair| !is_safe(pair[1]));
        let end: u64 = last.map_or(MAX_MONEY, |pair| edge(pair[0], pair[1]));
        Some(edge(marks[first], marks[first.saturating_sub(1)])..=end)
    }
}

impl<C> Artifact<C> {
    /// The deposits for which every payout that follows from the coin's value can be relayed and
    /// fits its bounds, if there are any. Where they have gaps, as when a remainder is paid out,
    /// this is the lowest run. Props may [narrow](Locking::safe_deposits) them.
    pub fn safe_deposits(&self) -> Option<RangeInclusive<u64>> {
        Deposits::new(&Terms::of(&self.parts.contract), Dust::of(&self.parts)).range()
    }
}

impl Locking {
    /// As [`Artifact::safe_deposits`], with these props. [`deploy`](crate::Wallet::deploy) refuses
    /// an unsafe one.
    pub fn safe_deposits(&self) -> Option<RangeInclusive<u64>> {
        Deposits::new(&self.terms(), Dust::of(&self.0.parts)).range()
    }

    /// The output that a coin of this value could not pay.
    pub(crate) fn obstacle(&self, deposit: u64) -> Option<Place> {
        Deposits::new(&self.terms(), Dust::of(&self.0.parts)).obstacle(deposit).cloned()
    }

    pub(crate) fn terms(&self) -> Terms<'_> {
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
