//! What a test can do to a simulated chain that nobody can do to a real one.

use std::fmt;
use std::sync::{Arc, MutexGuard};

use bitcoin::hashes::Hash;

use super::ledger::{Entry, Ledger, MAX_HEIGHT};
use super::{MemoryProvider, Settings, State};
use crate::chain::cash::tokens;
use crate::chain::{Coin, Features, FeeRate, OutPoint, Transaction, TxIn, TxOut, Txid, rules};
use crate::provider::Provider;
use crate::{Address, PubKey};

/// A [`MemoryProvider`]'s chain and settings at one moment. Taking, cloning and restoring one each
/// cost the same whatever the chain's size.
#[derive(Clone)]
pub struct Snapshot {
    pub(super) ledger: Ledger,
    pub(super) settings: Settings,
}

/// Something that a simulated chain cannot be made to do. Nothing has changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SimulationError {
    /// The faucet was asked for outputs that no transaction could have; the text says why.
    #[error("the faucet cannot pay that: {0}")]
    Faucet(String),
    /// A reorganisation would pass the chain's start, or reach blocks that it has forgotten.
    #[error("cannot undo {asked} blocks: the most is {most}")]
    TooDeep {
        /// The blocks asked for.
        asked: u32,
        /// How many can be undone.
        most: u32,
    },
}

impl MemoryProvider {
    /// The faucet: gives `key` a confirmed coin at its [usual address](Address::for_key). The
    /// height does not change.
    ///
    /// # Errors
    /// If `value` is more than 21 million coins.
    pub fn fund(&self, key: PubKey, value: u64) -> Result<Coin, SimulationError> {
        let output: TxOut = Address::for_key(self.target(), key).output(value);
        Ok(self.mint(vec![output])?.remove(0))
    }

    /// The faucet for any scripts: makes one confirmed transaction with exactly these outputs.
    /// On Bitcoin Cash they may carry [any tokens](TxOut::with_token), of any category.
    ///
    /// # Errors
    /// If consensus would refuse a transaction with those outputs.
    pub fn mint(&self, outputs: Vec<TxOut>) -> Result<Vec<Coin>, SimulationError> {
        let ledger: &mut Ledger = &mut self.state().ledger;
        let transaction: Transaction = Transaction::new(vec![faucet_input(ledger.mints)], outputs);
        rules::check_form(ledger.target, &transaction)
            .map_err(|refusal| SimulationError::Faucet(refusal.reason.to_string()))?;
        if Features::of(ledger.target).has_tokens {
            tokens::check_outputs(&transaction.outputs, ledger.cash_rules)
                .map_err(|error| SimulationError::Faucet(error.to_string()))?;
        }
        let txid: Txid = transaction.txid(ledger.target);
        let entry: Entry = Entry { txid, transaction, minted: true, fee: 0, vsize: 0 };
        let coins: Vec<Coin> =
            entry.created().map(|(outpoint, out)| Coin { outpoint, output: out.clone() }).collect();
        ledger.mints += 1;
        ledger.insert(Arc::new(entry), Some(ledger.height));
        Ok(coins)
    }

    /// Adds `blocks` blocks; the first takes the whole mempool. Each moves the median time on by
    /// one second only, so that height and time are separate dials. The height stops at
    /// 499,999,999, the last that a lock time can name.
    pub fn mine(&self, blocks: u32) {
        if let Some(empty) = blocks.checked_sub(1) {
            let mut state: MutexGuard<'_, State> = self.state();
            state.ledger.mine();
            state.ledger.height = state.ledger.height.saturating_add(empty).min(MAX_HEIGHT);
            state.prune();
        }
    }

    /// Mines until the last block has this height. A chain that is there already stays as it is.
    pub fn advance_to_height(&self, height: u32) {
        self.mine(height.saturating_sub(self.height()));
    }

    /// Mines one block whose median time is `seconds` after the last one's.
    pub fn advance_time(&self, seconds: u32) {
        self.advance_to_time(self.median_time().saturating_add(seconds));
    }

    /// Mines one block with this median time, unless the chain is there already. A lock time of
    /// `t` passes once the median time is `t + 1`.
    pub fn advance_to_time(&self, median_time: u32) {
        let mut state: MutexGuard<'_, State> = self.state();
        if median_time > state.ledger.tip().median_time {
            state.mine();
            let height: u32 = state.ledger.height;
            state.ledger.jumps.insert_mut(height, median_time);
        }
    }

