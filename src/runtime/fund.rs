//! From evaluated calls to one funded transaction.

use std::sync::Arc;

use bitcoin::hashes::Hash;

use super::binding::{self, Contents};
use super::call::{Plan, Request};
use super::instance::check_target;
use super::sign::input_of;
use super::unlock::View;
use super::{CallError, Draft, Explanation, SignedCall, tokens};
use crate::chain::vm::Verifier;
use crate::chain::{Authority, Reason, Refusal};
use crate::chain::{Coin, Flags, OutPoint, Token, Transaction, TxIn, TxOut, Txid};
use crate::ir::Rest;
use crate::wallet::{Funding, Payment};
use crate::{Abi, Address, Fees, Provider, Signer, Wallet, WalletError};

/// What a draft is built for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// It is signed and sent at once.
    Send,
    /// The caller keeps it, and may export it. Nothing may be signed.
    Hold,
}

impl<P: Provider, S: Signer> Wallet<P, S> {
    /// One transaction for all of `plans`, each at its own input and outputs.
    pub(super) fn draft_plans<C: Abi>(
        &self,
        plans: Vec<Plan>,
        fees: Fees,
        purpose: Purpose,
    ) -> Result<Draft<C>, CallError> {
        plans.iter().try_for_each(|plan| check_target(plan.spend.held.parts(), &self.provider))?;
        if plans.iter().any(|plan| plan.ending.rest == Rest::Nothing) {
            let Ok([plan]) = <[Plan; 1]>::try_from(plans) else {
                let why = "a coin that pays its own fee must be the only input";
                return Err(CallError::Invalid(why.into()));
            };
            return self.draft_alone(plan, fees, purpose);
        }
        let mut seated: Vec<&Plan> = plans.iter().collect();
        seated.sort_by_key(|plan| plan.spend.position().input);
        let mut funding = self.funding(&seated)?.fees(fees);
        if purpose == Purpose::Send {
            funding = funding.signed_here();
        }
        let mut over_limit = None;
        let mut measure = |transaction: &Transaction, prevouts: &[TxOut]| {
            let weight = |(input, plan): (usize, &&Plan)| {
                plan.spend.weight(View { transaction, prevouts, input })
            };
            let total: Result<usize, _> = seated.iter().enumerate().map(weight).sum();
            total.unwrap_or_else(|limit| {
                over_limit = Some(limit);
                0
            })
        };
        let is_allowed = |(input, plan): (usize, &&Plan)| {
            plan.effects.allowed && plan.spend.position().input == input
        };
        let allowed = seated.iter().enumerate().all(is_allowed);
        let funded = self.fund_measured(funding, &mut measure);
        if let Some(limit) = over_limit {
            return Err(limit.into());
        }
        match funded {
            Ok(payment) => Ok(Draft::of(payment, plans, allowed)),
            Err(error) if allowed || matches!(error, WalletError::Provider(_)) => Err(error.into()),
            // More money would not help, so the failed check is the better answer.
            Err(error) => {
                let payment =
                    self.funding(&seated)?.imagined(self.imaginary_coin(), &self.provider);
                let refusal = self.rehearse(Draft::<C>::of(payment, plans, false), purpose);
                Err(refusal.unwrap_or(error.into()))
            }
        }
    }

    /// A call whose coin pays the fee. The fee is one of its items, so it is raised until it covers
    /// the size that it leads to. One over the source's bound is left for the script to refuse.
    fn draft_alone<C: Abi>(
        &self,
        mut plan: Plan,
        fees: Fees,
        purpose: Purpose,
    ) -> Result<Draft<C>, CallError> {
        let is_chosen = plan.spend.held.facts.fee.is_some();
        let payment = loop {
            let funding = self.funding(&[&plan])?.fees(fees);
            let weigh = |transaction: &Transaction, prevouts: &[TxOut]| {
                Ok(plan.spend.weight(View { transaction, prevouts, input: 0 })?)
            };
            let payment =
                funding.alone::<CallError>(&self.provider, self.signer.public(), weigh)?;
            let needed = payment.quote.rate.fee(payment.quote.vsize);
            if is_chosen || plan.spend.held.facts.fee.is_some_and(|fee| fee >= needed) {
                break payment;
            }
            let forced = plan.forced;
            let mut request = Request::behind(&plan.spend, plan.signers);
            Arc::make_mut(&mut request.held).facts.fee = Some(needed);
            plan = Plan::new(request, forced)?;
        };
        let allowed = plan.effects.allowed;
        if allowed || plan.spend.definition().reads_digest() {
            fees.admit(payment.quote.fee)?;
        }
        let draft = Draft::of(payment, vec![plan], allowed);
        // The ledger would refuse its amounts before any script ran, and so hide the cause.
        if !allowed
            && purpose == Purpose::Send
            && draft.quote.fee == 0
            && let Some(refusal) = self.rehearse(draft.clone(), purpose)
        {
            return Err(refusal);
        }
        Ok(draft)
    }

