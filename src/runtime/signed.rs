//! A call that is ready to send.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::draft::{Draft, Tampering};
use super::receipt::Effects;
use super::sign::input_of;
use super::unlock::Spend;
use super::watch::{self, Seen};
use super::{CallError, Explanation, Receipt, Trace, observe};
use crate::chain::vm::Verifier;
use crate::chain::{Flags, Network, SpendCase, Transaction, TxOut, Txid, rules};
use crate::wallet::{Reservation, send_again};
use crate::{Abi, Dynamic, Provider, ProviderError, Target, Twin};

/// A signed call. It dereferences to its [`Transaction`]; a change made now is not signed again.
pub struct SignedCall<C: Abi = Dynamic> {
    pub(crate) call: Sent,
    effects: Effects,
    reservation: Arc<Reservation>,
    /// Kept only for a tool that is watching.
    pub(crate) draft: Option<Box<Draft>>,
    abi: PhantomData<fn() -> C>,
}

/// A signed call without its Rust types.
#[derive(Clone, Debug)]
pub(crate) struct Sent {
    pub(crate) transaction: Transaction,
    pub(crate) prevouts: Vec<TxOut>,
    pub(crate) spends: Vec<Spend>,
    pub(crate) tampering: Tampering,
}

impl Sent {
    pub(crate) fn target(&self) -> Target {
        self.spends[0].held.target()
    }

    pub(crate) fn spend_case(&self) -> Result<SpendCase, CallError> {
        SpendCase::new(self.target(), self.transaction.clone(), self.prevouts.clone())
            .map_err(|error| CallError::Invalid(error.to_string()))
    }
}

impl<C: Abi> SignedCall<C> {
    pub(super) fn new(draft: Draft<C>, prevouts: Vec<TxOut>) -> SignedCall<C> {
        let kept: Option<Box<Draft>> = (!watch::current().is_empty()).then(|| draft.copy().into());
        let Draft { transaction, spends, tampering, effects, reservation, .. } = draft;
        SignedCall {
            call: Sent { transaction, prevouts, spends, tampering },
            effects,
            reservation,
            draft: kept,
            abi: PhantomData,
        }
    }

    /// The covenant's unlocking items, bottom first, without a leaf or control block.
    pub fn items(&self) -> Vec<Vec<u8>> {
        let input = input_of(&self.call.transaction, &self.call.spends[0]);
        let binding = self.call.spends[0].held.binding();
        input.map(|input| binding.installed(&self.inputs[input]).items).unwrap_or_default()
    }

    /// For tests: changes the covenant's unlocking items. No signature covers them.
    pub fn edit_items(&mut self, edit: impl FnOnce(&mut Vec<Vec<u8>>)) {
        let mut items: Vec<Vec<u8>> = self.items();
        edit(&mut items);
        let Sent { transaction, spends, tampering, .. } = &mut self.call;
        if let Ok(input) = input_of(transaction, &spends[0]) {
            spends[0].install(&mut transaction.inputs[input], items);
        }
        tampering.any = true;
    }

    /// The transaction with the outputs that it spends, for any interpreter to judge.
    ///
    /// # Errors
    /// If a test has added an input since signing, or filled a field that the target lacks.
    pub fn spend_case(&self) -> Result<SpendCase, CallError> {
        self.call.spend_case()
    }

    /// Runs the covenant's input, and gives each opcode with both stacks and its source line.
    ///
    /// # Errors
    /// As [`spend_case`](SignedCall::spend_case), or if no input spends the covenant.
    pub fn trace(&self) -> Result<Trace, CallError> {
        let spend: &Spend = &self.call.spends[0];
        Ok(Trace::of(spend, &self.spend_case()?, input_of(&self.call.transaction, spend)?))
    }

    /// Broadcasts the call. On a simulated chain the contract's logs go to standard error; on any
    /// other the scripts are run here first, and a call that they refuse is never sent.
    /// Sending a clone again is safe.
    ///
    /// # Errors
    /// If a transaction has taken one of its coins since it was drafted, the chain refuses, or the
    /// provider gives no answer.
    pub fn send(self, provider: &impl Provider) -> Result<Receipt<C>, CallError> {
        self.send_by(provider, send_again)
    }

