//! What a call reads of its own transaction: choosing the fee and the lock time, and learning the
//! digest.

use std::sync::Arc;

use super::call::{Plan, Request};
use super::sign::input_of;
use super::unlock::{Spend, View};
use super::{CallError, Draft, Instance};
use crate::chain::TxOut;
use crate::chain::sighash::Sighashes;
use crate::ir::eval::Timing;
use crate::ir::{Input, Lock, Sighash, Value};
use crate::{Abi, MethodOf, Provider, Signer, Wallet};

/// Each is `None` until it is chosen or known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Facts {
    pub(crate) fee: Option<u64>,
    lock_time: Option<u32>,
    digest: Option<[u8; 32]>,
}

impl Facts {
    pub(crate) fn get(&self, input: Input) -> Option<Value> {
        match input {
            Input::Fee => self.fee.map(|fee| Value::Int(fee.into())),
            Input::LockTime(_) => self.lock_time.map(|time| Value::Int(time.into())),
            Input::Digest => self.digest.map(|digest| Value::Bytes(digest.into())),
            _ => None,
        }
    }
}

impl<C: Abi> Instance<C> {
    /// This coin, for a call that takes exactly this fee from it, whatever the wallet's rate. Only
    /// an ending made by [`fee_from_coin`](crate::dsl::fee_from_coin) heeds it.
    #[must_use]
    pub fn with_fee(&self, sats: u64) -> Instance<C> {
        let mut chosen = self.clone();
        Arc::make_mut(&mut chosen.held).facts.fee = Some(sats);
        chosen
    }

    /// This coin, for a call with this lock time. Only a method that
    /// [reads it](crate::dsl::Ctx::lock_height) heeds it. Without a choice, the wallet takes the
    /// latest that the next block allows, or a later one that the method waits for.
    #[must_use]
    pub fn with_lock_time(&self, lock_time: u32) -> Instance<C> {
        let mut chosen = self.clone();
        Arc::make_mut(&mut chosen.held).facts.lock_time = Some(lock_time);
        chosen
    }
}

impl<P: Provider, S: Signer> Wallet<P, S> {
    /// `request`, with the latest lock time if its method reads one and none is chosen.
    pub(super) fn dated(&self, mut request: Request) -> Result<Request, CallError> {
        if let (Some(lock), None) = (request.definition().lock_read(), request.held.facts.lock_time)
        {
            let tip = self.provider.tip()?;
            let latest =
                if lock == Lock::Height { tip.height } else { tip.median_time.saturating_sub(1) };
            Arc::make_mut(&mut request.held).facts.lock_time = Some(latest);
            // A call that must wait longer is then too early, as any other would be.
            let run = request.held.evaluate(request.method, &request.args, None, None);
            let waited = run.waits.iter().filter(|wait| wait.lock == lock).map(|wait| wait.until);
            Arc::make_mut(&mut request.held).facts.lock_time = waited.chain([latest]).max();
        }
        Ok(request)
    }
}

impl Request {
    /// If its method reads the lock time, settles that, and gives the timing that the call has.
    pub(super) fn locked(mut self, forced: Option<usize>) -> (Request, Option<Timing>) {
        if self.definition().lock_read().is_none() {
            return (self, None);
        }
        let run = self.held.evaluate(self.method, &self.args, None, forced);
        let earliest = Timing::earliest(&run.waits);
        let chosen = &mut Arc::make_mut(&mut self.held).facts.lock_time;
        let lock_time = *chosen.get_or_insert(earliest.lock_time);
        (self, Some(Timing { lock_time, ..earliest }))
    }
}

impl Spend {
    /// Its facts, with those that its method reads as `view` really has them.
    pub(crate) fn true_facts(&self, view: View<'_>) -> Facts {
        let mut facts = self.held.facts;
        if self.definition().lock_read().is_some() {
            facts.lock_time = Some(view.transaction.lock_time);
        }
        if self.definition().reads_digest() {
            facts.digest = self.digest(view);
        }
        facts
    }

