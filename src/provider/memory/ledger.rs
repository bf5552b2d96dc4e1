//! What a simulated chain remembers: transactions, their blocks, and who spent each output.
//!
//! Nothing here judges a transaction. Every collection is persistent, so a copy costs a few
//! pointers and a change to either copy costs only the path to what changed.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::sync::Arc;

use rpds::{HashTrieMap, RedBlackTreeMapSync, RedBlackTreeSetSync};
use rustc_hash::FxBuildHasher;

use crate::Target;
use crate::chain::{CashRules, Coin, OutPoint, Transaction, TxOut, Txid, locks, rules};
use crate::provider::Tip;

type Map<K, V> = HashTrieMap<K, V, archery::ArcTK, FxBuildHasher>;

/// Where every new chain starts: late enough for a lock in the past to be written.
pub(super) const START: Tip = Tip { height: 1_000, median_time: 1_750_000_000 };
/// The last height that a lock time can name.
pub(super) const MAX_HEIGHT: u32 = locks::FIRST_TIME - 1;
/// The height that stands for the mempool, which sorts after every block.
const MEMPOOL: u32 = u32::MAX;

/// A transaction that the chain has taken.
#[derive(Debug)]
pub(super) struct Entry {
    pub(super) txid: Txid,
    pub(super) transaction: Transaction,
    /// Whether the faucet made it, so that its input spends nothing.
    pub(super) minted: bool,
    pub(super) fee: u64,
    /// The size that relay rules go by.
    pub(super) vsize: usize,
}

impl Entry {
    /// The outputs that it spends.
    pub(super) fn spent(&self) -> impl Iterator<Item = OutPoint> {
        let inputs = if self.minted { &[] } else { self.transaction.inputs.as_slice() };
        inputs.iter().map(|input| input.outpoint)
    }

    /// The outputs that it creates.
    pub(super) fn created(&self) -> impl Iterator<Item = (OutPoint, &TxOut)> {
        (0..).map(|vout| OutPoint::new(self.txid, vout)).zip(&self.transaction.outputs)
    }
}

/// A place in the chain's order: a height, and then a count of arrivals.
type Position = (u32, u64);

/// Sorts the coins of one script together, largest first. Scripts may share a hash.
type IndexKey = (u64, Reverse<u64>, OutPoint);

#[derive(Clone)]
pub(super) struct Ledger {
    pub(super) target: Target,
    pub(super) cash_rules: CashRules,
    pub(super) height: u32,
    /// The blocks whose median time jumped. Every other block adds one second.
    pub(super) jumps: RedBlackTreeMapSync<u32, u32>,
    /// Blocks up to this height may have lost transactions, and cannot be undone.
    pub(super) horizon: Option<u32>,
    /// How many transactions the faucet has made.
    pub(super) mints: u64,
    arrivals: u64,
    entries: Map<Txid, (Position, Arc<Entry>)>,
    order: RedBlackTreeMapSync<Position, Arc<Entry>>,
    spenders: Map<OutPoint, Txid>,
    unspent: RedBlackTreeSetSync<IndexKey>,
}

fn index_key(outpoint: OutPoint, output: &TxOut) -> IndexKey {
    (FxBuildHasher.hash_one(output.script.as_slice()), Reverse(output.value), outpoint)
}

impl Ledger {
    pub(super) fn new(target: Target) -> Ledger {
        Ledger {
            target,
            cash_rules: CashRules::default(),
            height: START.height,
            jumps: RedBlackTreeMapSync::new_sync(),
            horizon: None,
            mints: 0,
            arrivals: 0,
            entries: Map::new_with_hasher_and_ptr_kind(FxBuildHasher),
            order: RedBlackTreeMapSync::new_sync(),
            spenders: Map::new_with_hasher_and_ptr_kind(FxBuildHasher),
            unspent: RedBlackTreeSetSync::new_sync(),
        }
    }

    pub(super) fn median_time(&self, height: u32) -> u32 {
        let first: (&u32, &u32) = (&0, &(START.median_time - START.height));
        let (since, time) = self.jumps.range(..=height).next_back().unwrap_or(first);
        time.saturating_add(height - since)
    }

    pub(super) fn tip(&self) -> Tip {
        Tip { height: self.height, median_time: self.median_time(self.height) }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.size()
    }

    pub(super) fn entry(&self, txid: Txid) -> Option<&Arc<Entry>> {
        self.entries.get(&txid).map(|(_, entry)| entry)
    }

    /// The height of the block that holds `txid`.
    pub(super) fn height_of(&self, txid: Txid) -> Option<u32> {
        self.entries.get(&txid).map(|((height, _), _)| *height).filter(|height| *height != MEMPOOL)
    }

    pub(super) fn unconfirmed(&self, txid: Txid) -> Option<&Arc<Entry>> {
        self.entries
            .get(&txid)
            .filter(|((height, _), _)| *height == MEMPOOL)
            .map(|(_, entry)| entry)
    }

    /// An output that is, or once was, a coin.
    pub(super) fn output(&self, outpoint: OutPoint) -> Option<&TxOut> {
        let outputs: &[TxOut] = &self.entry(outpoint.txid)?.transaction.outputs;
        outputs.get(outpoint.vout as usize).filter(|out| !rules::is_unspendable(self.target, out))
    }

    pub(super) fn spender(&self, outpoint: OutPoint) -> Option<Txid> {
        self.spenders.get(&outpoint).copied()
    }

