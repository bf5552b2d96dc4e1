//! A funded transaction on its way to being signed.

use std::fmt;

use super::{WalletError, check_signer, sign_inputs};
use crate::chain::sighash::Sighashes;
use crate::chain::{FeeRate, Network, Transaction, TxIn, TxOut, Txid};
use crate::{Provider, Signer, Target};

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
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Payment {
    pub(crate) target: Target,
    pub(crate) network: Network,
    pub(crate) transaction: Transaction,
    pub(crate) prevouts: Vec<TxOut>,
    pub(crate) quote: Quote,
    /// The index of the fee payer's change output.
    pub(crate) change: Option<usize>,
}

impl Payment {
    /// The transaction, with the signatures that it has so far.
    pub fn transaction(&self) -> &Transaction {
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
    /// If an input is not signed, or the chain refuses.
    pub fn send(&self, provider: &(impl Provider + ?Sized)) -> Result<Txid, WalletError> {
        let is_bare = |input: &TxIn| input.script_sig.is_empty() && input.witness.is_empty();
        match self.transaction.inputs.iter().position(is_bare) {
            Some(input) => Err(WalletError::Unsigned(input)),
            None => Ok(provider.broadcast(&self.transaction)?),
        }
    }
}