    fn digest(&self, View { transaction, prevouts, input }: View<'_>) -> Option<[u8; 32]> {
        let (whole, _) = self.held.binding().sighash_type(Sighash::All, None);
        let mut hashes = Sighashes::new(self.held.target(), transaction, prevouts);
        hashes.script_digest(
            transaction,
            input,
            whole,
            self.leaf().map(|leaf| leaf.hash),
            self.script(),
        )
    }
}

impl<C: Abi> Draft<C> {
    /// What [`ctx.digest()`](crate::dsl::Ctx::digest) is for the first call. It holds until the
    /// transaction is changed. Draft with stand-in arguments that are as long as the real ones,
    /// sign this, and give the result to [`set_args`](Draft::set_args).
    ///
    /// # Errors
    /// If an input spends a coin that the draft was not given.
    pub fn digest(&mut self) -> Result<[u8; 32], CallError> {
        let prevouts = self.settle()?;
        let (transaction, spend) = (&self.transaction, &self.spends[0]);
        let view = View { transaction, prevouts: &prevouts, input: input_of(transaction, spend)? };
        spend.digest(view).ok_or_else(|| CallError::Invalid("the call has no digest".into()))
    }

    /// Gives the first call other arguments, and leaves the transaction and its digest as they are.
    ///
    /// # Errors
    /// If `call` is of another method, or leads to another ending or other outputs.
    pub fn set_args(&mut self, call: impl MethodOf<C>) -> Result<(), CallError> {
        let digest = self.digest()?;
        let spend = &self.spends[0];
        let mut request = Request::of(spend.held.clone(), &call)?;
        if request.method != spend.method {
            let name = &spend.definition().name;
            return Err(CallError::Invalid(format!("this draft is a call of `{name}`")));
        }
        if request.definition().reads_digest() {
            Arc::make_mut(&mut request.held).facts.digest = Some(digest);
        }
        let Plan { spend: new, ending, mut effects, signers, .. } = Plan::new(request, None)?;
        let is_same = new.ending == spend.ending && ending.mismatch(&self.outputs).is_none();
        if !is_same {
            let why = "these arguments need another transaction than the draft has";
            return Err(CallError::Invalid(why.into()));
        }
        effects.allowed &= self.spends[1..].iter().all(|other| self.allows(other));
        effects.other_payouts = std::mem::take(&mut self.effects.other_payouts);
        (self.spends[0], self.effects) = (new, effects);
        self.signers.extend(signers);
        Ok(())
    }

    /// A call is planned before its digest is known, so one that reads it is judged again.
    pub(super) fn with_digests(mut self) -> Result<Draft<C>, CallError> {
        if self.spends.iter().any(|spend| spend.definition().reads_digest()) {
            let prevouts = self.settle()?;
            self.refresh_facts(&prevouts)?;
            self.effects.allowed = self.spends.iter().all(|spend| self.allows(spend));
        }
        Ok(self)
    }

    /// Whether the source allows `spend` where it stands, and leads to its ending.
    fn allows(&self, spend: &Spend) -> bool {
        let input = input_of(self, spend).ok().filter(|input| *input == spend.position().input);
        let Some(input) = input else { return false };
        let timing = Timing { lock_time: self.lock_time, sequence: self.inputs[input].sequence };
        let run = spend.held.evaluate(spend.method, &spend.args, Some(timing), None);
        run.fault.is_none() && run.ending == spend.ending && !spend.held.is_forged()
    }

    /// Makes each call show the facts of the transaction as it stands. Where they are not those
    /// that it was evaluated with, its receipt must be read from the transaction.
    pub(super) fn refresh_facts(&mut self, prevouts: &[TxOut]) -> Result<(), CallError> {
        let transaction = &self.transaction;
        for spend in &mut self.spends {
            let input = input_of(transaction, spend)?;
            let facts = spend.true_facts(View { transaction, prevouts, input });
            if facts != spend.held.facts {
                Arc::make_mut(&mut spend.held).facts = facts;
                self.tampering.any = true;
            }
        }
        Ok(())
    }
}
