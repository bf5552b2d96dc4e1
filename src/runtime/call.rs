//! Calling a method: from arguments to a funded transaction, and on to the chain.

use super::draft::Draft;
use super::ending::Ending;
use super::instance::{Held, check_target};
use super::receipt::Effects;
use super::unlock::{Spend, View};
use super::{CallError, Instance, Receipt, SignedCall};
use crate::artifact::program::Unlock;
use crate::chain::{Transaction, TxIn};
use crate::ir::eval::{Run, Timing};
use crate::ir::{Method, Type, Value};
use crate::wallet::{Funding, Payment, Shape};
use crate::{Abi, MethodOf, Provider, Quote, Signer, Target, Wallet};

/// A call that has been evaluated, and is not yet part of a transaction.
pub(super) struct Plan {
    pub(super) spend: Spend,
    pub(super) ending: Ending,
    pub(super) timing: Timing,
    pub(super) effects: Effects,
}

impl Plan {
    /// A call that the source refuses has a plan too, so that the script does the refusing.
    pub(super) fn new<C: Abi>(
        instance: &Instance<C>,
        call: &impl MethodOf<C>,
        forced: Option<usize>,
    ) -> Result<Plan, CallError> {
        let held: &Held = &instance.held;
        let method: usize = find_method(&held.contract().methods, call.method())?;
        let Method { name, args, body, .. } = &held.contract().methods[method];
        if forced.is_some_and(|ending| ending >= body.ending_count()) {
            let last: usize = body.ending_count() - 1;
            return Err(CallError::Invalid(format!("the endings of `{name}` are 0 to {last}")));
        }
        let args: Value = call.encode(args)?;
        let run: Run<'_> = held.evaluate(method, &args, None, forced);
        let ending: Ending = Ending::of(held, &run, &[])?;
        // The compiler drops an ending that no allowed call reaches, and any other leaf refuses it.
        let unlocks: &[Unlock] = &held.parts().program.unlocks;
        let unlock: usize = (0..unlocks.len())
            .filter(|index| unlocks[*index].method == method)
            .min_by_key(|index| unlocks[*index].ending != Some(run.ending))
            .ok_or_else(|| CallError::Invalid(format!("no call of `{name}` can ever succeed")))?;
        let own_outputs: usize = ending.outputs.len();
        Ok(Plan {
            spend: Spend {
                held: instance.held.clone(),
                method,
                args,
                ending: run.ending,
                unlock,
                own_outputs,
            },
            timing: Timing::earliest(&run.waits),
            effects: Effects::of(&run, ending.successor.clone()),
            ending,
        })
    }
}

fn find_method(methods: &[Method], name: &str) -> Result<usize, CallError> {
    let by_record =
        |method: &Method| matches!(&method.args, Type::Record(args) if args.name == name);
    let found: Option<usize> = methods.iter().position(|method| method.name == name);
    found.or_else(|| methods.iter().position(by_record)).ok_or_else(|| CallError::UnknownMethod {
        name: name.to_owned(),
        known: methods.iter().map(|method| method.name.clone()).collect(),
    })
}

impl<P: Provider, S: Signer> Wallet<P, S> {
    /// Calls a method. The wallet adds a coin for the fee and for anything that the outputs need
    /// beyond the contract's own, takes the change, and sets the time locks that the method asks for.
    ///
    /// # Errors
    /// [`CallError::Refused`] names the failed check when the script refuses; otherwise as
    /// [`draft`](Wallet::draft) and [`submit`](Wallet::submit).
    pub fn call<C: Abi>(
        &self,
        instance: &Instance<C>,
        call: impl MethodOf<C>,
    ) -> Result<Receipt<C>, CallError> {
        self.submit(self.draft(instance, call)?)
    }

    /// What [`call`](Wallet::call) would cost. Nothing is signed.
    ///
    /// # Errors
    /// As [`draft`](Wallet::draft).
    pub fn quote_call<C: Abi>(
        &self,
        instance: &Instance<C>,
        call: impl MethodOf<C>,
    ) -> Result<Quote, CallError> {
        Ok(self.draft(instance, call)?.quote())
    }

    /// Builds a call without signing it. A call whose check fails is built all the same.
    ///
    /// # Errors
    /// If the method or an argument's shape is unknown, or the wallet cannot pay.
    pub fn draft<C: Abi>(
        &self,
        instance: &Instance<C>,
        call: impl MethodOf<C>,
    ) -> Result<Draft<C>, CallError> {
        self.draft_toward(instance, &call, None)
    }

    /// For tests: builds a call as though its branches led to `ending`, with that ending's outputs
    /// and leaf. Endings count from 0 in written order, each default last.
    ///
    /// # Errors
    /// If there is no such ending, or as [`draft`](Wallet::draft).
    pub fn draft_ending<C: Abi>(
        &self,
        instance: &Instance<C>,
        call: impl MethodOf<C>,
        ending: usize,
    ) -> Result<Draft<C>, CallError> {
        self.draft_toward(instance, &call, Some(ending))
    }

    /// Signs a draft as it now stands, and sends it.
    ///
    /// # Errors
    /// As [`sign`](Wallet::sign) and [`SignedCall::send`].
    pub fn submit<C: Abi>(&self, draft: Draft<C>) -> Result<Receipt<C>, CallError> {
        self.sign(draft)?.send(&self.provider)
    }

    /// Signs a draft as it now stands, with the wallet's key and those that its arguments carry.
    ///
    /// # Errors
    /// If a signature is missing or declined, or the draft spends a coin that it was not given.
    pub fn sign<C: Abi>(&self, draft: Draft<C>) -> Result<SignedCall<C>, CallError> {
        draft.complete_with(Some(&self.signer))
    }

    fn draft_toward<C: Abi>(
        &self,
        instance: &Instance<C>,
        call: &impl MethodOf<C>,
        forced: Option<usize>,
    ) -> Result<Draft<C>, CallError> {
        let held: &Held = &instance.held;
        check_target(held.parts(), &self.provider)?;
        let Plan { spend, ending, timing, effects } = Plan::new(instance, call, forced)?;
        let shape: Shape = match (held.target(), &ending.state_output) {
            (Target::OpCatLayer, _) => Shape::FREE,
            (Target::Tapscript, Some(_)) => Shape::STEP,
            (Target::Tapscript, None) => Shape::ENDING,
        };
        let input: TxIn = TxIn { sequence: timing.sequence, ..TxIn::new(held.coin.outpoint) };
        let transaction: Transaction = Transaction {
            lock_time: timing.lock_time,
            ..Transaction::new(vec![input], ending.outputs)
        };
        let payment: Payment =
            Funding::extending(transaction, vec![held.coin.output.clone()], shape)
                .last_output(ending.state_output)
                .fees(self.fees)
                .build_measured(
                    &self.provider,
                    self.signer.public(),
                    &mut |transaction, prevouts| {
                        spend.weight(View { transaction, prevouts, input: 0 })
                    },
                )?;
        let mut draft: Draft<C> = Draft::new(payment, spend, effects);
        draft.tampering.any = forced.is_some() || held.true_state.is_some();
        call.collect_signers(&mut draft.signers);
        Ok(draft)
    }
}
