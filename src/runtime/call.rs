//! Calling a method: from arguments to a funded transaction, and on to the chain.

use std::sync::Arc;

use super::draft::Draft;
use super::ending::Ending;
use super::instance::{Held, check_target};
use super::receipt::Effects;
use super::unlock::{Spend, View};
use super::{CallError, Instance, Receipt, SignedCall};
use crate::artifact::program::Unlock;
use crate::chain::{Transaction, TxIn, TxOut};
use crate::ir::eval::{Run, Timing};
use crate::ir::{Method, Type, Value};
use crate::wallet::{Funding, Payment, Shape};
use crate::{Abi, Address, MethodOf, Provider, Quote, SharedSigner, Signer, Target, Wallet};

/// A call of an instance, without its Rust types.
#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) held: Arc<Held>,
    pub(crate) method: usize,
    pub(crate) args: Value,
    pub(crate) signers: Vec<SharedSigner>,
}

/// A call that has been evaluated, and is not yet part of a transaction.
pub(crate) struct Plan {
    pub(crate) spend: Spend,
    pub(crate) ending: Ending,
    pub(crate) timing: Timing,
    pub(super) effects: Effects,
    signers: Vec<SharedSigner>,
}

impl Request {
    pub(super) fn new<C: Abi>(
        instance: &Instance<C>,
        call: &impl MethodOf<C>,
    ) -> Result<Request, CallError> {
        let methods: &[Method] = &instance.held.contract().methods;
        let method: usize = find_method(methods, call.method())?;
        let mut signers: Vec<SharedSigner> = Vec::new();
        call.collect_signers(&mut signers);
        Ok(Request {
            held: instance.held.clone(),
            method,
            args: call.encode(&methods[method].args)?,
            signers,
        })
    }

    pub(super) fn definition(&self) -> &Method {
        &self.held.contract().methods[self.method]
    }
}

impl Plan {
    /// A call that the source refuses has a plan too, so that the script does the refusing.
    pub(crate) fn new(request: Request, forced: Option<usize>) -> Result<Plan, CallError> {
        let Request { held, method, args, signers } = request;
        let Method { name, body, .. } = &held.contract().methods[method];
        if forced.is_some_and(|ending| ending >= body.ending_count()) {
            let last: usize = body.ending_count() - 1;
            return Err(CallError::Invalid(format!("the endings of `{name}` are 0 to {last}")));
        }

        let run: Run<'_> = held.evaluate(method, &args, None, forced);
        let ending: Ending = Ending::of(&held, method, &run, &[])?;
        // The compiler drops an ending that no allowed call reaches, and any other leaf refuses it.
        let unlocks: &[Unlock] = &held.parts().program.unlocks;
        let unlock: usize = (0..unlocks.len())
            .filter(|index| unlocks[*index].method == method)
            .min_by_key(|index| unlocks[*index].ending != Some(run.ending))
            .ok_or_else(|| CallError::Invalid(format!("no call of `{name}` can ever succeed")))?;
        let own_outputs: usize = ending.outputs.len();
        let spend: Spend =
            Spend { held: held.clone(), method, args, ending: run.ending, unlock, own_outputs };
        let mut timing: Timing = Timing::earliest(&run.waits);
        timing.sequence = spend.marking_sequence().unwrap_or(timing.sequence);
        let mut effects: Effects = Effects::of(&run, &ending);
        effects.allowed &= !held.is_forged();
        Ok(Plan { spend, timing, effects, ending, signers })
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
        let mut draft: Draft<C> =
            self.draft_plans(vec![Plan::new(Request::new(instance, call)?, forced)?])?;
        draft.tampering.any |= forced.is_some();
        Ok(draft)
    }

    /// The least payment to the wallet itself, for a position that no covenant prescribes.
    fn filler(&self) -> TxOut {
        let target: Target = self.provider.target();
        let own: Address = Address::for_key(target, self.signer.public());
        own.output(own.output(0).dust_limit(target))
    }

    /// One transaction for all of `plans`, each at its own input and outputs.
    pub(crate) fn draft_plans<C: Abi>(&self, mut plans: Vec<Plan>) -> Result<Draft<C>, CallError> {
        plans.iter().try_for_each(|plan| check_target(plan.spend.held.parts(), &self.provider))?;
        let mut seated: Vec<&Plan> = plans.iter().collect();
        seated.sort_by_key(|plan| plan.ending.first);
        let mut outputs: Vec<TxOut> = Vec::new();
        for plan in &seated {
            while outputs.len() < plan.ending.first {
                outputs.push(self.filler());
            }
            outputs.extend_from_slice(&plan.ending.outputs);
        }
        seated.sort_by_key(|plan| plan.spend.definition().seat.input);
        let mut states = seated.iter().filter_map(|plan| plan.ending.state_output.clone());
        let (state, None) = (states.next(), states.next()) else {
            return Err(CallError::Invalid(
                "a tapscript transaction has room for one state".into(),
            ));
        };
        let shape: Shape = match (self.provider.target(), &state) {
            (Target::OpCatLayer, _)
                if plans.iter().all(|plan| plan.spend.held.identity().is_none()) =>
            {
                Shape::FREE
            }
            (Target::OpCatLayer, _) => Shape::IDENTIFIED,
            (Target::Tapscript, Some(_)) => Shape::STEP,
            (Target::Tapscript, None) => Shape::ENDING,
        };
        let input = |plan: &&Plan| TxIn {
            sequence: plan.timing.sequence,
            ..TxIn::new(plan.spend.held.coin.outpoint)
        };
        let transaction: Transaction = Transaction {
            lock_time: plans.iter().map(|plan| plan.timing.lock_time).max().unwrap_or(0),
            ..Transaction::new(seated.iter().map(input).collect(), outputs)
        };
        let prevouts: Vec<TxOut> =
            seated.iter().map(|plan| plan.spend.held.coin.output.clone()).collect();
        let payment: Payment = Funding::extending(transaction, prevouts, shape)
            .last_output(state)
            .fees(self.fees)
            .build_measured(
                &self.provider,
                self.signer.public(),
                &mut |transaction, prevouts| {
                    seated
                        .iter()
                        .enumerate()
                        .map(|(input, plan)| {
                            plan.spend.weight(View { transaction, prevouts, input })
                        })
                        .sum()
                },
            )?;
        let is_allowed = |(input, plan): (usize, &&Plan)| {
            plan.effects.allowed && plan.spend.definition().seat.input == input
        };
        let allowed: bool = seated.iter().enumerate().all(is_allowed);
        let Plan { spend, mut effects, mut signers, .. } = plans.remove(0);
        effects.allowed = allowed;
        signers.extend(plans.iter().flat_map(|plan| plan.signers.clone()));
        let spends: Vec<Spend> =
            [spend].into_iter().chain(plans.into_iter().map(|plan| plan.spend)).collect();
        let mut draft: Draft<C> = Draft::new(payment, spends, effects);
        draft.tampering.any = draft.spends.iter().any(|spend| spend.held.true_state.is_some());
        draft.signers = signers;
        Ok(draft)
    }
}
