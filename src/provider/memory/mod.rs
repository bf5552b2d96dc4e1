//! A chain in memory that refuses what a node refuses.

mod admit;
mod control;
mod ledger;
mod mempool;
mod saved;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use admit::Candidate;
pub use control::{SimulationError, Snapshot};
use ledger::{Entry, Ledger};
pub use saved::LedgerError;

use super::mempool::{already_sent, would_undo};
use super::{MempoolEntry, Provider, ProviderError, Tip, TxStatus};
use crate::chain::{CashRules, Coin, FeeRate, Flags, Network, OutPoint, SpendCase};
use crate::chain::{Transaction, TxOut, Txid, rules};
use crate::{PubKey, Target, keys};

/// A chain in memory. It runs every input's script with real signatures, keeps consensus apart
/// from relay policy, and changes nothing when it refuses.
///
/// Each accepted transaction is mined at once, unless that is
/// [switched off](MemoryProvider::set_auto_mine). Threads share one by reference or in an `Arc`;
/// [`fork`](MemoryProvider::fork) gives a separate chain.
///
/// ```
/// use covenantry::{Address, Key, MemoryProvider, Target, Wallet};
///
/// let chain = MemoryProvider::new(Target::Tapscript);
/// let (alice, bob) = (Key::from_seed("alice"), Key::from_seed("bob"));
/// chain.fund(alice.public(), 100_000)?;
///
/// let before = chain.snapshot();
/// Wallet::new(&chain, &alice).pay(&Address::p2wpkh(bob.public()), 30_000)?;
/// assert_eq!(chain.balance(bob.public()), 30_000);
///
/// chain.rollback(&before);
/// assert_eq!(chain.balance(bob.public()), 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct MemoryProvider {
    state: Mutex<State>,
}

struct State {
    ledger: Ledger,
    settings: Settings,
    recording: Option<Vec<SpendCase>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    fee_rate: FeeRate,
    policy: bool,
    auto_mine: bool,
    history_limit: Option<u32>,
}

/// What is to become of a transaction that the chain would take.
#[derive(Clone, Copy, PartialEq)]
enum Submission<'a> {
    Check,
    Broadcast,
    /// It must be new, and may displace only these.
    New(&'a [Txid]),
}

impl State {
    fn mine(&mut self) {
        self.ledger.mine();
        self.prune();
    }

    fn prune(&mut self) {
        if let Some(blocks) = self.settings.history_limit {
            self.ledger.prune(blocks);
        }
    }
}

impl MemoryProvider {
    /// An empty chain with `target`'s rules, at height 1,000 and median time 1,750,000,000.
    pub fn new(target: Target) -> MemoryProvider {
        let fee_rate: FeeRate = FeeRate::per_vbyte(1);
        let settings: Settings =
            Settings { fee_rate, policy: true, auto_mine: true, history_limit: None };
        MemoryProvider::from_parts(Ledger::new(target), settings)
    }

    /// The same chain under another upgrade of Bitcoin Cash, as an older node would judge it. The
    /// choice is saved with the ledger, and means nothing on another target.
    ///
    /// Choose before the first spend: loading a ledger judges all of its history by these rules.
    #[must_use]
    pub fn under(self, cash_rules: CashRules) -> MemoryProvider {
        self.state().ledger.cash_rules = cash_rules;
        self
    }

