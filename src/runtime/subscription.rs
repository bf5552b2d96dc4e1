//! Following the events of an instance, and of all that it mints, through reorganisations.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::instance::{Held, check_target};
use super::observe::{fetch, read};
use super::{CallError, Event, Instance, Receipt};
use crate::chain::{OutPoint, Transaction, Txid};
use crate::provider::TxStatus;
use crate::{Abi, Artifact, Provider, ProviderError};

/// A change in what a [`Subscription`] has seen.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Update {
    /// The transaction with this id raised the event.
    Raised(Txid, Event),
    /// The chain no longer has the transaction that raised the event.
    Undone(Txid, Event),
}

/// The events of an instance and of the coins that it mints, derived from accepted transactions.
///
/// Minted coins are followed when the instance is [`paying`](Instance::paying) their contract.
///
/// ```
/// use covenantry::prelude::*;
/// use covenantry::runtime::Update;
///
/// contract! {
///     Bell {
///         state Rings { count: Int<0, 100> }
///         method Ring {} => |_, rings, _, _| next(expr!(Rings { count: rings.count + 1 })).emit(rings);
///     }
/// }
///
/// # let (chain, key) = (MemoryProvider::new(Target::OpCatLayer), Key::from_seed("alice"));
/// # chain.fund(key.public(), 100_000)?;
/// # let wallet = Wallet::new(&chain, &key);
/// let bell = wallet.deploy(&build_artifact(Bell, chain.target())?, (), Rings { count: 0 }, 1_000)?;
/// let (mut news, before) = (bell.subscribe(), chain.snapshot());
/// wallet.call(&bell, Ring {})?;
/// assert!(matches!(news.poll(&chain)?[..], [Update::Raised(..)]));
///
/// chain.rollback(&before);
/// assert!(matches!(news.poll(&chain)?[..], [Update::Undone(..)]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Subscription {
    /// The coins that were unspent at the last poll.
    unspent: Vec<Arc<Held>>,
    /// The calls so far, each after those that it depends on.
    seen: Vec<Seen>,
}

#[derive(Clone, Debug)]
struct Seen {
    spent: Arc<Held>,
    txid: Txid,
    events: Vec<Event>,
}

impl<C: Abi> Instance<C> {
    /// A subscription to what happens from this coin on.
    pub fn subscribe(&self) -> Subscription {
        Subscription { unspent: vec![self.held.clone()], seen: Vec::new() }
    }

    /// The coin that this one descends from through successors: its genesis, or the one that was
    /// minted. Subscribe to that for an identity's whole history.
    ///
    /// # Errors
    /// If the contract has no identity, or the provider lacks an ancestor.
    pub fn first(&self, provider: &impl Provider) -> Result<Instance<C>, CallError> {
        let lacking =
            || CallError::Invalid(format!("`{}` has no identity", self.held.contract().name));
        let identity: [u8; 32] = self.identity().ok_or_else(lacking)?;
        let mut first: Held = (*self.held).clone();
        while let Some(ancestry) =
            first.ancestry.as_ref().filter(|ancestry| ancestry.minter == identity)
        {
            let parent: Transaction = fetch(provider, first.coin.outpoint.txid)?;
            first = super::identity::traced(
                provider,
                first.locking.clone(),
                parent.inputs[ancestry.input].outpoint,
            )?;
        }
        Instance::new(Held { payees: self.held.payees.clone(), ..first })
    }
}

impl Subscription {
    /// What has changed since the last poll: first the events that are undone, latest first, and
    /// then the new ones, each after those that led to it. After an error, poll again.
    ///
    /// # Errors
    /// If the provider gives no answer, or cannot find who spent a coin.
    pub fn poll(&mut self, provider: &impl Provider) -> Result<Vec<Update>, CallError> {
        let mut next: Subscription = self.clone();
        let mut updates: Vec<Update> = next.undo(provider)?;
        updates.extend(next.advance(provider)?);
        *self = next;
        Ok(updates)
    }

    /// The unspent coins of `artifact` that it was following at the last poll.
    pub fn instances<C: Abi>(&self, artifact: &Artifact<C>) -> Vec<Instance<C>> {
        let own = self.unspent.iter().filter(|held| *held.contract() == artifact.parts.contract);
        own.filter_map(|held| Instance::new((**held).clone()).ok()).collect()
    }

    /// The calls that the chain still has. A provider may have forgotten old ones, and that undoes
    /// nothing, so a call also stands if a later one does, or if the coin that it spent stays spent.
    fn standing(&self, provider: &impl Provider) -> Result<FxHashSet<Txid>, ProviderError> {
        let mut standing: FxHashSet<Txid> = FxHashSet::default();
        let mut out_of_sight: Vec<(Txid, Txid)> = Vec::new();
        for Seen { spent, txid, .. } in self.seen.iter().rev() {
            let outpoint: OutPoint = spent.coin.outpoint;
            let stands: bool = standing.contains(txid)
                || match provider.spender(outpoint) {
                    Ok(Some(spender)) => spender == *txid,
                    Ok(None) if provider.coin(outpoint)?.is_some() => false,
                    Ok(None) | Err(ProviderError::Unsupported(_)) => {
                        out_of_sight.push((outpoint.txid, *txid));
                        provider.status(*txid)? != TxStatus::Unknown
                    }
                    Err(error) => return Err(error),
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

    fn undo(&mut self, provider: &impl Provider) -> Result<Vec<Update>, CallError> {
        let standing: FxHashSet<Txid> = self.standing(provider)?;
        let mut updates: Vec<Update> = Vec::new();
        for index in (0..self.seen.len()).rev() {
            if !standing.contains(&self.seen[index].txid) {
                let Seen { spent, txid, events } = self.seen.remove(index);
                updates.extend(events.into_iter().rev().map(|event| Update::Undone(txid, event)));
                self.unspent.retain(|held| held.coin.outpoint.txid != txid);
                self.unspent.push(spent);
            }
        }
        Ok(updates)
    }

    fn advance(&mut self, provider: &impl Provider) -> Result<Vec<Update>, CallError> {
        let mut calls: Vec<Receipt> = Vec::new();
        let mut pending: Vec<Arc<Held>> = std::mem::take(&mut self.unspent);
        while let Some(held) = pending.pop() {
            check_target(held.parts(), provider)?;
            let outpoint: OutPoint = held.coin.outpoint;
            let Some(txid) = provider.spender(outpoint)? else {
                self.unspent.push(held);
                continue;
            };
            let call: Receipt = read(&held, fetch(provider, txid)?)?;
            pending.extend(
                call.next
                    .iter()
                    .map(|next| next.held.clone())
                    .chain(call.minted_coins().into_iter().map(Arc::new)),
            );
            calls.push(call);
        }
        let mut updates: Vec<Update> = Vec::new();
        while !calls.is_empty() {
            let waiting: FxHashSet<Txid> = calls.iter().map(|call| call.txid).collect();
            let is_ready = |call: &mut Receipt| {
                call.transaction.inputs.iter().all(|input| !waiting.contains(&input.outpoint.txid))
            };
            for Receipt { txid, events, spend, .. } in calls.extract_if(.., is_ready) {
                updates.extend(events.iter().map(|event| Update::Raised(txid, event.clone())));
                self.seen.push(Seen { spent: spend.held, txid, events });
            }
        }
        Ok(updates)
    }
}