    /// The covenants' inputs and outputs, in the form that their scripts ask for.
    fn funding(&self, seated: &[&Plan]) -> Result<Funding, CallError> {
        let mut by_output = seated.to_vec();
        by_output.sort_by_key(|plan| plan.ending.first);
        let mut outputs = Vec::new();
        for plan in by_output {
            while outputs.len() < plan.ending.first {
                outputs.push(self.filler());
            }
            outputs.extend_from_slice(&plan.ending.outputs);
        }
        let mut states = seated.iter().filter_map(|plan| plan.ending.state_output.clone());
        let (state, None) = (states.next(), states.next()) else {
            return Err(CallError::Invalid(format!(
                "a {} transaction has room for one state",
                self.provider.target().spec().title
            )));
        };
        let has_identity = seated.iter().any(|plan| plan.spend.held.identity().is_some());
        let contents = Contents { has_state_output: state.is_some(), has_identity };
        let constraints = binding::of(self.provider.target()).call_constraints(contents);
        let input = |plan: &&Plan| TxIn {
            sequence: plan.timing.sequence,
            ..TxIn::new(plan.spend.held.coin.outpoint)
        };
        let mut transaction = Transaction {
            lock_time: seated.iter().map(|plan| plan.timing.lock_time).max().unwrap_or(0),
            ..Transaction::new(seated.iter().map(input).collect(), outputs)
        };
        let mut prevouts =
            Vec::from_iter(seated.iter().map(|it| it.spend.held.coin.output.clone()));
        for purse in seated.iter().filter_map(|plan| plan.spend.held.purse.as_ref()) {
            transaction.inputs.push(tokens::purse_input(purse));
            prevouts.push(purse.output.clone());
        }
        let genesis = self.found_category(seated, &mut transaction.outputs)?;
        let funding = Funding::extending(transaction, prevouts, constraints).last_output(state);
        Ok(genesis.into_iter().fold(funding, Funding::spending_first))
    }

    /// A coin that is not its parent's first output cannot make a category for the contracts that
    /// it pays. This gives them one of the wallet's making, and the coin that makes it.
    fn found_category(
        &self,
        seated: &[&Plan],
        outputs: &mut [TxOut],
    ) -> Result<Option<Coin>, CallError> {
        let unable = seated.iter().filter(|plan| plan.spend.held.coin.outpoint.vout != 0);
        let fresh = Vec::from_iter(unable.flat_map(|plan| &plan.ending.fresh));
        if fresh.is_empty() {
            return Ok(None);
        }
        let coin = self.genesis_coin()?;
        for position in fresh {
            if let Some(output) = outputs.get_mut(*position)
                && let Some(token) = output.token()
            {
                output.data = Token { category: coin.outpoint.txid.into(), ..token }.to_prefix();
            }
        }
        Ok(Some(coin))
    }

    /// The least payment to the wallet itself, for a position that no covenant prescribes.
    fn filler(&self) -> TxOut {
        let target = self.provider.target();
        let own = Address::for_key(target, self.signer.public());
        own.output(own.output(0).dust_limit(target))
    }

    /// A coin that no chain has, so a signature over it moves nothing.
    fn imaginary_coin(&self) -> Coin {
        Coin { outpoint: OutPoint::new(Txid::all_zeros(), 0), output: self.filler() }
    }

    /// The covenants' refusal of a draft that is never sent, if their scripts can be run.
    fn rehearse<C: Abi>(&self, mut draft: Draft<C>, purpose: Purpose) -> Option<CallError> {
        if purpose == Purpose::Hold && !draft.requests().ok()?.is_empty() {
            return None;
        }
        draft.refusal(Some(&self.signer))
    }
}

impl<C: Abi> Draft<C> {
    /// The covenants' refusal, if their scripts can be run. No plain coin is signed for.
    pub(crate) fn refusal(mut self, payer: Option<&dyn Signer>) -> Option<CallError> {
        let prevouts = self.unlock_covenants(payer).ok()?.0;
        let call = SignedCall::new(self, prevouts).call;
        let mut verifier = Verifier::new(call.target(), &call.transaction, &call.prevouts);
        let failure = call.spends.iter().find_map(|spend| {
            let input = input_of(&call.transaction, spend).ok()?;
            verifier.trace(input, Flags::Consensus, &mut |_| {}).err()
        })?;
        if failure.limit().is_some() {
            return None;
        }
        Some(Explanation::of(call, Refusal::new(Authority::Consensus, Reason::Script(failure))))
    }

    fn of(payment: Payment, plans: Vec<Plan>, allowed: bool) -> Draft<C> {
        let mut plans = plans.into_iter();
        let Plan { spend, mut effects, mut signers, .. } =
            plans.next().expect("a draft has a call");
        let mut spends = vec![spend];
        effects.allowed = allowed;
        for other in plans {
            effects.other_payouts.extend(other.ending.payouts());
            signers.extend(other.signers);
            spends.push(other.spend);
        }
        let mut draft = Draft::new(payment, spends, effects);
        draft.tampering.any = draft.spends.iter().any(|spend| spend.held.true_state.is_some());
        draft.signers = signers;
        draft
    }
}