    fn from_parts(ledger: Ledger, settings: Settings) -> MemoryProvider {
        MemoryProvider { state: Mutex::new(State { ledger, settings, recording: None }) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        // No caller's code runs under the lock, so a panic elsewhere leaves the state whole.
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The last block's height.
    pub fn height(&self) -> u32 {
        self.state().ledger.height
    }

    /// The last block's median time past, in Unix seconds.
    pub fn median_time(&self) -> u32 {
        self.state().ledger.tip().median_time
    }

    /// All that `key` can spend, over every standard script that pays it.
    pub fn balance(&self, key: PubKey) -> u64 {
        let scripts = keys::scripts(self.target(), key);
        scripts.map(|script| self.balance_of(&script)).fold(0, u64::saturating_add)
    }

    /// The total of the unspent outputs with this locking script.
    pub fn balance_of(&self, script: &[u8]) -> u64 {
        self.state().ledger.coins(script).map(|coin| coin.output.value).fold(0, u64::saturating_add)
    }

    /// Every transaction, the faucet's too, in the chain's order with the unconfirmed ones last.
    pub fn history(&self) -> Vec<Txid> {
        self.state().ledger.since(0).map(|(_, entry)| entry.txid).collect()
    }

    /// The part of the [`history`](MemoryProvider::history) that pays or spends from `script`.
    pub fn history_of(&self, script: &[u8]) -> Vec<Txid> {
        let ledger: Ledger = self.state().ledger.clone();
        let touches = |entry: &&Arc<Entry>| {
            let spent = entry.spent().filter_map(|outpoint| ledger.output(outpoint));
            spent.chain(&entry.transaction.outputs).any(|output| output.script == script)
        };
        ledger.since(0).map(|(_, entry)| entry).filter(touches).map(|entry| entry.txid).collect()
    }

    /// The unconfirmed transactions, oldest first.
    pub fn mempool(&self) -> Vec<Txid> {
        self.state().ledger.mempool().map(|entry| entry.txid).collect()
    }

    /// The fee that a known transaction paid.
    pub fn fee_paid(&self, txid: Txid) -> Option<u64> {
        self.state().ledger.entry(txid).map(|entry| entry.fee)
    }

    /// Judges a transaction as [`broadcast`](Provider::broadcast) does, and changes nothing.
    ///
    /// # Errors
    /// Those of `broadcast`.
    pub fn check(&self, transaction: &Transaction) -> Result<Txid, ProviderError> {
        self.submit(transaction, Submission::Check)
    }

    /// `transaction` with the outputs that it spends, to verify or trace. There is none if one of
    /// them is unknown, or a field that the target lacks is filled.
    pub fn spend_case(&self, transaction: &Transaction) -> Option<SpendCase> {
        let state: MutexGuard<'_, State> = self.state();
        let prevouts: Vec<TxOut> = state.ledger.prevouts(transaction).ok()?;
        let case = SpendCase::new(state.ledger.target, transaction.clone(), prevouts).ok()?;
        Some(case.under(state.ledger.cash_rules))
    }

    /// From now on keeps the [`spend_case`](MemoryProvider::spend_case) of each transaction that
    /// is broadcast, accepted or not, with its scripts' verdict under the standard flags.
    pub fn record_spends(&self) {
        self.state().recording.get_or_insert_default();
    }

    /// The cases recorded since the last call, oldest first. A rollback keeps them.
    pub fn take_spends(&self) -> Vec<SpendCase> {
        self.state().recording.as_mut().map(std::mem::take).unwrap_or_default()
    }

    fn record(&self, transaction: &Transaction) {
        let Some(mut case) = self.spend_case(transaction) else { return };
        case.valid = match case.verify(Flags::Standard) {
            Err(failure) if failure.limit().is_some() => None,
            verdict => Some(verdict.is_ok()),
        };
        self.state().recording.get_or_insert_default().push(case);
    }

    fn submit(
        &self,
        transaction: &Transaction,
        kind: Submission<'_>,
    ) -> Result<Txid, ProviderError> {
        let apply = kind != Submission::Check;
        let repeated = |txid| match kind {
            Submission::New(_) => Err(already_sent(transaction, txid)),
            _ => Ok(txid),
        };
        let state: MutexGuard<'_, State> = self.state();
        let (target, settings): (Target, Settings) = (state.ledger.target, state.settings);
        let cash_rules = state.ledger.cash_rules;
        let recording: bool = apply && state.recording.is_some();
        let prevouts = state.ledger.prevouts(transaction);
        drop(state);
        if recording {
            self.record(transaction);
        }
        rules::check_form(target, transaction)?;
        let prevouts: Vec<TxOut> = match prevouts {
            Ok(prevouts) => prevouts,
            // A known transaction's parents may have been forgotten.
            Err(missing) => {
                let txid: Txid = transaction.txid(target);
                let known: bool = self.transaction(txid)?.as_ref() == Some(transaction);
                return if known { repeated(txid) } else { Err(missing.into()) };
            }
        };
        let relay: Option<FeeRate> = settings.policy.then_some(settings.fee_rate);
        let candidate: Candidate =
            Candidate::new(target, cash_rules, transaction.clone(), &prevouts, relay)?;
        let txid: Txid = candidate.entry.txid;

        // A txid fixes its outputs, so what was judged above holds whatever happened meanwhile.
        let mut state: MutexGuard<'_, State> = self.state();
        if state.ledger.holds(&candidate.entry) {
            return repeated(txid);
        }
        let replaced: Vec<Arc<Entry>> = state.ledger.admit(&candidate, settings.policy)?;
        if let Submission::New(replacing) = kind
            && let Some(other) = replaced.iter().find(|entry| !replacing.contains(&entry.txid))
        {
            return Err(would_undo(other.txid));
        }
        if apply {
            replaced.iter().for_each(|entry| state.ledger.remove(entry));
            let height: Option<u32> = settings.auto_mine.then(|| {
                state.mine();
                state.ledger.height
            });
            state.ledger.insert(candidate.entry, height);
        }
        Ok(txid)
    }
}

impl Provider for MemoryProvider {
    fn target(&self) -> Target {
        self.state().ledger.target
    }

    fn network(&self) -> Network {
        Network::Simulated
    }

    fn coins(&self, script: &[u8]) -> Result<Vec<Coin>, ProviderError> {
        self.largest_coins(script, usize::MAX)
    }

    fn largest_coins(&self, script: &[u8], count: usize) -> Result<Vec<Coin>, ProviderError> {
        Ok(self.state().ledger.coins(script).take(count).collect())
    }

    fn coin(&self, outpoint: OutPoint) -> Result<Option<Coin>, ProviderError> {
        let ledger: &Ledger = &self.state().ledger;
        if ledger.spender(outpoint).is_some() {
            return Ok(None);
        }
        Ok(ledger.output(outpoint).map(|output| Coin { outpoint, output: output.clone() }))
    }

    fn transaction(&self, txid: Txid) -> Result<Option<Transaction>, ProviderError> {
        Ok(self.state().ledger.entry(txid).map(|entry| entry.transaction.clone()))
    }

    fn spender(&self, outpoint: OutPoint) -> Result<Option<Txid>, ProviderError> {
        Ok(self.state().ledger.spender(outpoint))
    }

    fn status(&self, txid: Txid) -> Result<TxStatus, ProviderError> {
        let ledger: &Ledger = &self.state().ledger;
        Ok(match (ledger.entry(txid), ledger.height_of(txid)) {
            (None, _) => TxStatus::Unknown,
            (_, None) => TxStatus::Unconfirmed,
            (_, Some(height)) => TxStatus::Confirmed { height },
        })
    }

    fn tip(&self) -> Result<Tip, ProviderError> {
        Ok(self.state().ledger.tip())
    }

    fn fee_rate(&self) -> Result<FeeRate, ProviderError> {
        Ok(self.state().settings.fee_rate)
    }

    fn broadcast(&self, transaction: &Transaction) -> Result<Txid, ProviderError> {
        self.submit(transaction, Submission::Broadcast)
    }

    fn broadcast_new(
        &self,
        transaction: &Transaction,
        replacing: &[Txid],
    ) -> Result<Txid, ProviderError> {
        self.submit(transaction, Submission::New(replacing))
    }

    fn mempool_entry(&self, txid: Txid) -> Result<Option<MempoolEntry>, ProviderError> {
        Ok(self.state().ledger.mempool_entry(txid))
    }

    fn has_policy(&self) -> bool {
        self.state().settings.policy
    }

    fn check_deployment(&self) -> Result<(), ProviderError> {
        Ok(())
    }
}

impl fmt::Debug for MemoryProvider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("MemoryProvider").field(&self.snapshot()).finish()
    }
}