    pub(super) fn send_by<P: Provider>(
        self,
        provider: &P,
        broadcast: fn(&P, &Transaction, &[Txid]) -> Result<Txid, ProviderError>,
    ) -> Result<Receipt<C>, CallError> {
        let SignedCall { call, effects, draft, reservation, .. } = self;
        let broadcast = || broadcast(provider, &call.transaction, &reservation.replacing);
        let held = &call.spends[0].held;
        super::instance::check_target(held.parts(), provider)?;
        let honest: bool = effects.allowed && !call.tampering.any;
        // A successor that the caller could not hold is better found before it is made.
        let state: Option<C::State> = match &effects.successor {
            Some((_, state)) if honest => Some(Twin::decode(&held.contract().state, &state.value)?),
            _ => None,
        };
        let verdict: Result<Txid, ProviderError> = match provider.network() {
            Network::Simulated => broadcast(),
            _ => verify(&call)?.and_then(|()| broadcast()),
        };
        if let Ok(_) | Err(ProviderError::Refused(_)) = verdict {
            let refusal = verdict.as_ref().err().and_then(ProviderError::refusal);
            watch::notify(Seen { call: &call, draft: draft.as_deref(), refusal });
        }
        let txid: Txid = match verdict {
            Ok(txid) => txid,
            Err(ProviderError::Refused(refusal)) => return Err(Explanation::of(call, refusal)),
            Err(error) => return Err(error.into()),
        };
        let fee: Option<u64> = rules::fee(&call.transaction, &call.prevouts).ok();
        let Sent { transaction, mut spends, .. } = call;
        let mut receipt: Receipt<C> = match honest {
            true => Receipt::new(spends.swap_remove(0), effects, transaction, txid, state)?,
            false => observe::read(&spends[0].held, transaction).map_err(|error| match error {
                CallError::NotACall(why) => {
                    CallError::Internal(format!("the script accepted {txid}, in which {why}"))
                }
                other => other,
            })?,
        };
        receipt.fee = fee;
        if provider.network() == Network::Simulated {
            // `eprintln!` panics on a closed or full stream, and only it is captured in tests.
            if !receipt.logs.is_empty() {
                let show = || receipt.logs.iter().for_each(|log| eprintln!("{log}"));
                drop(std::panic::catch_unwind(std::panic::AssertUnwindSafe(show)));
            }
        }
        Ok(receipt)
    }
}

/// Whether this input's own script fails, whatever the others do.
pub(crate) fn refuses(call: &Sent, input: usize) -> bool {
    call.spend_case()
        .is_ok_and(|case| matches!(case.trace(input, Flags::Standard, |_| {}), Some(Err(_))))
}

/// The scripts' verdict under the rules of relay.
fn verify(call: &Sent) -> Result<Result<(), ProviderError>, CallError> {
    let case: SpendCase = call.spend_case()?;
    let mut verifier: Verifier<'_> =
        Verifier::new(case.target(), case.transaction(), case.prevouts());
    Ok(rules::check_scripts(&mut verifier, true).map_err(ProviderError::from_script))
}

impl<C: Abi> Deref for SignedCall<C> {
    type Target = Transaction;

    fn deref(&self) -> &Transaction {
        &self.call.transaction
    }
}

impl<C: Abi> DerefMut for SignedCall<C> {
    fn deref_mut(&mut self) -> &mut Transaction {
        self.call.tampering.any = true;
        &mut self.call.transaction
    }
}

impl<C: Abi> Clone for SignedCall<C> {
    fn clone(&self) -> SignedCall<C> {
        SignedCall {
            call: self.call.clone(),
            effects: self.effects.clone(),
            reservation: self.reservation.clone(),
            draft: self.draft.clone(),
            abi: PhantomData,
        }
    }
}

impl<C: Abi> fmt::Debug for SignedCall<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("SignedCall").field(&self.call.transaction).finish()
    }
}
