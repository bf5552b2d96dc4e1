//! Calling a method: from arguments to a funded transaction, and on to the chain.

use std::sync::Arc;

use super::draft::Draft;
use super::ending::Ending;
use super::fund::Purpose;
use super::instance::Held;
use super::payees::{self, Destination};
use super::receipt::Effects;
use super::unlock::Spend;
use super::{CallError, Instance, Receipt, SignedCall};
use crate::artifact::program::Unlock;
use crate::chain::OutPoint;
use crate::ir::eval::{Run, Timing};
use crate::ir::{Method, Type, Value};
use crate::wallet::{MAX_RACES, is_coin_taken, scripts};
use crate::{Abi, Address, MethodOf, Provider, Quote, SharedSigner, Signer, Wallet};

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
    /// The ending that a test has asked for.
    pub(super) forced: Option<usize>,
    pub(crate) effects: Effects,
    pub(super) destinations: Vec<Destination>,
    pub(super) signers: Vec<SharedSigner>,
}

impl Request {
    pub(super) fn new<C: Abi>(
        instance: &Instance<C>,
        call: &impl MethodOf<C>,
    ) -> Result<Request, CallError> {
        Request::of(instance.held.clone(), call)
    }

    pub(crate) fn of<C: Abi>(
        held: Arc<Held>,
        call: &impl MethodOf<C>,
    ) -> Result<Request, CallError> {
        let methods: &[Method] = &held.contract().methods;
        let method = find_method(methods, call.method())?;
        let mut signers: Vec<SharedSigner> = Vec::new();
        call.collect_signers(&mut signers);
        let args = call.encode(&methods[method].args)?;
        Ok(Request { held, method, args, signers })
    }

    /// The call that `spend` was planned from.
    pub(super) fn behind(spend: &Spend, signers: Vec<SharedSigner>) -> Request {
        Request {
            held: spend.held.clone(),
            method: spend.method,
            args: spend.args.clone(),
            signers,
        }
    }

    pub(super) fn definition(&self) -> &Method {
        &self.held.contract().methods[self.method]
    }
}

impl Plan {
    /// A call that the source refuses has a plan too, so that the script does the refusing.
    pub(crate) fn new(request: Request, forced: Option<usize>) -> Result<Plan, CallError> {
        let (Request { held, method, args, signers }, locked) = request.locked(forced);
        let Method { name, body, .. } = &held.contract().methods[method];
        if forced.is_some_and(|ending| ending >= body.ending_count()) {
            let last = body.ending_count() - 1;
            return Err(CallError::Invalid(format!("the endings of `{name}` are 0 to {last}")));
        }

        let run: Run<'_> = held.evaluate(method, &args, locked, forced);
        let ending = Ending::of(&held, method, &run, &[])?;
        // The compiler drops an ending that no allowed call reaches, and any other leaf refuses it.
        let unlocks: &[Unlock] = &held.parts().program.unlocks;
        let unlock = (0..unlocks.len())
            .filter(|index| unlocks[*index].method == method)
            .min_by_key(|index| unlocks[*index].ending != Some(run.ending))
            .ok_or_else(|| CallError::Invalid(format!("no call of `{name}` can ever succeed")))?;
        let spend = Spend::new(held.clone(), unlock, args, run.ending, &ending);
        let mut timing = locked.unwrap_or_else(|| Timing::earliest(&run.waits));
        timing.sequence = ending.marks.map_or(timing.sequence, |it| it.written_in(timing.sequence));
        let mut effects = Effects::of(&run, &ending);
        effects.allowed &= !held.is_forged();
        let destinations = Destination::all_of(&held, &run);
        Ok(Plan { spend, timing, forced, effects, destinations, ending, signers })
    }
}

pub(crate) fn find_method(methods: &[Method], name: &str) -> Result<usize, CallError> {
    let by_record =
        |method: &Method| matches!(&method.args, Type::Record(args) if args.name == name);
    let found = methods.iter().position(|method| method.name == name);
    found.or_else(|| methods.iter().position(by_record)).ok_or_else(|| CallError::UnknownMethod {
        name: name.to_owned(),
        known: methods.iter().map(|method| method.name.clone()).collect(),
    })
}

