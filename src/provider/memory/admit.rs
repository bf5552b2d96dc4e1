//! Judging a transaction against a ledger: its coins, its time locks and its scripts.

use std::sync::Arc;

use super::ledger::{Entry, Ledger};
use crate::Target;
use crate::chain::locks::{FIRST_TIME, RelativeLock};
use crate::chain::rules::{self, consensus};
use crate::chain::vm::Verifier;
use crate::chain::{CashRules, FeeRate, Reason, Refusal, Transaction, TxIn, TxOut, Txid};
use crate::provider::{ProviderError, Tip};

/// A transaction with the verdicts that hold on any ledger. They are the costly ones, so they are
/// reached with no lock held.
pub(super) struct Candidate {
    pub(super) entry: Arc<Entry>,
    verdict: Result<(), ProviderError>,
}

impl Candidate {
    /// `relay` is the least fee rate, or none when policy is off. The form must have been checked.
    pub(super) fn new(
        target: Target,
        cash_rules: CashRules,
        transaction: Transaction,
        prevouts: &[TxOut],
        relay: Option<FeeRate>,
    ) -> Result<Candidate, Refusal> {
        let fee: u64 = rules::fee(&transaction, prevouts)?;
        rules::check_bulk(target, &transaction, prevouts)?;
        let mut verifier: Verifier<'_> =
            Verifier::new(target, &transaction, prevouts).under(cash_rules);
        let verdict: Result<(), ProviderError> =
            rules::check_scripts(&mut verifier, relay.is_some())
                .map_err(ProviderError::from_script)
                .and_then(|()| match relay {
                    Some(rate) => Ok(rules::check_relay(
                        target,
                        &transaction,
                        prevouts,
                        fee,
                        rate,
                        cash_rules,
                    )?),
                    None => Ok(()),
                });
        let txid: Txid = verifier.txid();
        let vsize: usize = rules::relay_size(target, &transaction, prevouts);
        let entry: Entry = Entry { txid, transaction, minted: false, fee, vsize };
        Ok(Candidate { entry: Arc::new(entry), verdict })
    }
}

impl Ledger {
    /// The outputs that the inputs name, spent or not.
    pub(super) fn prevouts(&self, transaction: &Transaction) -> Result<Vec<TxOut>, Refusal> {
        let prevout = |input: &TxIn| match self.output(input.outpoint) {
            Some(output) => Ok(output.clone()),
            None => Err(consensus(Reason::MissingCoin(input.outpoint))),
        };
        transaction.inputs.iter().map(prevout).collect()
    }

    /// Whether the ledger holds this very transaction, witnesses and all.
    pub(super) fn holds(&self, entry: &Entry) -> bool {
        self.entry(entry.txid).is_some_and(|known| known.transaction == entry.transaction)
    }

    /// Judges `candidate` for the next block, and gives the transactions that it would replace.
    pub(super) fn admit(
        &self,
        candidate: &Candidate,
        with_policy: bool,
    ) -> Result<Vec<Arc<Entry>>, ProviderError> {
        let conflicts: Vec<Arc<Entry>> = self.check_context(&candidate.entry)?;
        candidate.verdict.clone()?;
        Ok(self.check_mempool(&candidate.entry, &conflicts, with_policy)?)
    }

    /// Checks coins and time locks, and gives the unconfirmed spenders of the same coins.
    pub(super) fn check_context(&self, entry: &Entry) -> Result<Vec<Arc<Entry>>, Refusal> {
        let mut conflicts: Vec<Arc<Entry>> = Vec::new();
        for outpoint in entry.spent() {
            self.output(outpoint).ok_or(consensus(Reason::MissingCoin(outpoint)))?;
            let Some(by) = self.spender(outpoint) else { continue };
            match self.unconfirmed(by) {
                Some(conflict) if by != entry.txid => conflicts.push(conflict.clone()),
                _ => return Err(consensus(Reason::Spent { outpoint, by })),
            }
        }
        self.check_locks(&entry.transaction).map_err(consensus)?;
        Ok(conflicts)
    }

    /// BIP-113 for the lock time, and BIP-68 for each input.
    fn check_locks(&self, transaction: &Transaction) -> Result<(), Reason> {
        let Tip { height, median_time } = self.tip();
        let lock_time: u32 = transaction.lock_time;
        let allowed: u32 = if lock_time < FIRST_TIME { height } else { median_time - 1 };
        let in_force = |input: &TxIn| input.sequence != TxIn::FINAL_SEQUENCE;
        if lock_time > allowed && transaction.inputs.iter().any(in_force) {
            return Err(Reason::NotFinal { lock_time, allowed });
        }
        for (input, TxIn { outpoint, .. }) in transaction.inputs.iter().enumerate() {
            let Some(RelativeLock { span, seconds }) = RelativeLock::of(transaction, input) else {
                continue;
            };
            // An unconfirmed coin counts as mined in the next block.
            let before: u32 = self.height_of(outpoint.txid).map_or(height, |at| at.max(1) - 1);
            let age: u32 =
                if seconds { median_time - self.median_time(before) } else { height - before };
            if age < span {
                return Err(Reason::SequenceLocked { input, remaining: span - age, seconds });
            }
        }
        Ok(())
    }
}
