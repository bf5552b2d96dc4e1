//! Calling the contracts of instance files.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::arguments::Signing;
use super::attempt::Attempt;
use super::deploy::is_unsent;
use super::gate::GatedWallet;
use super::instance_file::{Unacknowledged, lock};
use super::offer::{Offered, Purpose};
use super::outcome::Closing;
use super::terms::Mark;
use super::{InstanceFile, Offer, OperateError, Operator, Outcome, Standing, Terms};
use crate::chain::{OutPoint, Transaction};
use crate::runtime::Joint;
use crate::{Dynamic, DynamicCall, Instance, Provider, Signer, Wallet};

/// One coin's part in a transaction.
#[derive(Clone, Debug)]
#[must_use]
pub struct Call {
    file: PathBuf,
    call: DynamicCall,
    at: Option<OutPoint>,
    payees: Vec<Terms>,
}

impl Call {
    /// A call of the contract in an instance file. In `args` a signature may be left out, be named
    /// by its public key, or be absent; and an address may stand for a key's hash.
    pub fn new(file: impl AsRef<Path>, method: impl Into<String>, args: Dynamic) -> Call {
        let call = DynamicCall::new(method, args);
        Call { file: file.as_ref().to_owned(), call, at: None, payees: Vec::new() }
    }

    /// Calls this coin or none: the contract must still stand there. It also chooses among the
    /// coins of a contract that has split.
    pub fn at(self, outpoint: OutPoint) -> Call {
        Call { at: Some(outpoint), ..self }
    }

    /// Lets the call [pay](Terms::paying) another contract.
    pub fn paying(mut self, payee: Terms) -> Call {
        self.payees.push(payee);
        self
    }

    fn load(&self) -> Result<InstanceFile, OperateError> {
        let mut file = InstanceFile::load(&self.file)?;
        let terms = self.payees.iter().cloned().fold(file.terms().clone(), Terms::paying);
        file.content.contract = terms;
        Ok(file)
    }

    fn coin(&self, standing: Standing) -> Result<Instance, OperateError> {
        let listed: Vec<String> =
            standing.coins.iter().map(|it| it.outpoint().to_string()).collect();
        let (file, listed) = (self.file.display(), listed.join(", "));
        let is_meant = |coin: &Instance| self.at.is_none_or(|at| at == coin.outpoint());
        let mut meant = standing.coins.into_iter().filter(is_meant);
        match (meant.next(), meant.next(), self.at) {
            (Some(coin), None, _) => Ok(coin),
            (Some(_), ..) => {
                Err(OperateError::Invalid(format!("{file}: choose one of its coins: {listed}")))
            }
            (None, _, Some(at)) if !listed.is_empty() => Err(OperateError::Unmet(format!(
                "{file}: the contract stands at {listed}, not at {at}"
            ))),
            (None, ..) => Err(OperateError::Unmet(format!("{file}: the contract has ended"))),
        }
    }
}

/// A call whose coin is found, and whose signatures are chosen.
pub(super) struct Ready {
    pub(super) terms: Terms,
    pub(super) coin: Instance,
    pub(super) call: DynamicCall,
}

pub(super) fn scripts(calls: &[Ready]) -> Vec<Vec<u8>> {
    calls.iter().flat_map(|ready| ready.terms.scripts()).collect()
}

/// `calls` has at least one.
pub(super) fn joint<'a, P: Provider, S: Signer>(
    wallet: &'a Wallet<P, S>,
    calls: &[Ready],
) -> Joint<'a, P, S, Dynamic> {
    let first = wallet.joint(&calls[0].coin, calls[0].call.clone());
    calls[1..].iter().fold(first, |joint, ready| joint.with(&ready.coin, ready.call.clone()))
}

fn first(calls: &[Call]) -> Result<&Call, OperateError> {
    calls.first().ok_or_else(|| OperateError::Invalid("there is no call to make".to_owned()))
}

