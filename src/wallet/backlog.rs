//! The unconfirmed transactions that a new one would build on, or replace.

use std::collections::{BTreeMap, BTreeSet};

use crate::chain::rules::{MAX_CHAIN, MAX_CHAIN_VSIZE};
use crate::chain::{Coin, Features, FeeRate, OutPoint, TxIn, Txid};
use crate::keys::scripts;
use crate::provider::MempoolEntry;
use crate::{Provider, ProviderError, PubKey};

/// No walk through the mempool goes further. Nodes neither chain nor replace more than this.
const MAX_WALK: usize = 101;

/// The part of a provider's mempool that one transaction's funding has looked at.
pub(super) struct Backlog<'a, P: ?Sized> {
    pub(super) provider: &'a P,
    /// Nothing for a transaction that is confirmed.
    entries: BTreeMap<Txid, Option<MempoolEntry>>,
    /// The unconfirmed spenders of the covenants' coins.
    rivals: BTreeSet<Txid>,
    /// The rivals and their descendants, which the new transaction would displace.
    doomed: BTreeSet<Txid>,
}

type Relatives = fn(&MempoolEntry) -> &BTreeSet<Txid>;

impl<'a, P: Provider + ?Sized> Backlog<'a, P> {
    /// For a transaction that must have these inputs, spent already or not.
    pub(super) fn new(provider: &'a P, inputs: &[TxIn]) -> Result<Self, ProviderError> {
        let (entries, rivals, doomed) = Default::default();
        let mut backlog = Backlog { provider, entries, rivals, doomed };
        for input in inputs {
            if let Some(rival) = backlog.spender(input.outpoint)?
                && backlog.entry(rival)?.is_some()
            {
                backlog.rivals.insert(rival);
            }
        }
        backlog.doomed = backlog.walk(backlog.rivals.clone(), |entry| &entry.children)?;
        Ok(backlog)
    }

    fn spender(&self, outpoint: OutPoint) -> Result<Option<Txid>, ProviderError> {
        self.provider.spender(outpoint).or_else(ProviderError::unless_unsupported)
    }

    fn entry(&mut self, txid: Txid) -> Result<Option<&MempoolEntry>, ProviderError> {
        if !self.entries.contains_key(&txid) {
            let entry = self.provider.mempool_entry(txid);
            self.entries.insert(txid, entry.or_else(ProviderError::unless_unsupported)?);
        }
        Ok(self.entries[&txid].as_ref())
    }

    /// The unconfirmed ones among `start`, and all that `next` leads to from them.
    fn walk(
        &mut self,
        start: impl IntoIterator<Item = Txid>,
        next: Relatives,
    ) -> Result<BTreeSet<Txid>, ProviderError> {
        let (mut pending, mut found) = (Vec::from_iter(start), BTreeSet::new());
        while let Some(txid) = pending.pop()
            && found.len() < MAX_WALK
        {
            if let Some(entry) = self.entry(txid)?
                && found.insert(txid)
            {
                pending.extend(next(entry));
            }
        }
        Ok(found)
    }

    /// The total fee and size of transactions that a walk has found.
    fn total(&self, txids: &BTreeSet<Txid>) -> (u64, usize) {
        let entries = txids.iter().filter_map(|txid| self.entries.get(txid)?.as_ref());
        entries.fold((0, 0), |(fee, vsize), entry| {
            (fee.saturating_add(entry.fee), vsize.saturating_add(entry.vsize))
        })
    }

    pub(super) fn is_confirmed(&mut self, txid: Txid) -> Result<bool, ProviderError> {
        Ok(self.entry(txid)?.is_none())
    }

    /// Whether the outputs of `txid` would vanish with the transactions that are replaced.
    pub(super) fn is_doomed(&self, txid: Txid) -> bool {
        self.doomed.contains(&txid)
    }

    /// Whether nodes relay a spend of the unconfirmed `txid`: a replacement may add no such parent.
    pub(super) fn may_build_on(&self, txid: Txid) -> bool {
        let mut rivals = self.rivals.iter().filter_map(|rival| self.entries[rival].as_ref());
        self.rivals.is_empty() || rivals.any(|rival| rival.parents.contains(&txid))
    }

    /// The coins with one of these scripts that replacing the rivals sets free.
    pub(super) fn freed(&self, scripts: &[Vec<u8>]) -> Result<Vec<Coin>, ProviderError> {
        let fetch =
            |txid| self.provider.transaction(txid).or_else(ProviderError::unless_unsupported);
        let mut coins = Vec::new();
        for &rival in &self.rivals {
            for TxIn { outpoint, .. } in fetch(rival)?.into_iter().flat_map(|rival| rival.inputs) {
                let parent = fetch(outpoint.txid)?;
                if let Some(output) =
                    parent.and_then(|tx| tx.outputs.into_iter().nth(outpoint.vout as usize))
                    && scripts.contains(&output.script)
                {
                    coins.push(Coin { outpoint, output });
                }
            }
        }
        Ok(coins)
    }

    /// What the new transaction may displace: nothing, if that would undo a later spend by
    /// `payer`, who was told that it had been made.
    pub(super) fn replaceable(&self, payer: PubKey) -> Result<Vec<Txid>, ProviderError> {
        for &txid in &self.doomed {
            let outputs = self.provider.transaction(txid)?.into_iter().flat_map(|tx| tx.outputs);
            for (vout, output) in (0..).zip(outputs) {
                if scripts(self.provider.target(), payer).any(|own| own == output.script)
                    && self.spender(OutPoint::new(txid, vout))?.is_some()
                {
                    return Ok(Vec::new());
                }
            }
        }
        Ok(self.doomed.iter().copied().collect())
    }

    /// The most virtual bytes that a child of `parents` may have, within the limits on unconfirmed
    /// chains: 0 if one of them is full.
    pub(super) fn room(&mut self, parents: Vec<Txid>) -> Result<usize, ProviderError> {
        if !Features::of(self.provider.target()).tracks_families {
            return Ok(usize::MAX);
        }
        let ancestors = self.walk(parents, |entry| &entry.parents)?;
        let left = |backlog: &Self, chain: &BTreeSet<Txid>| match chain.len() {
            MAX_CHAIN.. => 0,
            _ => MAX_CHAIN_VSIZE.saturating_sub(backlog.total(chain).1),
        };
        let mut room = left(self, &ancestors);
        for ancestor in ancestors {
            let family = &self.walk([ancestor], |entry| &entry.children)? - &self.doomed;
            room = room.min(left(self, &family));
        }
        Ok(room)
    }

    /// What a child of `parents` must pay beyond its own fee, for miners to take it at `rate`.
    pub(super) fn top_up(
        &mut self,
        parents: Vec<Txid>,
        rate: FeeRate,
    ) -> Result<u64, ProviderError> {
        if !Features::of(self.provider.target()).tracks_families {
            return Ok(0);
        }
        let mut slow = self.walk(parents, |entry| &entry.parents)?;
        let mut packages = Vec::new();
        for &ancestor in &slow {
            packages.push(self.walk([ancestor], |entry| &entry.parents)?);
        }
        // A package that pays the rate is mined without the child, and its surplus goes with it.
        packages.sort_by_key(BTreeSet::len);
        for package in packages {
            let (fee, vsize) = self.total(&(&package & &slow));
            if fee >= rate.fee(vsize) {
                slow = &slow - &package;
            }
        }
        let (fee, vsize) = self.total(&slow);
        Ok(rate.fee(vsize).saturating_sub(fee))
    }
}
