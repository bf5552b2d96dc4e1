//! A contract's coin, with all that is needed to spend it.

use std::fmt;
use std::sync::Arc;

use super::binding::{self, Binding};
use super::data::{Badge, CoinData, Shape};
use super::facts::Facts;
use super::floating::Position;
use super::identity::Ancestry;
use super::{CallError, tokens};
use crate::artifact::recipe::Source;
use crate::artifact::{Locking, Parts, storage};
use crate::chain::{Coin, OutPoint, Transaction};
use crate::ir::eval::{self, Call, Run, Timing};
use crate::ir::{Aspect, Contract, Input, KIN_STATES, Value};
use crate::text::escaped;
use crate::{Abi, Artifact, Dynamic, Provider, Target, Twin};

/// One coin of a contract. It never changes: a call gives the next one, in its
/// [`Receipt`](super::Receipt).
///
/// ```
/// # use covenantry::contracts::counter::{Count, Counter, Increment};
/// # use covenantry::prelude::*;
/// # let (chain, key) = (MemoryProvider::new(Target::OpCatLayer), Key::from_seed("alice"));
/// # chain.fund(key.public(), 100_000)?;
/// # let (wallet, artifact) = (Wallet::new(&chain, &key), build_artifact(Counter, chain.target())?);
/// let first = wallet.deploy(&artifact, (), Count { count: 0 }, 1_000)?;
/// let second = wallet.call(&first, Increment {})?.next.unwrap();
/// assert_eq!((first.state().count, second.state().count), (0, 1));
///
/// // Whoever holds an older coin can catch up.
/// assert_eq!(first.follow(&chain)?.current, Some(second));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Instance<C: Abi = Dynamic> {
    pub(crate) held: Arc<Held>,
    state: C::State,
}

/// An instance without its Rust types.
#[derive(Clone, Debug)]
pub(crate) struct Held {
    pub(crate) locking: Locking,
    pub(crate) coin: Coin,
    /// The state that calls present.
    pub(crate) state: State,
    pub(crate) badge: Badge,
    /// The second coin, of a contract that has a purse.
    pub(crate) purse: Option<Coin>,
    /// The coin's own state, when a test claims another.
    pub(crate) true_state: Option<Value>,
    /// Kept only if a recipe reads it.
    pub(crate) parent: Option<Parent>,
    /// Other contracts that it may pay.
    pub(crate) payees: Vec<Locking>,
    /// How it proves its identity, unless it is a genesis.
    pub(crate) ancestry: Option<Arc<Ancestry>>,
    /// What the call that spends it reads of the other inputs.
    pub(crate) companions: Vec<(Input, Value)>,
    /// The data of those inputs and of their successors, which may show only its hash.
    pub(crate) neighbours: Vec<CoinData>,
    /// Where that call stands, if it floats.
    pub(crate) floating_at: Position,
    /// What that call reads of its own transaction.
    pub(crate) facts: Facts,
}

#[derive(Clone, Debug)]
pub(crate) struct State {
    pub(crate) value: Value,
    pub(crate) stored: Vec<u8>,
}

/// The bytes that a transaction's id covers, cut before its first output.
#[derive(Clone, Debug)]
pub(crate) struct Parent {
    pub(crate) head: Vec<u8>,
    pub(crate) tail: Vec<u8>,
}

impl State {
    pub(crate) fn new(parts: &Parts, value: Value) -> State {
        State { stored: storage::encode(parts.target, &parts.contract, &value), value }
    }
}

impl Parent {
    pub(crate) fn of(target: Target, transaction: &Transaction) -> Parent {
        let (mut head, outputs) = binding::of(target).id_preimage(transaction);
        let tail = head.split_off(head.len() - outputs - size_of::<u32>());
        Parent { head, tail }
    }
}

impl Held {
    /// The coin at `outpoint`, which must be an output of `parent`.
    pub(crate) fn new(
        locking: Locking,
        parent: &Transaction,
        outpoint: OutPoint,
        state: State,
    ) -> Held {
        let parts: &Parts = &locking.0.parts;
        let is_read: bool = (parts.program.unlocks.iter())
            .flat_map(|unlock| unlock.items.sources())
            .any(|source| matches!(source, Source::ParentHead | Source::ParentTail));
        let output = parent.outputs[outpoint.vout as usize].clone();
        Held {
            badge: binding::of(parts.target).badge(Shape::of(parts), &output).unwrap_or_default(),
            purse: tokens::purse_of(&locking, parent, outpoint),
            coin: Coin { outpoint, output },
            neighbours: Vec::new(),
            parent: is_read.then(|| Parent::of(parts.target, parent)),
            locking,
            state,
            true_state: None,
            payees: Vec::new(),
            ancestry: None,
            companions: Vec::new(),
            floating_at: Position::default(),
            facts: Facts::default(),
        }
    }

    pub(crate) fn parts(&self) -> &Arc<Parts> {
        &self.locking.0.parts
    }

    pub(crate) fn contract(&self) -> &Contract {
        &self.parts().contract
    }

    pub(crate) fn target(&self) -> Target {
        self.parts().target
    }

