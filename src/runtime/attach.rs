//! Taking up a coin that somebody else deployed or moved.

use super::ending::{coin_outputs, state_output};
use super::instance::{Held, State, check_target};
use super::observe::read;
use super::{CallError, Instance, identity};
use crate::abi::check_bounds;
use crate::artifact::layout::{self, MAX_PLAIN_STATE};
use crate::artifact::{Locking, Parts};
use crate::chain::{OutPoint, Transaction, TxOut};
use crate::ir::{IDENTITY_BYTES, Value};
use crate::{Abi, Artifact, Dynamic, Provider, Target, Twin, wallet};

impl<C: Abi> Artifact<C> {
    /// The instance at `outpoint`, spent or not, once its script, props and state have been checked.
    ///
    /// Anyone can fund a script with any state. If the contract declares an initial state, the coin
    /// must descend from a deployment that had it; otherwise look at the state before trusting it.
    /// If it declares an identity, a look-alike is refused.
    ///
    /// # Errors
    /// [`CallError::NotAnInstance`] says what is wrong with the coin. On tapscript a state of over
    /// 75 bytes is stored as its hash, and with no declared initial state needs
    /// [`attach_with_state`](Artifact::attach_with_state).
    pub fn attach(
        &self,
        provider: &impl Provider,
        props: C::Props,
        outpoint: OutPoint,
    ) -> Result<Instance<C>, CallError> {
        let (locking, parent): (Locking, Transaction) = self.located(provider, &props, outpoint)?;
        let held: Held = match &self.parts.contract.initial {
            _ if self.parts.contract.origin.is_some() => {
                genuine(identity::traced(provider, locking, outpoint)?)?
            }
            Some(initial) => descend(provider, locking, parent, outpoint, initial)?,
            None => {
                let state: Value = stored_state(&self.parts, &parent, outpoint)?;
                holding(locking, &parent, outpoint, state, "its state is malformed")?
            }
        };
        Instance::new(held)
    }

    /// The instance at `outpoint`, which must hold `state`. Its history is looked at only to
    /// prove an identity.
    ///
    /// # Errors
    /// If the coin has another script or state, or could not be spent.
    pub fn attach_with_state(
        &self,
        provider: &impl Provider,
        props: C::Props,
        outpoint: OutPoint,
        state: C::State,
    ) -> Result<Instance<C>, CallError> {
        let (locking, parent): (Locking, Transaction) = self.located(provider, &props, outpoint)?;
        let state: Value = state.encode(self.state_type())?;
        check_bounds(self.state_type(), &state)?;
        let mut held: Held = holding(locking, &parent, outpoint, state, "it holds another state")?;
        held.trace_ancestry(provider, &parent)?;
        Instance::new(genuine(held)?)
    }

    fn located(
        &self,
        provider: &impl Provider,
        props: &C::Props,
        outpoint: OutPoint,
    ) -> Result<(Locking, Transaction), CallError> {
        let locking: Locking = self.locking(props)?;
        parent_of(provider, &locking, outpoint).map(|parent| (locking, parent))
    }
}

/// The transaction that made the coin at `outpoint`, if that coin has this script.
pub(super) fn parent_of(
    provider: &impl Provider,
    locking: &Locking,
    outpoint: OutPoint,
) -> Result<Transaction, CallError> {
    check_target(&locking.0.parts, provider)?;
    let found: Option<Transaction> = provider.transaction(outpoint.txid)?;
    let parent: Transaction = found
        .filter(|parent| parent.txid(provider.target()) == outpoint.txid)
        .ok_or_else(|| wrong(outpoint, "the chain has no such transaction"))?;
    match parent.outputs.get(outpoint.vout as usize) {
        None => Err(wrong(outpoint, "its transaction has no such output")),
        Some(output) if output.script == locking.script() => Ok(parent),
        Some(_) => Err(wrong(outpoint, "it has another script, or other props")),
    }
}

fn genuine(held: Held) -> Result<Held, CallError> {
    match held.is_forged() {
        true => Err(wrong(
            held.coin.outpoint,
            "it is a look-alike: no genesis or genuine call prescribed it",
        )),
        false => Ok(held),
    }
}

