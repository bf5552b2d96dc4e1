//! The relay rules that depend on other unconfirmed transactions: replacement and chain limits.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::ledger::{Entry, Ledger};
use crate::chain::Features;
use crate::chain::rules::{MAX_CHAIN, MAX_CHAIN_VSIZE, consensus, policy};
use crate::chain::{FeeRate, Reason, Refusal, Txid};
use crate::provider::MempoolEntry;

/// A child this small of a lone parent may pass the limit on descendants by one.
const CARVE_OUT_VSIZE: usize = 10_000;
const MAX_REPLACED: usize = 100;
const REPLACEMENT_RATE: FeeRate = FeeRate::per_vbyte(1);
/// Transactions of this version have tighter limits (BIP-431).
const RESTRICTED_VERSION: u32 = 3;
const MAX_RESTRICTED_VSIZE: usize = 10_000;
const MAX_RESTRICTED_CHILD_VSIZE: usize = 1_000;

fn total_vsize(entries: &[Arc<Entry>]) -> usize {
    entries.iter().map(|entry| entry.vsize).sum()
}

impl Ledger {
    /// The unconfirmed transactions among `start`, and all that `next` leads to from them.
    fn reach(
        &self,
        mut pending: Vec<Txid>,
        next: impl Fn(&Entry, &mut Vec<Txid>),
    ) -> Vec<Arc<Entry>> {
        let mut seen: FxHashSet<Txid> = FxHashSet::default();
        let mut found: Vec<Arc<Entry>> = Vec::new();
        while let Some(txid) = pending.pop() {
            if let Some(entry) = self.unconfirmed(txid)
                && seen.insert(txid)
            {
                next(entry, &mut pending);
                found.push(entry.clone());
            }
        }
        found
    }

    /// The unconfirmed transactions among `roots`, with their descendants.
    pub(super) fn families(&self, roots: Vec<Txid>) -> Vec<Arc<Entry>> {
        self.reach(roots, |entry, pending| {
            pending.extend(entry.created().filter_map(|(outpoint, _)| self.spender(outpoint)));
        })
    }

    pub(super) fn mempool_entry(&self, txid: Txid) -> Option<MempoolEntry> {
        let entry = self.unconfirmed(txid)?;
        let parents = entry.spent().map(|outpoint| outpoint.txid);
        Some(MempoolEntry {
            fee: entry.fee,
            vsize: entry.vsize,
            parents: parents.filter(|parent| self.unconfirmed(*parent).is_some()).collect(),
            children: entry.created().filter_map(|(outpoint, _)| self.spender(outpoint)).collect(),
        })
    }

    fn ancestors(&self, entry: &Entry) -> Vec<Arc<Entry>> {
        self.reach(entry.spent().map(|outpoint| outpoint.txid).collect(), |entry, pending| {
            pending.extend(entry.spent().map(|outpoint| outpoint.txid));
        })
    }

    /// Gives what must leave the mempool for `entry` to enter. A miner replaces what it likes.
    pub(super) fn check_mempool(
        &self,
        entry: &Entry,
        conflicts: &[Arc<Entry>],
        with_policy: bool,
    ) -> Result<Vec<Arc<Entry>>, Refusal> {
        let replaced: Vec<Arc<Entry>> = self.families(conflicts.iter().map(|c| c.txid).collect());
        let is_replaced = |txid: Txid| replaced.iter().any(|gone| gone.txid == txid);
        if let Some(outpoint) = entry.spent().find(|outpoint| is_replaced(outpoint.txid)) {
            let why: String =
                format!("it spends {outpoint}, and conflicts with that coin's source");
            return Err(consensus(Reason::Malformed(why)));
        }
        if with_policy {
            if let Some(first) = conflicts.first() {
                self.check_replacement(entry, conflicts, &replaced)
                    .map_err(|why| policy(Reason::Conflict { with: first.txid, why }))?;
            }
            if Features::of(self.target).tracks_families {
                self.check_chain(entry, is_replaced).map_err(policy)?;
            }
        }
        Ok(replaced)
    }

    /// Full replace-by-fee, as in Bitcoin Core 28.
    fn check_replacement(
        &self,
        entry: &Entry,
        conflicts: &[Arc<Entry>],
        replaced: &[Arc<Entry>],
    ) -> Result<(), String> {
        let scaled_fee = |of: &Entry, by: &Entry| u128::from(of.fee) * by.vsize as u128;
        let old_parents: FxHashSet<Txid> =
            conflicts.iter().flat_map(|old| old.spent()).map(|outpoint| outpoint.txid).collect();
        let is_new = |txid: Txid| self.unconfirmed(txid).is_some() && !old_parents.contains(&txid);
        let fees = replaced.iter().map(|old| old.fee);
        let required: u64 = fees.fold(REPLACEMENT_RATE.fee(entry.vsize), u64::saturating_add);
        Err(if !Features::of(self.target).replaces_by_fee {
            format!("{} keeps the spend that came first", self.target.spec().title)
        } else if entry.fee < required {
            format!("a replacement must pay {required} sats, not {}", entry.fee)
        } else if conflicts.iter().any(|old| scaled_fee(entry, old) <= scaled_fee(old, entry)) {
            "a replacement must pay a higher fee rate".to_owned()
        } else if replaced.len() > MAX_REPLACED {
            format!("at most {MAX_REPLACED} transactions may be replaced at once")
        } else if entry.spent().any(|outpoint| is_new(outpoint.txid)) {
            "a replacement may not add an unconfirmed input".to_owned()
        } else {
            return Ok(());
        })
    }

    fn check_chain(&self, entry: &Entry, is_replaced: impl Fn(Txid) -> bool) -> Result<(), Reason> {
        let is_restricted = |entry: &Entry| {
            Features::of(self.target).has_restricted_version
                && entry.transaction.version == RESTRICTED_VERSION
        };
        let ancestors: Vec<Arc<Entry>> = self.ancestors(entry);
        let (mut most, mut most_vsize): (usize, usize) = (MAX_CHAIN, MAX_CHAIN_VSIZE);
        if is_restricted(entry) {
            let alone: bool = ancestors.is_empty();
            let limit: usize =
                if alone { MAX_RESTRICTED_VSIZE } else { MAX_RESTRICTED_CHILD_VSIZE };
            if entry.vsize > limit {
                let why: String = format!("with version 3 it may have {limit} virtual bytes");
                return Err(Reason::Nonstandard(why));
            }
            most = 2;
        } else if ancestors.len() == 1 && entry.vsize <= CARVE_OUT_VSIZE {
            (most, most_vsize) = (most + 1, most_vsize + CARVE_OUT_VSIZE);
        }
        if ancestors.iter().any(|ancestor| is_restricted(ancestor) != is_restricted(entry)) {
            let why: &str = "an unconfirmed chain may not mix version 3 with other versions";
            return Err(Reason::ChainTooLong(why.to_owned()));
        }
        let check = |others: &[Arc<Entry>]| {
            let why: String = if others.len() >= most {
                format!("more than {most} unconfirmed transactions would depend on each other")
            } else if total_vsize(others) + entry.vsize > most_vsize {
                format!("an unconfirmed chain would pass {most_vsize} virtual bytes")
            } else {
                return Ok(());
            };
            Err(Reason::ChainTooLong(why))
        };
        check(&ancestors)?;
        ancestors.iter().try_for_each(|ancestor| {
            let mut family: Vec<Arc<Entry>> = self.families(vec![ancestor.txid]);
            family.retain(|member| !is_replaced(member.txid));
            check(&family)
        })
    }
}