    pub(crate) fn binding(&self) -> &'static dyn Binding {
        binding::of(self.target())
    }

    /// The contracts whose scripts it knows: those that it was given, and its own.
    pub(super) fn known_payees(&self) -> impl Iterator<Item = &Locking> {
        self.payees.iter().chain([&self.locking])
    }

    pub(super) fn around(&self, input: Input) -> Option<Value> {
        match input {
            Input::Contract => Some(Value::Bytes(self.locking.id().to_vec())),
            Input::Identity => self.identity().map(|identity| Value::Bytes(identity.to_vec())),
            Input::Tokens(_) | Input::Category(_) => self.tokens(input),
            Input::Kin(slot, Aspect::State) if input != KIN_STATES => Some(self.kin_state(slot)),
            _ => {
                let shown = self.companions.iter().find(|known| known.0 == input);
                shown.map(|known| known.1.clone()).or_else(|| self.facts.get(input))
            }
        }
    }

    /// What the source says of a call, taking `ending` if one is given.
    pub(crate) fn evaluate(
        &self,
        method: usize,
        args: &Value,
        timing: Option<Timing>,
        ending: Option<usize>,
    ) -> Run<'_> {
        let (props, state): (&Value, &Value) = (&self.locking.0.props, &self.state.value);
        let call: Call<'_> = Call {
            props,
            state,
            args,
            value: self.coin.output.value,
            timing,
            around: &|input| self.around(input),
            is_data_signed: self.binding().other_data_signatures(),
        };
        eval::evaluate_toward(&self.contract().methods[method], &call, ending)
    }

    pub(crate) fn claiming(&self, state: Value) -> Held {
        let own: &Value = self.true_state.as_ref().unwrap_or(&self.state.value);
        let true_state: Option<Value> = (*own != state).then(|| own.clone());
        Held { state: State::new(self.parts(), state), true_state, ..self.clone() }
    }
}

pub(super) fn check_target(parts: &Parts, provider: &impl Provider) -> Result<(), CallError> {
    let (artifact, provider): (Target, Target) = (parts.target, provider.target());
    if artifact == provider { Ok(()) } else { Err(CallError::WrongTarget { artifact, provider }) }
}

impl<C: Abi> Instance<C> {
    pub(crate) fn new(held: Held) -> Result<Instance<C>, CallError> {
        Instance::sharing(&Arc::new(held))
    }

    pub(crate) fn sharing(held: &Arc<Held>) -> Result<Instance<C>, CallError> {
        let state: C::State = Twin::decode(&held.contract().state, &held.state.value)?;
        Ok(Instance { held: held.clone(), state })
    }

    pub(super) fn with_twin(held: Held, state: C::State) -> Instance<C> {
        Instance { held: Arc::new(held), state }
    }

    /// Its state.
    pub fn state(&self) -> &C::State {
        &self.state
    }

    /// Its props.
    pub fn props(&self) -> C::Props {
        Twin::decode(&self.held.contract().props, &self.held.locking.0.props)
            .expect("props come from their twin, and their bounds are checked")
    }

    /// Its amount, in satoshis.
    pub fn value(&self) -> u64 {
        self.held.coin.output.value
    }

    /// Where its coin is. With the artifact and the props, it is all that another party needs to
    /// [attach](Artifact::attach).
    pub fn outpoint(&self) -> OutPoint {
        self.held.coin.outpoint
    }

    /// Its coin.
    pub fn coin(&self) -> &Coin {
        &self.held.coin
    }

    /// Its script, with the props filled in.
    pub fn locking(&self) -> &Locking {
        &self.held.locking
    }

    /// The artifact that it was made from.
    pub fn artifact(&self) -> Artifact<C> {
        Artifact::sharing(self.held.parts())
    }

    /// The same instance, taking and giving [`Dynamic`] values.
    pub fn dynamic(&self) -> Instance {
        let state: Dynamic = Dynamic::of(&self.held.contract().state, &self.held.state.value);
        Instance { held: self.held.clone(), state }
    }

    /// The same instance, able to pay another contract. On OP_CAT Layer a contract's id is only
    /// its script's hash, so the script must be given. On any target it lets a call be checked for
    /// a payment that would be lost, and give the coins that it mints. Successors remember it.
    #[must_use]
    pub fn paying(mut self, payee: Locking) -> Instance<C> {
        Arc::make_mut(&mut self.held).payees.push(payee);
        self
    }

    /// For tests: this coin, with calls that are built as though it held `state`.
    ///
    /// # Errors
    /// If `state` has another shape than the contract's.
    pub fn claiming(&self, state: C::State) -> Result<Instance<C>, CallError> {
        let held: Held = self.held.claiming(state.encode(&self.held.contract().state)?);
        Ok(Instance::with_twin(held, state))
    }
}

impl<C: Abi> Clone for Instance<C> {
    fn clone(&self) -> Instance<C> {
        Instance { held: self.held.clone(), state: self.state.clone() }
    }
}

impl<C: Abi> PartialEq for Instance<C> {
    fn eq(&self, other: &Instance<C>) -> bool {
        (self.coin(), &self.held.state.value) == (other.coin(), &other.held.state.value)
    }
}

impl<C: Abi> Eq for Instance<C> {}

impl<C: Abi> fmt::Debug for Instance<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct(&escaped(&self.held.contract().name).to_string())
            .field("outpoint", &format_args!("{}", self.outpoint()))
            .field("value", &self.value())
            .field("state", &self.state)
            .finish()
    }
}
