//! Taking up a coin that somebody else deployed or moved.

use super::data::{Badge, CoinData, Shape};
use super::floating::Position;
use super::instance::{Held, State, check_target};
use super::observe::{read, selected};
use super::{CallError, Instance, binding, genesis, hashed, identity};
use crate::abi::check_bounds;
use crate::artifact::program::Unlock;
use crate::artifact::storage;
use crate::artifact::{Locking, Parts};
use crate::chain::{OutPoint, Transaction, TxIn};
use crate::ir::floating::{self, Claim};
use crate::ir::{Value, marks};
use crate::{Abi, Artifact, Dynamic, Provider, ProviderError, PubKey, Target, Twin};

impl<C: Abi> Artifact<C> {
    /// The instance at `outpoint`, spent or not, once its script, props and state have been checked.
    ///
    /// Anyone can fund a script with any state. If the contract declares an initial state, the coin
    /// must descend from a deployment that had it; otherwise look at the state before trusting it.
    /// If it declares an identity, a look-alike is refused. On Bitcoin Cash so is a coin whose
    /// genesis made other tokens of its category.
    ///
    /// # Errors
    /// [`CallError::NotAnInstance`] says what is wrong with the coin. A long state is stored as its
    /// hash. If none is declared as the initial one, then on tapscript, and for a deployment's own
    /// coin on Bitcoin Cash, it needs
    /// [`attach_with_state`](Artifact::attach_with_state). A provider that has forgotten a call
    /// which the proof needs gives [`ProviderError::Unsupported`].
    pub fn attach(
        &self,
        provider: &impl Provider,
        props: C::Props,
        outpoint: OutPoint,
    ) -> Result<Instance<C>, CallError> {
        let (locking, parent): (Locking, Transaction) = self.located(provider, &props, outpoint)?;
        let held: Held = match &self.parts.contract.initial {
            _ if self.parts.contract.origin.is_some() => {
                genuine(provider, identity::traced(provider, locking, outpoint)?, &parent)?
            }
            Some(initial) => descend(provider, locking, parent, outpoint, initial)?,
            None => {
                let state = recovered(provider, &locking, &parent, outpoint)?;
                holding(locking, &parent, outpoint, state, "its state is malformed")?
            }
        };
        if self.parts.contract.origin.is_none() {
            genesis::check(provider, &held)?;
        }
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
        // A caller can store a key that is off the curve, so that alone is no fault here.
        if !self.state_type().admits(&state) {
            check_bounds(self.state_type(), &state)?;
        }
        let shape = Shape::of(&self.parts);
        let mut badge = None;
        if shape.is_minted() && is_hashed(shape, &parent, outpoint) {
            badge = hashed::recover(provider, &locking, &parent, outpoint)?.map(|data| data.badge);
        }
        let mut held: Held =
            holding(locking, &parent, outpoint, (state, badge), "it holds another state")?;
        held.trace_ancestry(provider, &parent)?;
        Instance::new(genuine(provider, held, &parent)?)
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
    let parent: Transaction =
        found.filter(|parent| parent.txid(provider.target()) == outpoint.txid).ok_or_else(
            || wrong(outpoint, "the chain has no such transaction in the history that it keeps"),
        )?;
    match parent.outputs.get(outpoint.vout as usize) {
        None => Err(wrong(outpoint, "its transaction has no such output")),
        Some(output) if output.script == locking.script() => Ok(parent),
        Some(_) => Err(wrong(outpoint, "it has another script, or other props")),
    }
}

fn genuine(provider: &impl Provider, held: Held, parent: &Transaction) -> Result<Held, CallError> {
    if held.contract().origin.is_some() {
        genesis::check(provider, &held)?;
    }
    if !held.is_forged() {
        return Ok(held);
    }
    let outpoint = held.coin.outpoint;
    for input in &parent.inputs {
        if marks(input.sequence, outpoint.vout as usize)
            && !is_plain_payment(held.target(), input)
            && provider.transaction(input.outpoint.txid)?.is_none()
        {
            return Err(short_history());
        }
    }
    Err(wrong(outpoint, "it is a look-alike: no genesis or genuine call prescribed it"))
}

pub(super) fn wrong(outpoint: OutPoint, why: impl Into<String>) -> CallError {
    CallError::NotAnInstance { outpoint, why: why.into() }
}

fn is_hashed(shape: Shape, parent: &Transaction, outpoint: OutPoint) -> bool {
    let coin = &parent.outputs[outpoint.vout as usize];
    binding::of(shape.target).stored_state(shape, parent, coin).is_none()
}

pub(super) fn stored_state(
    parts: &Parts,
    parent: &Transaction,
    outpoint: OutPoint,
) -> Result<Value, CallError> {
    let coin = &parent.outputs[outpoint.vout as usize];
    let Some(stored) = binding::of(parts.target).stored_state(Shape::of(parts), parent, coin)
    else {
        let why = "the chain has only its state's hash: use `attach_with_state`";
        return Err(CallError::Invalid(why.into()));
    };
    decoded(parts, &stored, outpoint)
}

pub(super) fn decoded(
    parts: &Parts,
    stored: &[u8],
    outpoint: OutPoint,
) -> Result<Value, CallError> {
    let state = storage::decode(parts.target, &parts.contract, stored);
    state.ok_or_else(|| wrong(outpoint, "its state is malformed"))
}

/// A coin's state, with its badge if the coin does not show that.
pub(super) type Shown = (Value, Option<Badge>);

/// As [`stored_state`]. Where an NFT has only a hash, the data is looked for in the coin's parent.
pub(super) fn recovered(
    provider: &impl Provider,
    locking: &Locking,
    parent: &Transaction,
    outpoint: OutPoint,
) -> Result<Shown, CallError> {
    let parts = &locking.0.parts;
    if locking.0.cargo.has_nft {
        let blank = State { value: Value::List([].into()), stored: Vec::new() };
        let coin = Held::new(locking.clone(), parent, outpoint, blank);
        coin.check_tokens().map_err(|why| wrong(outpoint, why))?;
    }
    if locking.0.cargo.has_nft && is_hashed(Shape::of(parts), parent, outpoint) {
        if let Some(data) = hashed::recover(provider, locking, parent, outpoint)? {
            return Ok((decoded(parts, &data.stored, outpoint)?, Some(data.badge)));
        } else if let Some(initial) = &parts.contract.initial {
            return Ok((initial.clone(), None));
        }
    }
    Ok((stored_state(parts, parent, outpoint)?, None))
}

/// The coin at `outpoint`, if it holds `state` and can be spent.
pub(super) fn holding(
    locking: Locking,
    parent: &Transaction,
    outpoint: OutPoint,
    (state, badge): Shown,
    otherwise: &str,
) -> Result<Held, CallError> {
    let state = State::new(&locking.0.parts, state);
    let mut held = Held::new(locking, parent, outpoint, state);
    let (binding, rules, own) = (held.binding(), held.cash_rules(), &held.coin.output);
    if own.script != held.locking.script() {
        return Err(wrong(outpoint, otherwise));
    }
    held.check_tokens().map_err(|why| wrong(outpoint, why))?;
    let badge = badge.or_else(|| binding.badge(held.shape(), own));
    let badge = badge.filter(|badge| !held.shape().is_minted() || !badge.tail.is_empty());
    let stored = held.state.stored.clone();
    let data = CoinData { stored, badge: badge.ok_or_else(|| wrong(outpoint, otherwise))? };
    let (_, last) = binding.coin_outputs(own.value, &own.script, &data, rules);
    if !binding.carries(own, &data, rules)
        || last.is_some() && last.as_ref() != parent.outputs.last()
    {
        return Err(wrong(outpoint, otherwise));
    }
    if last.is_some() {
        let placed = binding.check_parent(parent, outpoint.vout);
        placed.map_err(|why| wrong(outpoint, format!("it can never be spent, since {why}")))?;
    }
    held.badge = data.badge;
    Ok(held)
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
    let first = loop {
        let found = predecessor(provider, &locking, &parent, outpoint)?;
        if let Predecessor::Known(spent, earlier) = found {
            calls.push((std::mem::replace(&mut parent, earlier), outpoint));
            outpoint = spent;
            continue;
        }
        let otherwise = "it was not deployed in the declared initial state";
        match (holding(locking, &parent, outpoint, (initial.clone(), None), otherwise), found) {
            (Err(_), Predecessor::Forgotten) => return Err(short_history()),
            (first, _) => break first?,
        }
    };
    let mut instance: Instance = Instance::new(first)?;
    for (transaction, outpoint) in calls.into_iter().rev() {
        let successors = read::<Dynamic>(&instance.held, transaction)?.successors();
        let planted =
            || wrong(outpoint, "it is not the successor that its parent's call prescribed");
        instance =
            successors.into_iter().find(|next| next.outpoint() == outpoint).ok_or_else(planted)?;
    }
    Ok(std::sync::Arc::unwrap_or_clone(instance.held))
}

/// The coin of the same script whose call could have prescribed a coin.
pub(super) enum Predecessor {
    /// With the transaction that made it.
    Known(OutPoint, Transaction),
    /// An input looks like such a call, and the provider does not have its coin.
    Forgotten,
    None,
}

pub(super) fn predecessor(
    provider: &impl Provider,
    locking: &Locking,
    parent: &Transaction,
    outpoint: OutPoint,
) -> Result<Predecessor, CallError> {
    let Parts { contract, target, program, .. } = &*locking.0.parts;
    let mut callers: Vec<(usize, &TxIn)> = Vec::new();
    let last_seat = contract.methods.iter().map(|method| method.seat.input).max().unwrap_or(0);
    let inputs = if contract.floats() { floating::MAX_INPUTS } else { last_seat + 1 };
    for (position, input) in parent.inputs.iter().enumerate().take(inputs) {
        let unlocking = binding::of(*target).accepted(input);
        for unlock in selected(locking, &unlocking) {
            let Unlock { method, items: recipe, .. } = &program.unlocks[unlock];
            let seat = &contract.methods[*method].seat;
            let (first_output, is_seated) = match seat.floating {
                Some(_) => (
                    Position::floating(parent, position).first_output,
                    Claim::of(input.sequence).outputs > 0,
                ),
                None => (seat.first_output, seat.input == position),
            };
            if is_seated
                && first_output <= outpoint.vout as usize
                && recipe.results.len() <= unlocking.items.len()
            {
                callers.push((first_output, input));
            }
        }
    }
    // Seats share no output, so the one that starts nearest is the only one that can reach it.
    callers.sort_by_key(|(first_output, _)| std::cmp::Reverse(*first_output));
    let mut is_history_short = false;
    for (_, input) in callers {
        let spent = input.outpoint;
        match provider.transaction(spent.txid)?.filter(|found| found.txid(*target) == spent.txid) {
            Some(earlier) => {
                let output = earlier.outputs.get(spent.vout as usize);
                if output.is_some_and(|output| output.script == locking.script()) {
                    return Ok(Predecessor::Known(spent, earlier));
                }
            }
            None => is_history_short |= !is_plain_payment(*target, input),
        }
    }
    Ok(if is_history_short { Predecessor::Forgotten } else { Predecessor::None })
}

/// Whether an input has only a signature and a key. A provider need not know the coins that paid
/// for a deployment.
fn is_plain_payment(target: Target, input: &TxIn) -> bool {
    matches!(&binding::of(target).accepted(input).items[..], [_, key] if PubKey::from_bytes(key).is_ok())
}

pub(super) fn short_history() -> CallError {
    ProviderError::Unsupported(
        "show enough of the coin's history to tell whether it is genuine: ask one that keeps more",
    )
    .into()
}
