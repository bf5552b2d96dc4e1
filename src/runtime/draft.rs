//! A funded call that is not yet signed.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::call::{Plan, Request};
use super::receipt::Effects;
use super::unlock::Spend;
use super::{CallError, Instance, SignatureRequest};
use crate::chain::{Coin, Network, Transaction, TxIn};
use crate::ir::{Sighash, Value};
use crate::wallet::{Background, Payment, Reservation};
use crate::{Abi, Dynamic, MethodOf, Quote, SharedSigner, Target, Twin};

/// A call with its coins, fee and change settled, and nothing signed.
///
/// It dereferences to its [`Transaction`], so a test can change any input or output. Signatures and
/// unlocking items are made afterwards, so the result is right in all but that change.
///
/// ```
/// # use covenantry::contracts::counter::{Count, Counter, Increment};
/// # use covenantry::prelude::*;
/// # let (chain, key) = (MemoryProvider::new(Target::OpCatLayer), Key::from_seed("alice"));
/// # chain.fund(key.public(), 100_000)?;
/// # let (wallet, artifact) = (Wallet::new(&chain, &key), build_artifact(Counter, chain.target())?);
/// let counter = wallet.deploy(&artifact, (), Count { count: 0 }, 1_000)?;
/// let mut draft = wallet.draft(&counter, Increment {})?;
/// draft.outputs[0].value -= 1;
/// assert_eq!(wallet.submit(draft).unwrap_err().failed_check(), Some(Check::Outputs));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Draft<C: Abi = Dynamic> {
    pub(crate) transaction: Transaction,
    /// Every coin that an input may spend.
    pub(crate) coins: Vec<Coin>,
    /// The covenants that it calls. The first gives the receipt.
    pub(crate) spends: Vec<Spend>,
    pub(crate) effects: Effects,
    pub(crate) network: Network,
    pub(crate) quote: Quote,
    pub(crate) signers: Vec<SharedSigner>,
    /// Signatures made so far. One whose request is out of date is not used.
    pub(crate) signatures: Vec<(SignatureRequest, Vec<u8>)>,
    pub(crate) tampering: Tampering,
    pub(super) reservation: Arc<Reservation>,
    pub(super) background: Background,
    abi: PhantomData<fn() -> C>,
}

/// What a test has done to a call.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tampering {
    pub(crate) any: bool,
    pub(crate) sighash: Option<Sighash>,
    /// The transaction that the unlocking items describe, in place of the real one.
    pub(crate) shown: Option<Transaction>,
}

impl<C: Abi> Draft<C> {
    pub(crate) fn new(payment: Payment, spends: Vec<Spend>, effects: Effects) -> Draft<C> {
        let Payment { transaction, prevouts, network, quote, reservation, background, .. } =
            payment;
        let spent = transaction.inputs.iter().zip(prevouts);
        Draft {
            coins: spent.map(|(input, output)| Coin { outpoint: input.outpoint, output }).collect(),
            transaction,
            spends,
            effects,
            network,
            quote,
            signers: Vec::new(),
            signatures: Vec::new(),
            tampering: Tampering::default(),
            reservation,
            background,
            abi: PhantomData,
        }
    }

    /// Its fee, size and change, as it was built.
    pub fn quote(&self) -> Quote {
        self.quote
    }

    /// The ending that it was built for.
    pub fn ending(&self) -> usize {
        self.spends[0].ending
    }

    /// Whether the contract's source allows the call, as it was built. Only the script's verdict counts.
    pub fn is_allowed(&self) -> bool {
        self.effects.allowed
    }

    /// Adds an input at the end. Its owner must [`sign`](Draft::sign), unless that is the wallet.
    pub fn add_input(&mut self, coin: Coin) {
        self.inputs.push(TxIn::new(coin.outpoint));
        self.coins.push(coin);
    }

    /// For tests: spends another covenant in the same transaction, after those that it has, and
    /// adds no output for it.
    ///
    /// # Errors
    /// If the method or an argument's shape is unknown, or the instance is on another target.
    pub fn add_call<D: Abi>(
        &mut self,
        instance: &Instance<D>,
        call: impl MethodOf<D>,
    ) -> Result<(), CallError> {
        let (artifact, provider): (Target, Target) = (instance.held.target(), self.target());
        if artifact != provider {
            return Err(CallError::WrongTarget { artifact, provider });
        }
        let Plan { spend, timing, .. } = Plan::new(Request::new(instance, &call)?, None)?;
        let position: usize = self.spends.len().min(self.inputs.len());
        self.inputs
            .insert(position, TxIn { sequence: timing.sequence, ..TxIn::new(instance.outpoint()) });
        self.coins.push(instance.coin().clone());
        self.spends.push(spend);
        call.collect_signers(&mut self.signers);
        Ok(())
    }

    /// For tests: presents `state` to the script as the current one, and leaves the outputs as they
    /// are. [`Instance::claiming`] builds the outputs on a false state too.
    ///
    /// # Errors
    /// If `state` has another shape than the contract's.
    pub fn claim_state(&mut self, state: &C::State) -> Result<(), CallError> {
        let spend: &mut Spend = &mut self.spends[0];
        let state: Value = state.encode(&spend.held.contract().state)?;
        spend.held = Arc::new(spend.held.claiming(state));
        self.tampering.any = true;
        Ok(())
    }

    /// For tests: makes the unlocking items describe the transaction as it is now, whatever is done
    /// to it later. Signatures still cover the real one.
    pub fn freeze_preimage(&mut self) {
        (self.tampering.any, self.tampering.shown) = (true, Some(self.transaction.clone()));
    }

    /// For tests: signs the covenants' inputs with this type, whatever the contract asks for.
    pub fn set_sighash(&mut self, sighash: Sighash) {
        (self.tampering.any, self.tampering.sighash) = (true, Some(sighash));
    }
}

impl<C: Abi> Deref for Draft<C> {
    type Target = Transaction;

    fn deref(&self) -> &Transaction {
        &self.transaction
    }
}

impl<C: Abi> DerefMut for Draft<C> {
    fn deref_mut(&mut self) -> &mut Transaction {
        self.tampering.any = true;
        &mut self.transaction
    }
}

impl<C: Abi> Clone for Draft<C> {
    fn clone(&self) -> Draft<C> {
        self.copy()
    }
}

impl<C: Abi> Draft<C> {
    /// A clone, with any Rust types.
    pub(crate) fn copy<D: Abi>(&self) -> Draft<D> {
        Draft {
            transaction: self.transaction.clone(),
            coins: self.coins.clone(),
            spends: self.spends.clone(),
            effects: self.effects.clone(),
            signers: self.signers.clone(),
            signatures: self.signatures.clone(),
            tampering: self.tampering.clone(),
            reservation: self.reservation.clone(),
            background: self.background.clone(),
            network: self.network,
            quote: self.quote,
            abi: PhantomData,
        }
    }
}

impl<C: Abi> fmt::Debug for Draft<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Draft")
            .field("method", &self.spends[0].definition().name)
            .field("transaction", &self.transaction)
            .finish_non_exhaustive()
    }
}
