//! Following the events of an instance, and of all that it mints, through reorganisations.

mod calls;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use calls::Seen;
use rustc_hash::FxHashSet;

use super::attach::{Predecessor, predecessor, short_history};
use super::instance::{Held, check_target};
use super::observe::fetch;
use super::{CallError, Event, Instance};
use crate::chain::{OutPoint, Transaction, Txid};
use crate::{Abi, Artifact, Provider, ProviderError};

/// Each poll asks again about this many of the newest calls, and as many older ones in turn.
const SAMPLED: usize = 4;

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
    /// The coins that the chain had neither unspent nor spent. They may come back.
    missing: Vec<Arc<Held>>,
    /// The calls so far, each after those that it depends on.
    seen: Vec<Seen>,
    /// The positions of the calls that left no coin to vouch for them, until they are buried.
    exits: Vec<usize>,
    /// How many polls there have been, which says whose turn it is among the older calls.
    polls: usize,
}

/// What has become of some coins.
#[derive(Default)]
struct Progress {
    calls: Vec<Seen>,
    unspent: Vec<Arc<Held>>,
    missing: Vec<Arc<Held>>,
}

impl<C: Abi> Instance<C> {
    /// A subscription to what happens from this coin on.
    pub fn subscribe(&self) -> Subscription {
        Subscription {
            unspent: vec![self.held.clone()],
            missing: Vec::new(),
            seen: Vec::new(),
            exits: Vec::new(),
            polls: 0,
        }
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
        loop {
            let (outpoint, has_proof) = (first.coin.outpoint, first.badge.nft.is_none());
            let parent: Transaction = fetch(provider, outpoint.txid)?;
            let spent = match &first.ancestry {
                Some(ancestry) if ancestry.minter == identity => {
                    parent.inputs[ancestry.input].outpoint
                }
                _ if has_proof => break,
                _ => match predecessor(provider, &first.locking, &parent, outpoint)? {
                    Predecessor::Known(spent, _) => spent,
                    Predecessor::Forgotten => return Err(short_history()),
                    Predecessor::None => break,
                },
            };
            let earlier = super::identity::traced(provider, first.locking.clone(), spent)?;
            if earlier.identity() != Some(identity) {
                break;
            }
            first = earlier;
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
        let spent = self.seen.first().map(|call| &call.spent);
        if let Some(held) = self.coins().chain(spent).next() {
            check_target(held.parts(), provider)?;
        }
        self.polls = self.polls.wrapping_add(1);
        if self.looks_unchanged(provider)? {
            let progress = Progress::of(self.coins().cloned().collect(), provider)?;
            let known: FxHashSet<OutPoint> = self.missing().collect();
            if progress.missing.iter().all(|held| known.contains(&held.coin.outpoint)) {
                return Ok(self.advance(progress));
            }
        }
        // Nothing is changed before the last answer is in, so that an error loses no update.
        let (kept, undone) = calls::review(self.seen.clone(), provider)?;
        let lost: FxHashSet<Txid> = undone.iter().map(|call| call.txid).collect();
        let coins = self.coins().chain(undone.iter().map(|call| &call.spent));
        let coins = coins.filter(|held| !lost.contains(&held.coin.outpoint.txid));
        let progress = Progress::of(coins.cloned().collect(), provider)?;
        let mut updates: Vec<Update> = Vec::new();
        for Seen { txid, events, .. } in undone.into_iter().rev() {
            updates.extend(events.into_iter().rev().map(|event| Update::Undone(txid, event)));
        }
        self.exits = (0..kept.len()).filter(|index| kept[*index].heirs.is_empty()).collect();
        self.seen = kept;
        updates.extend(self.advance(progress));
        Ok(updates)
    }

    /// The unspent coins of `artifact` that it was following at the last poll.
    pub fn instances<C: Abi>(&self, artifact: &Artifact<C>) -> Vec<Instance<C>> {
        let own = self.unspent.iter().filter(|held| {
            Arc::ptr_eq(held.parts(), &artifact.parts)
                || *held.contract() == artifact.parts.contract
        });
        own.filter_map(|held| Instance::sharing(held).ok()).collect()
    }

    /// The coins that the chain had neither unspent nor spent at the last poll: the first one if
    /// its own transaction was undone, and any whose spender the provider has forgotten. Each poll
    /// looks for them again.
    pub fn missing(&self) -> impl Iterator<Item = OutPoint> {
        self.missing.iter().map(|held| held.coin.outpoint)
    }

    pub(crate) fn coins(&self) -> impl Iterator<Item = &Arc<Held>> {
        self.unspent.iter().chain(&self.missing)
    }

    /// A coin that exists vouches for the ids of all calls before it. This asks about what no coin
    /// shows: the exits, and the unlocking items, which can change under one id.
    fn looks_unchanged(&mut self, provider: &impl Provider) -> Result<bool, ProviderError> {
        let older = self.seen.len().saturating_sub(SAMPLED);
        let first = self.polls.wrapping_mul(SAMPLED).checked_rem(older).unwrap_or(0);
        let in_turn = (0..SAMPLED.min(older)).map(|step| (first + step) % older);
        let asked: BTreeSet<usize> =
            (older..self.seen.len()).chain(in_turn).chain(self.exits.iter().copied()).collect();
        for index in asked {
            if !self.seen[index].is_unchanged(provider)? {
                return Ok(false);
            }
        }
        if !self.exits.is_empty() {
            let tip = provider.tip()?.height;
            self.exits.retain(|index| !self.seen[*index].is_buried(tip));
        }
        Ok(true)
    }

    fn advance(&mut self, Progress { calls, unspent, missing }: Progress) -> Vec<Update> {
        (self.unspent, self.missing) = (unspent, missing);
        let mut updates = Vec::new();
        for call in calls {
            updates
                .extend(call.events.iter().map(|event| Update::Raised(call.txid, event.clone())));
            if call.heirs.is_empty() {
                self.exits.push(self.seen.len());
            }
            self.seen.push(call);
        }
        updates
    }
}

impl Progress {
    fn of(coins: Vec<Arc<Held>>, provider: &impl Provider) -> Result<Progress, CallError> {
        let mut progress = Progress::default();
        let mut pending = VecDeque::from(coins);
        while let Some(held) = pending.pop_front() {
            let outpoint = held.coin.outpoint;
            if provider.coin(outpoint)?.is_some() {
                progress.unspent.push(held);
            } else if let Some(txid) = provider.spender(outpoint)? {
                let (call, heirs) = Seen::read(&held, fetch(provider, txid)?, provider)?;
                pending.extend(heirs);
                progress.calls.push(call);
            } else {
                progress.missing.push(held);
            }
        }
        Ok(Progress { calls: calls::in_order(progress.calls), ..progress })
    }
}