impl<P: Provider, S: Signer> Wallet<P, S> {
    /// Calls a method. The wallet adds a coin for the fee and for anything that the outputs need
    /// beyond the contract's own, takes the change, and sets the time locks that the method asks for.
    ///
    /// Where the chain has replace-by-fee, a call at a higher rate replaces an unconfirmed call of
    /// the same instance, unless that would undo a later transaction of this wallet's.
    ///
    /// # Errors
    /// [`CallError::Refused`] names the failed check when the script refuses, and
    /// [`CallError::UnsafePayee`] a payment that would be lost; otherwise as [`draft`](Wallet::draft) and [`submit`](Wallet::submit).
    pub fn call<C: Abi>(
        &self,
        instance: &Instance<C>,
        call: impl MethodOf<C>,
    ) -> Result<Receipt<C>, CallError> {
        self.submit(self.draft_call(instance, &call, Purpose::Send)?)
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
    /// If the method or an argument's shape is unknown, or the wallet cannot pay. If a check
    /// fails too, and no signature is needed to run the script, the error names that check. On a
    /// public network, also if it has an [unsafe payee](CallError::UnsafePayee).
    pub fn draft<C: Abi>(
        &self,
        instance: &Instance<C>,
        call: impl MethodOf<C>,
    ) -> Result<Draft<C>, CallError> {
        self.draft_call(instance, &call, Purpose::Hold)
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
        let plan = Plan::new(self.dated(Request::new(instance, &call)?)?, Some(ending))?;
        let mut draft = self.draft_plans(vec![plan], self.fees, Purpose::Hold)?;
        draft.tampering.any = true;
        Ok(draft)
    }

    /// Signs a draft as it now stands, and sends it. If its fee coin has been spent meanwhile, a
    /// draft that nobody has changed or signed takes another, at the same rate.
    ///
    /// # Errors
    /// As [`sign`](Wallet::sign) and [`SignedCall::send`].
    pub fn submit<C: Abi>(&self, mut draft: Draft<C>) -> Result<Receipt<C>, CallError> {
        let (mut lost, mut races) = (None, 0);
        loop {
            let (requests, fees) = (self.requests_behind(&draft), self.fees.rate(draft.quote.rate));
            let coins: Vec<OutPoint> = draft.inputs.iter().map(|input| input.outpoint).collect();
            let outcome = self.sign(draft)?.send_by(&self.provider, P::broadcast_new);
            let refusal = outcome.as_ref().err().and_then(CallError::refusal);
            let Some(requests) = requests else { return outcome };
            if !refusal.is_some_and(is_coin_taken) || refusal == lost.as_ref() || races == MAX_RACES
            {
                return outcome;
            }
            for covenant in &coins[..requests.len()] {
                if self.provider.coin(*covenant)?.is_none() {
                    return outcome;
                }
            }
            (lost, races) = (refusal.cloned(), races + 1);
            let plans = requests.into_iter().map(|request| Plan::new(request, None));
            draft = self.draft_plans(plans.collect::<Result<_, _>>()?, fees, Purpose::Send)?;
            // A call that came in meanwhile is not one that the caller chose to replace.
            if !draft.reservation.replacing.is_empty() {
                return outcome;
            }
        }
    }

    /// The calls that `draft` was built from, if this wallet may build it again.
    fn requests_behind<C: Abi>(&self, draft: &Draft<C>) -> Option<Vec<Request>> {
        let signs_digest = draft.spends.iter().any(|spend| spend.definition().reads_digest());
        if draft.tampering.any || !draft.signatures.is_empty() || signs_digest {
            return None;
        }
        let is_own =
            |script: &[u8]| scripts(draft.target(), self.signer.public()).any(|own| own == script);
        let request = |spend: &Spend| Request::behind(spend, draft.signers.clone());
        let purses = draft.spends.iter().filter(|spend| spend.held.purse.is_some()).count();
        let pays_alone = draft.coins[draft.spends.len() + purses..]
            .iter()
            .all(|coin| is_own(&coin.output.script));
        pays_alone.then(|| draft.spends.iter().map(request).collect())
    }

    /// Signs a draft as it now stands, with the wallet's key and those that its arguments carry.
    ///
    /// # Errors
    /// If a signature is missing or declined, or the draft spends a coin that it was not given.
    pub fn sign<C: Abi>(&self, draft: Draft<C>) -> Result<SignedCall<C>, CallError> {
        draft.complete_with(Some(&self.signer))
    }

    fn draft_call<C: Abi>(
        &self,
        instance: &Instance<C>,
        call: &impl MethodOf<C>,
        purpose: Purpose,
    ) -> Result<Draft<C>, CallError> {
        let mut given = Vec::new();
        call.collect_addresses(&mut given);
        let request = self.dated(Request::new(instance, call)?)?;
        let plans = match request.held.contract().floats() {
            true => super::floating::plan(vec![request])?,
            false => vec![Plan::new(request, None)?],
        };
        self.draft_checked(plans, &given, purpose)
    }

    /// Drafts `plans` unless they would lose money. A call that the source refuses moves none, and
    /// a draft on a private chain may be a test's hostile call, so both are left to the script.
    pub(super) fn draft_checked<C: Abi>(
        &self,
        plans: Vec<Plan>,
        given: &[Address],
        purpose: Purpose,
    ) -> Result<Draft<C>, CallError> {
        let is_meant = purpose == Purpose::Send || self.provider.network().is_public();
        // A call that reads its digest may be allowed once it has its final arguments.
        let may_pass = |plan: &Plan| plan.effects.allowed || plan.spend.definition().reads_digest();
        if is_meant && plans.iter().all(may_pass) {
            plans.iter().try_for_each(|plan| payees::check_call(plan, given, &self.provider))?;
        }
        self.draft_plans(plans, self.fees, purpose)?.with_digests()
    }
}
