//! Building, signing and sending a transaction, as three operations. So a person or a wallet can
//! take their time between them, and only the last one broadcasts.

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::{Value, json};

use super::job::{Asked, Job};
use super::{Error, Outcome, Request, objects, shown};
use crate::chain::FeeRate;
use crate::keys::{scripts, sign_for};
use crate::runtime::Deployment;
use crate::wallet::{Funding, Payment, Proposal};
use crate::{Artifact, CallError, Draft, DynamicCall, Fees, Instance, Key, Provider, PubKey};
use crate::{Wallet, WalletError, WatchOnly};

/// It chooses coins, and never signs.
type Payer = Wallet<Asked, WatchOnly>;

enum Unsent {
    /// With the instances after the first.
    Call(Box<Draft>, Vec<Instance>),
    Deployment(Box<Deployment>),
    Payment(Box<Payment>),
}

pub(super) fn wallet(verb: &str, request: &Request, job: &Rc<Job>) -> Outcome {
    if verb == "new" {
        return new_wallet(request);
    }
    let mut wallet = Payer::clone(&*request.object("wallet")?);
    wallet.provider.job = job.clone();
    let drafted = match verb {
        "balance" => return Ok(shown::big(wallet.balance()?)),
        "call" => call(&wallet, request)?,
        "deploy" => deployment(&wallet, request)?,
        "pay" => {
            let output = request.address("to", &wallet.provider)?.output(request.sats("value")?);
            payment(&wallet, Funding::new(vec![output]))
        }
        "sweep" => {
            let to = request.address("to", &wallet.provider)?;
            payment(&wallet, Funding::sweep(to.script().to_vec()))
        }
        // With no other output, the change is the first.
        "prepare" => payment(&wallet, Funding::new(Vec::new())),
        _ => return Err(request.unknown()),
    };
    match drafted {
        Ok(unsent) => Ok(unsent.opened(wallet.signer.0)),
        // Drafting signs only the payment that makes a coin for a new token category.
        Err(CallError::Wallet(WalletError::Sign(_))) => Ok(Value::Null),
        Err(error) => Err(error.into()),
    }
}

fn new_wallet(request: &Request) -> Outcome {
    let mut fees = Fees::default();
    if let Some(rate) = request.get::<Option<f64>>("feeRate")? {
        if rate < 0.0 {
            return Err(Error::field("feeRate", "it is negative"));
        }
        fees = fees.rate(FeeRate::per_kvb((rate * 1000.0).round() as u64));
    }
    if let Some(ceiling) = request.optional("feeCeiling", Request::sats)? {
        fees = fees.ceiling(ceiling);
    }
    let owner = WatchOnly(request.parsed("publicKey")?);
    let wallet = Wallet::new(request.provider(&Rc::default())?, owner).fees(fees);
    Ok(json!({"address": wallet.address(), "handle": objects::keep(wallet.clone())}))
}

type Drafted = Result<Unsent, CallError>;

fn call(wallet: &Payer, request: &Request) -> Outcome<Drafted> {
    let mut calls = Vec::new();
    for call in request.list("calls")? {
        let mut instance = Instance::clone(&*call.object("instance")?);
        if let Some(fee) = call.optional("fee", Request::sats)? {
            instance = instance.with_fee(fee);
        }
        if let Some(lock_time) = call.get("lockTime")? {
            instance = instance.with_lock_time(lock_time);
        }
        calls.push((instance, DynamicCall::new(call.text("method")?, call.record("args"))));
    }
    let mut calls = calls.into_iter();
    let (first, call) = calls.next().ok_or_else(|| Error::field("calls", "there must be one"))?;
    let others = Vec::from_iter(calls.as_slice().iter().map(|(instance, _)| instance.clone()));
    let draft = if others.is_empty() {
        wallet.draft(&first, call)
    } else {
        calls
            .fold(wallet.joint(&first, call), |joint, (instance, call)| joint.with(&instance, call))
            .draft()
    };
    Ok(draft.map(|draft| Unsent::Call(draft.into(), others)))
}

fn deployment(wallet: &Payer, request: &Request) -> Outcome<Drafted> {
    let stake = |stake: Request| Ok((stake.parsed("publicKey")?, stake.sats("value")?));
    let stakes = request.list("stakes")?.into_iter().map(stake).collect::<Outcome<Vec<_>>>()?;
    let (artifact, value) = (request.object::<Artifact>("artifact")?, request.sats("value")?);
    let (props, state) = (request.record("props"), request.record("state"));
    let drafted = wallet.draft_deployment(&artifact, props, state, value, &stakes);
    Ok(drafted.map(|deployment| Unsent::Deployment(deployment.into())))
}