impl Operator<'_> {
    /// Makes these calls in one transaction, which is recorded in the first one's file before it is
    /// sent. If that file has the same request by the same payer, not yet
    /// [acknowledged](Outcome::acknowledge), that one is finished or found instead.
    ///
    /// # Errors
    /// If a contract has ended or is not at the coin asked for, or as
    /// [`Wallet::call`](crate::Wallet::call).
    pub fn call(&self, calls: &[Call]) -> Result<Outcome, OperateError> {
        let (main, provider, payer) = (first(calls)?, self.chain.provider(), self.payer().public());
        let held = (!self.is_dry_run).then(|| lock(&main.file)).transpose()?;
        let mut file = main.load()?;
        file.check_chain(self.chain)?;
        let asked = || calls.iter().map(|call| json!([call.call, call.at]));
        let others = calls[1..].iter().map(|call| {
            json!(call.file.canonicalize().unwrap_or(call.file.clone()).to_string_lossy())
        });
        let mut attempt = Attempt::new(&asked().chain(others).collect());
        // Some releases record a request without the other files' names.
        let unnamed = Attempt::new(&asked().collect());

        let is_same = |Unacknowledged { payer: by, attempt: earlier, .. }: &Unacknowledged| {
            *by == payer && (earlier.repeats(&attempt) || earlier.repeats(&unnamed))
        };
        let resumed = match file
            .content
            .calls
            .iter()
            .position(is_same)
            .map(|at| file.content.calls.remove(at))
        {
            Some(earlier) => self.resume_call(file.terms(), &earlier)?,
            None => None,
        };
        let outcome = match resumed {
            Some(outcome) => outcome,
            None => {
                let standing = file.advance(self.chain)?;
                let ready = self.ready(calls, standing, false)?;
                let (coin, mut is_recorded) = (Mark::of(&ready[0].coin), false);
                let record = |transaction: &Transaction| {
                    attempt.add(provider.target(), transaction);
                    let (mut file, coin, attempt) = (file.clone(), coin.clone(), attempt.clone());
                    file.content.calls.push(Unacknowledged { payer, coin, attempt });
                    is_recorded = true;
                    file.save()
                };
                let send = |wallet: &GatedWallet<'_>| Ok(joint(wallet, &ready).send()?);
                let sent = self.sending(&scripts(&ready), record, send);
                if is_recorded && sent.as_ref().is_err_and(is_unsent) {
                    file.save()?;
                }
                let (receipt, statements) = sent?;
                Outcome::of(statements, false).calling(receipt)
            }
        };
        Ok(Outcome { closing: held.map(|held| (Closing::Save(Box::new(file)), held)), ..outcome })
    }

    /// These calls in one transaction, for the other parties to sign, signed by this operator's keys.
    ///
    /// # Errors
    /// If the contract would refuse them, or as [`call`](Operator::call).
    pub fn offer_call(&self, calls: &[Call]) -> Result<Offer, OperateError> {
        let ready = self.ready(calls, first(calls)?.load()?.standing(self.chain)?, true)?;
        let wallet = Wallet::new(self.chain.provider(), self.payer()).fees(self.fees);
        let mut draft = joint(&wallet, &ready).draft()?;
        if !draft.is_allowed() {
            // The other signatures are never made, so only the source can say why.
            let run = |ready: &Ready| {
                let request = crate::runtime::call::Request::of::<Dynamic>(
                    ready.coin.held.clone(),
                    &ready.call,
                )
                .ok()?;
                let fault =
                    ready.coin.held.evaluate(request.method, &request.args, None, None).fault?;
                let line =
                    ready.terms.artifact().source_line(fault.place).unwrap_or_default().trim();
                Some(format!(" at {}: {line}", fault.place))
            };
            let place = ready.iter().find_map(run).unwrap_or_default();
            return Err(OperateError::Unmet(format!("the contract would refuse this call{place}")));
        }
        let offered = |Ready { terms, coin, call }: Ready| Offered {
            coin: Mark::of(&coin),
            call,
            contract: terms,
        };
        let (payer, calls) = (self.payer().public(), ready.into_iter().map(offered).collect());
        self.signed_offer(draft.export()?, Purpose::Calls { payer, calls })
    }

    /// `standing` is the first call's.
    fn ready(
        &self,
        calls: &[Call],
        standing: Standing,
        will_travel: bool,
    ) -> Result<Vec<Ready>, OperateError> {
        let mut standing = Some(standing);
        let ready = calls.iter().map(|call| {
            let file = call.load()?;
            let coin = call.coin(standing.take().map_or_else(|| file.standing(self.chain), Ok)?)?;
            let call = Signing { coin: &coin, signers: &self.signers, will_travel }
                .complete(&call.call)?;
            Ok(Ready { terms: file.content.contract, coin, call })
        });
        ready.collect()
    }

    pub(super) fn resume_call(
        &self,
        terms: &Terms,
        earlier: &Unacknowledged,
    ) -> Result<Option<Outcome>, OperateError> {
        let coin = match terms.attach(self.chain.provider(), &earlier.coin) {
            // The call can never stand without the coin that it spends.
            Err(crate::CallError::NotAnInstance { .. })
                if earlier.attempt.landed(self.chain.provider())?.is_none() =>
            {
                return Ok(None);
            }
            coin => coin,
        };
        let Some((transaction, statement)) = self.resume(&earlier.attempt, &terms.scripts())?
        else {
            return Ok(None);
        };
        Ok(Some(Outcome::of(vec![statement], true).calling(coin?.observe(&transaction)?)))
    }
}