fn wrong(outpoint: OutPoint, why: impl Into<String>) -> CallError {
    CallError::NotAnInstance { outpoint, why: why.into() }
}

/// A coin's state, and the identity after it if its contract has one.
fn split_data<'a>(parts: &Parts, output: &'a TxOut) -> (&'a [u8], &'a [u8]) {
    let identity: usize = parts.contract.origin.map_or(0, |_| IDENTITY_BYTES);
    output.data.split_at(output.data.len().saturating_sub(identity))
}

pub(super) fn stored_state(
    parts: &Parts,
    parent: &Transaction,
    outpoint: OutPoint,
) -> Result<Value, CallError> {
    let stored: &[u8] = match (parts.target, layout::width(parts.target, &parts.contract.state)) {
        (Target::OpCatLayer, _) => split_data(parts, &parent.outputs[outpoint.vout as usize]).0,
        (_, 0) => &[],
        (_, 1..=MAX_PLAIN_STATE) => {
            parent.outputs.last().and_then(|last| last.script.get(2..)).unwrap_or_default()
        }
        _ => {
            let why: &str = "the chain has only its state's hash: use `attach_with_state`";
            return Err(CallError::Invalid(why.into()));
        }
    };
    let state: Option<Value> = layout::decode(parts.target, &parts.contract.state, stored);
    state.ok_or_else(|| wrong(outpoint, "its state is malformed"))
}

/// The coin at `outpoint`, if it holds `state` and can be spent.
pub(super) fn holding(
    locking: Locking,
    parent: &Transaction,
    outpoint: OutPoint,
    state: Value,
    otherwise: &str,
) -> Result<Held, CallError> {
    let parts: &Parts = &locking.0.parts;
    let state: State = State::new(parts, state);
    let own: &TxOut = &parent.outputs[outpoint.vout as usize];
    let (mut coin, last) = coin_outputs(parts.target, own.value, locking.script(), &state.stored);
    coin.data.extend(split_data(parts, own).1);
    let lacks_identity: bool = parts.contract.origin.is_some() && own.data.len() < IDENTITY_BYTES;
    if *own != coin || lacks_identity || (last.is_some() && last.as_ref() != parent.outputs.last())
    {
        return Err(wrong(outpoint, otherwise));
    }
    if parts.target == Target::Tapscript && state_output(&state.stored).is_some() {
        let placed: Result<(), String> = match outpoint.vout {
            0 => wallet::check_parent(parent),
            _ => Err("it is not the first output".into()),
        };
        placed.map_err(|why| wrong(outpoint, format!("it can never be spent, since {why}")))?;
    }
    Ok(Held::new(locking, parent, outpoint, state))
}

/// Walks back to the deployment, and then replays each call from the declared state.
fn descend(
    provider: &impl Provider,
    locking: Locking,
    mut parent: Transaction,
    mut outpoint: OutPoint,
    initial: &Value,
) -> Result<Held, CallError> {
    let mut calls: Vec<(Transaction, OutPoint)> = Vec::new();
    while let Some(spent) = parent.inputs.first().map(|input| input.outpoint) {
        // A provider need not know the coins that paid for a deployment.
        let is_call = |earlier: &Transaction| {
            let output: Option<&TxOut> = earlier.outputs.get(spent.vout as usize);
            output.is_some_and(|output| output.script == locking.script())
                && earlier.txid(provider.target()) == spent.txid
        };
        let Some(earlier) = provider.transaction(spent.txid)?.filter(is_call) else { break };
        calls.push((std::mem::replace(&mut parent, earlier), outpoint));
        outpoint = spent;
    }
    let otherwise: &str = "it was not deployed in the declared initial state";
    let mut instance: Instance =
        Instance::new(holding(locking, &parent, outpoint, initial.clone(), otherwise)?)?;
    for (transaction, outpoint) in calls.into_iter().rev() {
        let next: Option<Instance> = read::<Dynamic>(&instance.held, transaction)?.next;
        let planted =
            || wrong(outpoint, "it is not the successor that its parent's call prescribed");
        instance = next.filter(|next| next.outpoint() == outpoint).ok_or_else(planted)?;
    }
    Ok(std::sync::Arc::unwrap_or_clone(instance.held))
}
