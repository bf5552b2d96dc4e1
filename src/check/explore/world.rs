//! The coins that a search follows, and one transaction's calls on them.

use std::fmt;
use std::sync::Arc;

use crate::artifact::Parts;
use crate::chain::{Category, Transaction};
use crate::runtime::call::Request;
use crate::runtime::instance::Held;
use crate::runtime::observe;
use crate::{Abi, Artifact, CallError, Dynamic, DynamicCall, Instance, Receipt};

/// The unspent coins of every contract that an [`Explorer`](super::Explorer) follows.
#[derive(Clone)]
pub struct Coins {
    /// The contracts, with the explorer's own first.
    pub(super) contracts: Arc<Vec<Arc<Parts>>>,
    /// In the order of their [keys](key_of), so that equal sets are equal lists.
    pub(super) held: Vec<Arc<Held>>,
}

/// The calls of one transaction. Each names its coin by a position among the coins of its contract.
#[derive(Clone, PartialEq, Eq)]
pub struct Step(pub(in crate::check) Vec<Member>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::check) struct Member {
    /// A position in [`Coins::contracts`].
    pub(in crate::check) contract: usize,
    /// A position among that contract's coins that earlier members have left, modulo their number.
    pub(in crate::check) coin: usize,
    pub(in crate::check) call: Arc<DynamicCall>,
}

/// All that tells one coin from another, for a search: not where it is.
pub(super) type CoinKey = ([u8; 32], Option<[u8; 32]>, Vec<u8>, u64, Vec<(Category, u64)>);

pub(super) fn key_of(held: &Held) -> CoinKey {
    let coins = [&held.coin].into_iter().chain(&held.purse);
    let tokens = coins.filter_map(|coin| coin.output.token()).filter(|token| token.amount > 0);
    let tokens = tokens.map(|token| (token.category, token.amount)).collect();
    (held.locking.id(), held.identity(), held.state.stored.clone(), held.coin.output.value, tokens)
}

pub(super) fn is_same(one: &Arc<Parts>, other: &Arc<Parts>) -> bool {
    Arc::ptr_eq(one, other) || one.contract == other.contract
}

impl Coins {
    /// The coins of `artifact`.
    pub fn of<C: Abi>(&self, artifact: &Artifact<C>) -> Vec<Instance<C>> {
        let own = self.held.iter().filter(|held| is_same(held.parts(), &artifact.parts));
        own.filter_map(|held| Instance::sharing(held).ok()).collect()
    }

    pub(super) fn only(held: Arc<Held>) -> Coins {
        Coins { contracts: Arc::new(vec![held.parts().clone()]), held: vec![held] }
    }

    pub(super) fn follow(&mut self, parts: &Arc<Parts>) {
        if self.contract_of(parts).is_none() {
            Arc::make_mut(&mut self.contracts).push(parts.clone());
        }
    }

    /// Adds a coin, if its contract is followed.
    pub(super) fn add(&mut self, held: Arc<Held>) {
        let is_new = self.held.iter().all(|known| known.coin.outpoint != held.coin.outpoint);
        if is_new && self.contract_of(held.parts()).is_some() {
            let at = self.held.partition_point(|known| key_of(known) <= key_of(&held));
            self.held.insert(at, held);
        }
    }

    pub(super) fn contract_of(&self, parts: &Arc<Parts>) -> Option<usize> {
        self.contracts.iter().position(|known| is_same(known, parts))
    }

    /// The coins of one contract that are not among `taken`.
    pub(super) fn left(&self, contract: usize, taken: &[Arc<Held>]) -> Vec<Arc<Held>> {
        let is_left = |held: &&Arc<Held>| {
            is_same(held.parts(), &self.contracts[contract])
                && taken.iter().all(|other| !Arc::ptr_eq(held, other))
        };
        self.held.iter().filter(is_left).cloned().collect()
    }

    /// The coin of each of a step's calls, unless there are too few.
    pub(super) fn spent_by(&self, step: &Step) -> Option<Vec<Arc<Held>>> {
        let mut spent = Vec::new();
        for Member { contract, coin, .. } in &step.0 {
            self.contracts.get(*contract)?;
            let mut left = self.left(*contract, &spent);
            spent.push(left.swap_remove(coin.checked_rem(left.len())?));
        }
        Some(spent)
    }

    /// The coins that there are once `transaction` has spent these.
    pub(super) fn after(
        &self,
        spent: &[Arc<Held>],
        transaction: &Transaction,
    ) -> Result<Coins, CallError> {
        let mut coins = self.clone();
        coins.held.retain(|held| spent.iter().all(|other| !Arc::ptr_eq(held, other)));
        for held in spent {
            let receipt: Receipt = observe::read(held, transaction.clone())?;
            receipt.successors().into_iter().for_each(|next| coins.add(next.held));
            receipt.minted_coins().into_iter().for_each(|minted| coins.add(Arc::new(minted)));
        }
        Ok(coins)
    }

    /// The state of an only coin, or those of several.
    pub(super) fn states(&self) -> Dynamic {
        let state = |held: &Arc<Held>| Dynamic::of(&held.contract().state, &held.state.value);
        match &self.held[..] {
            [only] => state(only),
            all => Dynamic::Array(all.iter().map(state).collect()),
        }
    }
}

impl Step {
    /// A call of the first coin of the explorer's own contract.
    pub(super) fn alone(call: &DynamicCall) -> Step {
        Step(vec![Member { contract: 0, coin: 0, call: Arc::new(call.clone()) }])
    }

    /// Its calls, in the order that [`Wallet::joint`](crate::Wallet::joint) takes them.
    pub fn calls(&self) -> impl Iterator<Item = &DynamicCall> {
        self.0.iter().map(|member| &*member.call)
    }

    pub(super) fn requests(&self, spent: &[Arc<Held>]) -> Result<Vec<Request>, CallError> {
        let request =
            |(held, call): (&Arc<Held>, &DynamicCall)| Request::of::<Dynamic>(held.clone(), call);
        spent.iter().zip(self.calls()).map(request).collect()
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, Member { coin, call, .. }) in self.0.iter().enumerate() {
            write!(formatter, "{}{call}", if position > 0 { " with " } else { "" })?;
            if *coin > 0 {
                write!(formatter, " on coin {coin}")?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl fmt::Debug for Coins {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Coins in {}", self.states())
    }
}
