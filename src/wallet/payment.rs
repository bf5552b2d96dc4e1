//! A funded transaction on its way to being signed.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::proposal::Background;
use super::{Reservation, WalletError, check_signer, sign_inputs};
use crate::chain::sighash::Sighashes;
use crate::chain::{FeeRate, Network, Reason, Transaction, TxIn, TxOut, Txid};
use crate::{Provider, ProviderError, Signer, Target};

/// What a transaction will cost, known before anything is signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quote {
    /// The fee in satoshis, with any change that was too small for an output.
    pub fee: u64,
    /// The most virtual bytes that the signed transaction can have.
    pub vsize: usize,
    /// The rate that the fee was worked out at.
    pub rate: FeeRate,
    /// What goes back to the fee payer, if anything does.
    pub change: Option<u64>,
}

impl fmt::Display for Quote {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} sats for {} vbytes at {}", self.fee, self.vsize, self.rate)
    }
}

/// A transaction with its coins, fee and change settled, which each payer signs in turn.
#[derive(Clone, Debug)]
pub struct Payment {
    pub(crate) target: Target,
    pub(crate) network: Network,
    pub(crate) transaction: Transaction,
    pub(crate) prevouts: Vec<TxOut>,
    pub(crate) quote: Quote,
    pub(crate) reservation: Arc<Reservation>,
    pub(crate) background: Background,
    pub(super) departure: Departure,
}

/// Whether a payment or a clone of it has been sent, or handed to someone who could send it. Until
/// then, the same transaction on the chain is another payment that happens to be equal.
#[derive(Clone, Debug, Default)]
pub(super) struct Departure(Arc<Mutex<bool>>);

impl Departure {
    fn lock(&self) -> MutexGuard<'_, bool> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn note(&self) {
        *self.lock() = true;
    }
}

impl PartialEq for Payment {
    fn eq(&self, other: &Payment) -> bool {
        (self.target, self.network, self.quote) == (other.target, other.network, other.quote)
            && (&self.transaction, &self.prevouts) == (&other.transaction, &other.prevouts)
    }
}

impl Eq for Payment {}

/// Sends a transaction that may have been sent before, and displaces only those of `replacing`.
pub(crate) fn send_again(
    provider: &(impl Provider + ?Sized),
    transaction: &Transaction,
    replacing: &[Txid],
) -> Result<Txid, ProviderError> {
    let outcome = provider.broadcast_new(transaction, replacing);
    if let Err(ProviderError::Refused(refusal)) = &outcome
        && let Reason::Spent { by, .. } = refusal.reason
        && by == transaction.txid(provider.target())
        && provider
            .transaction(by)
            .or_else(ProviderError::unless_unsupported)?
            .is_none_or(|known| known == *transaction)
    {
        return Ok(by);
    }
    outcome
}

impl Payment {
    /// The transaction, with the signatures that it has so far.
    pub fn transaction(&self) -> &Transaction {
        if self.first_unsigned().is_none() {
            self.departure.note();
        }
        &self.transaction
    }

    /// The outputs that its inputs spend, in order.
    pub fn prevouts(&self) -> &[TxOut] {
        &self.prevouts
    }

    /// Its fee, size and change.
    pub fn quote(&self) -> Quote {
        self.quote
    }

    /// Signs each input that belongs to `signer`.
    ///
    /// # Errors
    /// If there is none, the signer declines, or a test key would sign on a public network.
    pub fn sign(&mut self, signer: &(impl Signer + ?Sized)) -> Result<(), WalletError> {
        check_signer(self.network, signer)?;
        let mut hashes: Sighashes = Sighashes::new(self.target, &self.transaction, &self.prevouts);
        match sign_inputs(&mut self.transaction, &self.prevouts, &mut hashes, signer)? {
            0 => Err(WalletError::NothingToSign(signer.public())),
            _ => Ok(()),
        }
    }

    /// Broadcasts it. That is safe to repeat.
    ///
    /// # Errors
    /// If an input is not signed, another transaction has taken one of its coins, or the chain
    /// refuses.
    pub fn send(&self, provider: &(impl Provider + ?Sized)) -> Result<Txid, WalletError> {
        if let Some(input) = self.first_unsigned() {
            return Err(WalletError::Unsigned(input));
        }
        let mut has_left = self.departure.lock();
        let outcome = if *has_left {
            send_again(provider, &self.transaction, &[])
        } else {
            provider.broadcast_new(&self.transaction, &[])
        };
        *has_left |= !matches!(outcome, Err(ProviderError::Refused(_)));
        Ok(outcome?)
    }

    fn first_unsigned(&self) -> Option<usize> {
        let is_bare = |input: &TxIn| input.script_sig.is_empty() && input.witness.is_empty();
        self.transaction.inputs.iter().position(is_bare)
    }
}
