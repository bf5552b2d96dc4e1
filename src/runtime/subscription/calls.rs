//! The calls that a subscription has seen, and whether the chain still has them.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::chain::{OutPoint, Transaction, Txid};
use crate::hash::sha256;
use crate::provider::TxStatus;
use crate::runtime::instance::Held;
use crate::runtime::observe::read;
use crate::runtime::{CallError, Event, Receipt};
use crate::{Provider, ProviderError};

/// Under this many blocks an exit is asked about only in its turn. Bitcoin trusts a coinbase there.
const BURIED: u32 = 100;

/// One coin's part in a transaction.
#[derive(Clone, Debug)]
pub(super) struct Seen {
    pub(super) spent: Arc<Held>,
    pub(super) txid: Txid,
    pub(super) events: Vec<Event>,
    /// Its successors, and the coins that it minted.
    pub(super) heirs: Vec<OutPoint>,
    /// The transactions whose coins it spends.
    parents: Vec<Txid>,
    /// The hash of all its bytes. Its id leaves out the unlocking items.
    fingerprint: [u8; 32],
    /// `Unknown` once the provider has forgotten it.
    status: TxStatus,
}

/// Takes a question that is out of the provider's reach as one with no answer.
fn within_reach<T>(answer: Result<Option<T>, ProviderError>) -> Result<Option<T>, ProviderError> {
    match answer {
        Err(ProviderError::Unsupported(_)) => Ok(None),
        other => other,
    }
}

fn status(provider: &impl Provider, txid: Txid) -> Result<TxStatus, ProviderError> {
    Ok(within_reach(provider.status(txid).map(Some))?.unwrap_or(TxStatus::Unknown))
}

impl Seen {
    /// The call, and its heirs.
    pub(super) fn read(
        spent: &Arc<Held>,
        transaction: Transaction,
        provider: &impl Provider,
    ) -> Result<(Seen, Vec<Arc<Held>>), CallError> {
        let call: Receipt = read(spent, transaction)?;
        let minted = call.minted_coins().into_iter().map(Arc::new);
        let heirs: Vec<Arc<Held>> =
            call.successors().into_iter().map(|next| next.held).chain(minted).collect();
        let seen = Seen {
            spent: spent.clone(),
            txid: call.txid,
            events: call.events,
            heirs: heirs.iter().map(|held| held.coin.outpoint).collect(),
            parents: call.transaction.inputs.iter().map(|input| input.outpoint.txid).collect(),
            fingerprint: sha256(&call.transaction.to_bytes(spent.target())),
            status: status(provider, call.txid)?,
        };
        Ok((seen, heirs))
    }

    pub(super) fn is_buried(&self, tip: u32) -> bool {
        match self.status {
            TxStatus::Confirmed { height } => tip.saturating_sub(height) >= BURIED,
            TxStatus::Unconfirmed => false,
            TxStatus::Unknown => true,
        }
    }

    /// False at any sign of a reorganisation or a replacement. It notes a first confirmation.
    pub(super) fn is_unchanged(&mut self, provider: &impl Provider) -> Result<bool, ProviderError> {
        match (self.status, status(provider, self.txid)?) {
            (TxStatus::Unknown, TxStatus::Unknown) => {
                return Ok(provider.coin(self.spent.coin.outpoint)?.is_none());
            }
            (TxStatus::Unconfirmed, mined @ TxStatus::Confirmed { .. }) => self.status = mined,
            (before, now) if before != now => return Ok(false),
            _ => {}
        }
        Ok(self.with_other_items(provider)?.is_none())
    }

    /// The chain's transaction of this id, if it has other unlocking items.
    fn with_other_items(
        &self,
        provider: &impl Provider,
    ) -> Result<Option<Transaction>, ProviderError> {
        let target = self.spent.target();
        Ok(within_reach(provider.transaction(self.txid))?.filter(|found| {
            sha256(&found.to_bytes(target)) != self.fingerprint && found.txid(target) == self.txid
        }))
    }

    /// Takes in how the chain has the call by now, unless that makes it another call.
    fn refresh(&mut self, provider: &impl Provider) -> Result<bool, CallError> {
        let Some(transaction) = self.with_other_items(provider)? else {
            self.status = status(provider, self.txid)?;
            return Ok(true);
        };
        let (fresh, _) = Seen::read(&self.spent, transaction, provider)?;
        let is_same = fresh.events == self.events && fresh.heirs == self.heirs;
        if is_same {
            *self = fresh;
        }
        Ok(is_same)
    }
}

/// Parts `calls` into those that the chain still has and those that are undone, each in order.
pub(super) fn review(
    mut calls: Vec<Seen>,
    provider: &impl Provider,
) -> Result<(Vec<Seen>, Vec<Seen>), CallError> {
    let standing = standing(&calls, provider)?;
    let mut undone: FxHashSet<Txid> = FxHashSet::default();
    for call in &mut calls {
        if !standing.contains(&call.txid) || !call.refresh(provider)? {
            undone.insert(call.txid);
        }
    }
    // What follows a call that reads otherwise is read again after it.
    for call in &calls {
        if undone.contains(&call.spent.coin.outpoint.txid) {
            undone.insert(call.txid);
        }
    }
    Ok(calls.into_iter().partition(|call| !undone.contains(&call.txid)))
}

/// The ids that the chain still has. A provider may have forgotten old ones, and that undoes
/// nothing, so a call also stands if a later one does, or if the coin that it spent stays spent.
fn standing(calls: &[Seen], provider: &impl Provider) -> Result<FxHashSet<Txid>, ProviderError> {
    let mut standing: FxHashSet<Txid> = FxHashSet::default();
    let mut out_of_sight: Vec<(Txid, Txid)> = Vec::new();
    for Seen { spent, txid, .. } in calls.iter().rev() {
        let outpoint = spent.coin.outpoint;
        let stands = standing.contains(txid)
            || match within_reach(provider.spender(outpoint))? {
                Some(spender) => spender == *txid,
                None if provider.coin(outpoint)?.is_some() => false,
                None => {
                    out_of_sight.push((outpoint.txid, *txid));
                    status(provider, *txid)? != TxStatus::Unknown
                }
            };
        if stands {
            standing.extend([outpoint.txid, *txid]);
        }
    }
    for (parent, txid) in out_of_sight.into_iter().rev() {
        if standing.contains(&parent) {
            standing.insert(txid);
        }
    }
    Ok(standing)
}

/// `calls`, each after all whose transaction's coins it spends.
pub(super) fn in_order(calls: Vec<Seen>) -> Vec<Seen> {
    let mut by_txid: FxHashMap<Txid, Vec<usize>> = FxHashMap::default();
    for (index, call) in calls.iter().enumerate() {
        by_txid.entry(call.txid).or_default().push(index);
    }
    let mut children = vec![Vec::new(); calls.len()];
    let mut waiting = vec![0_usize; calls.len()];
    for (index, call) in calls.iter().enumerate() {
        for parent in call.parents.iter().filter_map(|txid| by_txid.get(txid)).flatten() {
            children[*parent].push(index);
            waiting[index] += 1;
        }
    }
    let mut ready: VecDeque<usize> = (0..calls.len()).filter(|at| waiting[*at] == 0).collect();
    let mut calls: Vec<Option<Seen>> = calls.into_iter().map(Some).collect();
    let mut ordered = Vec::with_capacity(calls.len());
    while let Some(index) = ready.pop_front() {
        ordered.extend(calls[index].take());
        for child in &children[index] {
            waiting[*child] -= 1;
            if waiting[*child] == 0 {
                ready.push_back(*child);
            }
        }
    }
    ordered
}