    /// Whether each accepted transaction is mined at once, as it is at first, or waits in the
    /// mempool for [`mine`](MemoryProvider::mine).
    pub fn set_auto_mine(&self, on: bool) {
        self.state().settings.auto_mine = on;
    }

    /// Whether relay policy applies, as it does at first. Without it the caller plays a miner,
    /// bound by consensus alone.
    pub fn set_policy(&self, on: bool) {
        self.state().settings.policy = on;
    }

    /// Sets the rate that the chain quotes, and the least that it relays: at first 1 sat/vB.
    pub fn set_fee_rate(&self, rate: FeeRate) {
        self.state().settings.fee_rate = rate;
    }

    /// Bounds memory for a chain that runs for long: a transaction is forgotten once all of its
    /// outputs were spent `blocks` blocks ago. Older blocks can then no longer be undone. With
    /// `None`, as at first, everything is kept.
    pub fn set_history_limit(&self, blocks: Option<u32>) {
        let mut state: MutexGuard<'_, State> = self.state();
        state.settings.history_limit = blocks;
        state.prune();
    }

    /// Undoes the last `blocks` blocks, as the first half of a reorganisation. Their transactions
    /// go back to the mempool, but for those that it no longer takes, whose ids are returned.
    /// [`evict`](MemoryProvider::evict) and [`mine`](MemoryProvider::mine) then make the other
    /// branch. The faucet's coins stay confirmed.
    ///
    /// # Errors
    /// If the chain has, or remembers, fewer blocks.
    pub fn reorganize(&self, blocks: u32) -> Result<Vec<Txid>, SimulationError> {
        let State { ledger, settings, .. } = &mut *self.state();
        let most: u32 = ledger.height - ledger.horizon.map_or(1, |horizon| horizon + 1);
        if blocks > most {
            return Err(SimulationError::TooDeep { asked: blocks, most });
        }
        let mut dropped: Vec<Txid> = Vec::new();
        for entry in ledger.rewind(ledger.height - blocks) {
            let verdict = ledger.check_context(&entry);
            match verdict.and_then(|_| ledger.check_mempool(&entry, &[], settings.policy)) {
                Ok(_) => ledger.insert(entry, None),
                Err(_) => dropped.push(entry.txid),
            }
        }
        Ok(dropped)
    }

    /// Drops an unconfirmed transaction and its descendants, and gives their ids: none if it is
    /// not in the mempool.
    pub fn evict(&self, txid: Txid) -> Vec<Txid> {
        let ledger: &mut Ledger = &mut self.state().ledger;
        let family: Vec<Arc<Entry>> = ledger.families(vec![txid]);
        family.iter().for_each(|entry| ledger.remove(entry));
        family.iter().map(|entry| entry.txid).collect()
    }

    /// The chain and its settings as they are now.
    pub fn snapshot(&self) -> Snapshot {
        let state: MutexGuard<'_, State> = self.state();
        Snapshot { ledger: state.ledger.clone(), settings: state.settings }
    }

    /// Returns to a snapshot, which can be used again.
    pub fn rollback(&self, snapshot: &Snapshot) {
        let mut state: MutexGuard<'_, State> = self.state();
        (state.ledger, state.settings) = (snapshot.ledger.clone(), snapshot.settings);
    }

    /// A separate chain that starts as this one is now, and records no spends.
    #[must_use]
    pub fn fork(&self) -> MemoryProvider {
        MemoryProvider::from(self.snapshot())
    }
}

/// The input of the faucet's transaction number `count`, which makes each txid new.
pub(super) fn faucet_input(count: u64) -> TxIn {
    let mut txid: [u8; 32] = [0; 32];
    txid[..8].copy_from_slice(&count.to_le_bytes());
    TxIn::new(OutPoint::new(Txid::from_byte_array(txid), 0))
}

impl From<Snapshot> for MemoryProvider {
    fn from(snapshot: Snapshot) -> MemoryProvider {
        MemoryProvider::from_parts(snapshot.ledger, snapshot.settings)
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Snapshot")
            .field("target", &self.ledger.target)
            .field("tip", &self.ledger.tip())
            .field("transactions", &self.ledger.len())
            .field("settings", &self.settings)
            .finish()
    }
}