    /// The unspent outputs with this script, largest first.
    pub(super) fn coins(&self, script: &[u8]) -> impl Iterator<Item = Coin> {
        let hash: u64 = FxBuildHasher.hash_one(script);
        let least: OutPoint = OutPoint::new(OutPoint::null().txid, 0);
        let run = self.unspent.range((hash, Reverse(u64::MAX), least)..);
        run.take_while(move |key| key.0 == hash).filter_map(move |&(_, _, outpoint)| {
            let output: &TxOut = self.output(outpoint).filter(|out| out.script == script)?;
            Some(Coin { outpoint, output: output.clone() })
        })
    }

    /// The transactions from block `height` on, the mempool's last, each with its height.
    pub(super) fn since(&self, height: u32) -> impl Iterator<Item = (Option<u32>, &Arc<Entry>)> {
        let entries = self.order.range((height, 0)..);
        entries.map(|(&(height, _), entry)| ((height != MEMPOOL).then_some(height), entry))
    }

    pub(super) fn mempool(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.since(MEMPOOL).map(|(_, entry)| entry)
    }

    /// Adds a transaction to the block at `height`, or to the mempool.
    pub(super) fn insert(&mut self, entry: Arc<Entry>, height: Option<u32>) {
        for outpoint in entry.spent() {
            self.spend(outpoint, entry.txid);
        }
        self.insert_outputs(entry, height);
    }

    /// As [`insert`](Ledger::insert), and leaves the outputs that it spends alone.
    pub(super) fn insert_outputs(&mut self, entry: Arc<Entry>, height: Option<u32>) {
        for (outpoint, output) in entry.created() {
            if !rules::is_unspendable(self.target, output) {
                self.unspent.insert_mut(index_key(outpoint, output));
            }
        }
        self.place(entry, height.unwrap_or(MEMPOOL));
    }

    pub(super) fn spend(&mut self, outpoint: OutPoint, by: Txid) {
        if let Some(key) = self.output(outpoint).map(|output| index_key(outpoint, output)) {
            self.unspent.remove_mut(&key);
            self.spenders.insert_mut(outpoint, by);
        }
    }

    fn place(&mut self, entry: Arc<Entry>, height: u32) {
        self.arrivals += 1;
        self.order.insert_mut((height, self.arrivals), entry.clone());
        self.entries.insert_mut(entry.txid, ((height, self.arrivals), entry));
    }

    fn unplace(&mut self, txid: Txid) {
        if let Some(&(position, _)) = self.entries.get(&txid) {
            self.order.remove_mut(&position);
            self.entries.remove_mut(&txid);
        }
    }

    /// Undoes a transaction. Whatever spends its outputs must be removed too, in any order.
    pub(super) fn remove(&mut self, entry: &Entry) {
        for outpoint in entry.spent() {
            self.spenders.remove_mut(&outpoint);
            if let Some(key) = self.output(outpoint).map(|output| index_key(outpoint, output)) {
                self.unspent.insert_mut(key);
            }
        }
        for (outpoint, output) in entry.created() {
            self.unspent.remove_mut(&index_key(outpoint, output));
        }
        self.unplace(entry.txid);
    }

    /// Adds one block, which takes the whole mempool.
    pub(super) fn mine(&mut self) {
        self.height = MAX_HEIGHT.min(self.height + 1);
        for entry in self.mempool().cloned().collect::<Vec<Arc<Entry>>>() {
            self.unplace(entry.txid);
            self.place(entry, self.height);
        }
    }

    /// Undoes every block above `height`, and gives their transactions and the mempool's in order.
    /// The faucet's coins stay, in the block that is now the last.
    pub(super) fn rewind(&mut self, height: u32) -> Vec<Arc<Entry>> {
        let undone: Vec<Arc<Entry>> = self.since(height + 1).map(|(_, e)| e.clone()).collect();
        let (minted, spends): (Vec<_>, Vec<_>) = undone.into_iter().partition(|entry| entry.minted);
        spends.iter().for_each(|entry| self.remove(entry));
        for entry in minted {
            self.unplace(entry.txid);
            self.place(entry, height);
        }
        while let Some((&jump, _)) = self.jumps.last().filter(|(jump, _)| **jump > height) {
            self.jumps.remove_mut(&jump);
        }
        self.height = height;
        spends
    }

    /// Whether `txid` lies at or below the horizon, or is already forgotten.
    pub(super) fn is_settled(&self, txid: Txid) -> bool {
        self.entries.get(&txid).is_none_or(|((height, _), _)| Some(*height) <= self.horizon)
    }

    /// Forgets each transaction whose outputs were all spent `keep` blocks ago or more.
    pub(super) fn prune(&mut self, keep: u32) {
        // The last block stays open, since the faucet adds to it.
        let horizon: u32 = self.height.saturating_sub(keep.max(1));
        if Some(horizon) <= self.horizon {
            return;
        }
        let mut touched: Vec<Txid> = Vec::new();
        let newly_settled = self.since(self.horizon.map_or(0, |old| old + 1));
        for (_, entry) in newly_settled.take_while(|(at, _)| at.is_some_and(|at| at <= horizon)) {
            touched.extend(entry.spent().map(|outpoint| outpoint.txid).chain([entry.txid]));
        }
        self.horizon = Some(horizon);
        touched.sort_unstable();
        touched.dedup();
        for txid in touched {
            let Some(entry) = self.entry(txid).cloned() else { continue };
            let is_gone = |(outpoint, output): (OutPoint, &TxOut)| match self.spender(outpoint) {
                Some(spender) => self.is_settled(spender),
                None => rules::is_unspendable(self.target, output),
            };
            if entry.created().all(is_gone) {
                for (outpoint, _) in entry.created() {
                    self.spenders.remove_mut(&outpoint);
                }
                self.unplace(txid);
            }
        }
    }
}