fn payment(wallet: &Payer, funding: Funding) -> Drafted {
    Ok(Unsent::Payment(wallet.fund(wallet.made_unique(funding))?.into()))
}

impl Unsent {
    /// Hands it to JavaScript, with the keys that it needs of `payer` and of its arguments.
    fn opened(self, payer: PubKey) -> Value {
        let mut keys = vec![payer.to_string()];
        let (quote, is_allowed) = match &self {
            Unsent::Call(draft, _) => {
                let is_spent = |own| draft.coins.iter().any(|coin| coin.output.script == own);
                if !scripts(draft.target(), payer).any(is_spent) {
                    keys.clear();
                }
                let needed = draft.spends.iter().flat_map(|spend| spend.needed());
                keys.extend(needed.map(|needed| hex::encode(needed.key)));
                (draft.quote(), draft.is_allowed())
            }
            Unsent::Deployment(deployment) => (deployment.quote(), true),
            Unsent::Payment(payment) => (payment.quote(), true),
        };
        shown::object([
            ("keys", keys.into()),
            ("fee", shown::big(quote.fee)),
            ("isAllowed", Value::from(is_allowed)),
            ("handle", objects::keep(RefCell::new(self)).into()),
        ])
    }

    fn sign(&mut self, key: &Key) -> Result<(), CallError> {
        match self {
            Unsent::Call(draft, _) => draft.sign(key),
            Unsent::Deployment(deployment) => deployment.sign(key),
            Unsent::Payment(payment) => Ok(payment.sign(key)?),
        }
    }

    fn export(&mut self) -> Result<Proposal, CallError> {
        match self {
            Unsent::Call(draft, _) => draft.export(),
            Unsent::Deployment(deployment) => Ok(deployment.export()),
            Unsent::Payment(payment) => Ok(payment.export()),
        }
    }

    fn import(&mut self, signed: &Proposal) -> Result<(), CallError> {
        match self {
            Unsent::Call(draft, _) => draft.import(signed),
            Unsent::Deployment(deployment) => deployment.import(signed),
            Unsent::Payment(payment) => Ok(payment.import(signed)?),
        }
    }

    fn send(&self, chain: &Asked) -> Result<Value, CallError> {
        match self {
            Unsent::Call(draft, others) => {
                let first = Draft::clone(draft).complete()?.send(chain)?;
                let mut receipts = vec![shown::receipt(&first, chain.network())];
                for other in others {
                    let mut receipt = other.observe(&first.transaction)?;
                    receipt.fee = first.fee;
                    receipts.push(shown::receipt(&receipt, chain.network()));
                }
                Ok(receipts.into())
            }
            Unsent::Deployment(deployment) => Ok(shown::instance(deployment.send(chain)?)),
            Unsent::Payment(payment) => Ok(payment.send(chain)?.to_string().into()),
        }
    }
}

/// Runs the scripts of a call that the source refuses, before anyone is asked to sign it. The
/// `local` keys sign, and a wrong signature stands in for any other.
fn rehearse(mut draft: Draft, local: &[Rc<Key>]) -> Result<(), CallError> {
    let (stand_in, mut is_whole) = (Key::random(), true);
    for request in draft.requests()? {
        let key = local.iter().find(|key| *key.public().as_bytes() == request.key);
        is_whole &= key.is_some();
        let signature =
            sign_for(draft.target(), key.map_or(&stand_in, |key| key), &request.digest)?;
        draft.add_signature(request, signature);
    }
    match draft.refusal(None) {
        // The script stopped at a stand-in, in a call that is not the one at fault.
        Some(CallError::Internal(_)) if !is_whole => Ok(()),
        refusal => refusal.map_or(Ok(()), Err),
    }
}

pub(super) fn draft(verb: &str, request: &Request, job: &Rc<Job>) -> Outcome {
    let unsent = request.object::<RefCell<Unsent>>("draft")?;
    match (verb, &mut *unsent.borrow_mut()) {
        ("send", unsent) => return Ok(unsent.send(&request.provider(job)?)?),
        ("export", unsent) => return Ok(unsent.export()?.encode().into()),
        ("import", unsent) => unsent.import(&request.proposal()?)?,
        ("sign", unsent) => unsent.sign(&*request.object("key")?)?,
        ("rehearse", Unsent::Call(draft, _)) => {
            let local = request.get::<Vec<u64>>("keys")?.into_iter().map(objects::get);
            rehearse(Draft::clone(draft), &local.collect::<Outcome<Vec<_>>>()?)?;
        }
        _ => return Err(request.unknown()),
    }
    Ok(Value::Null)
}
