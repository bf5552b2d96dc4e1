//! What an accepted call did.

use std::fmt;

use super::attach::decoded;
use super::data::CoinData;
use super::ending::Ending;
use super::instance::{Held, State};
use super::unlock::Spend;
use super::{CallError, Instance};
use crate::chain::{OutPoint, Transaction, TxOut, Txid};
use crate::ir::eval::{Logged, Run};
use crate::ir::{Place, Type, Value};
use crate::text::escaped;
use crate::{Abi, Dynamic, DynamicCall, MethodOf, PubKey, wallet};

/// An accepted call: one's own, or one [observed](Instance::observe) on the chain.
#[non_exhaustive]
pub struct Receipt<C: Abi = Dynamic> {
    /// The transaction's id.
    pub txid: Txid,
    /// The transaction.
    pub transaction: Transaction,
    /// The contract's next coin, unless the call ended it. Of several
    /// [successors](Receipt::successors), it is the first.
    pub next: Option<Instance<C>>,
    /// The fee in satoshis. It is not known for an observed call.
    pub fee: Option<u64>,
    /// The events that the call raised, in order.
    pub events: Vec<Event>,
    /// What the contract's `log`s showed.
    pub logs: Vec<Log>,
    pub(crate) spend: Spend,
    /// The positions of the coins that it minted.
    pub(super) minted: Vec<usize>,
    /// The position and the data of each coin of a contract that it made.
    pub(super) coins: Vec<(usize, CoinData)>,
    /// The successors after the first.
    later_successors: Vec<Instance<C>>,
    /// The positions of the payouts of the other calls in a joint transaction.
    other_payouts: Vec<usize>,
}

/// A record that a call [emitted](crate::dsl::Outcome::emit).
#[derive(Clone, PartialEq, Eq)]
pub struct Event {
    pub(crate) ty: Type,
    pub(crate) value: Value,
}

/// A value that a contract [logged](crate::dsl::Outcome::log).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Log {
    /// Its label.
    pub label: String,
    /// The value, or why it has none.
    pub value: Result<Dynamic, String>,
    /// Where it was logged.
    pub place: Place,
}

/// What the source says that a call does, beyond its outputs.
#[derive(Clone, Debug)]
pub(crate) struct Effects {
    pub(crate) allowed: bool,
    pub(crate) successor: Option<(usize, State)>,
    successors: Vec<usize>,
    minted: Vec<usize>,
    coins: Vec<(usize, CoinData)>,
    pub(super) other_payouts: Vec<usize>,
    events: Vec<Event>,
    logs: Vec<Log>,
}

impl Effects {
    pub(crate) fn of(run: &Run<'_>, ending: &Ending) -> Effects {
        let event =
            |(ty, value): &(&Type, Value)| Event { ty: (*ty).clone(), value: value.clone() };
        Effects {
            allowed: run.fault.is_none(),
            successor: ending.successor.clone(),
            successors: ending.successors.clone(),
            minted: ending.minted.clone(),
            coins: ending.coins.clone(),
            other_payouts: Vec::new(),
            events: run.events.iter().map(event).collect(),
            logs: run.logs.iter().map(Log::of).collect(),
        }
    }
}

impl<C: Abi> Receipt<C> {
    /// `transaction` must have the outputs that `effects` were found with. `twin` is the
    /// successor's state, if that has been decoded.
    pub(super) fn new(
        spend: Spend,
        Effects { successor, successors, minted, coins, other_payouts, events, logs, .. }: Effects,
        transaction: Transaction,
        txid: Txid,
        twin: Option<C::State>,
    ) -> Result<Receipt<C>, CallError> {
        let heir = |output: usize, state: State| {
            let outpoint = OutPoint::new(txid, output as u32);
            Held {
                badge: spend.held.badge.clone(),
                payees: spend.held.payees.clone(),
                ancestry: spend.held.ancestry_of_heirs(spend.position().input),
                ..Held::new(spend.held.locking.clone(), &transaction, outpoint, state)
            }
        };
        let next = successor.map(|(output, state)| match twin {
            Some(twin) => Ok(Instance::with_twin(heir(output, state), twin)),
            None => Instance::new(heir(output, state)),
        });
        let later = coins.iter().filter(|(at, _)| successors.iter().skip(1).any(|it| it == at));
        let later = later.map(|(output, data)| {
            let parts = spend.held.parts();
            let state = decoded(parts, &data.stored, OutPoint::new(txid, *output as u32))?;
            Instance::new(heir(*output, State::new(parts, state)))
        });
        Ok(Receipt {
            next: next.transpose()?,
            later_successors: later.collect::<Result<_, _>>()?,
            txid,
            transaction,
            fee: None,
            events,
            logs,
            spend,
            minted,
            coins,
            other_payouts,
        })
    }

    /// The method and its arguments.
    pub fn call(&self) -> DynamicCall {
        let method = self.spend.definition();
        DynamicCall::new(&method.name, Dynamic::of(&method.args, &self.spend.args))
    }

    /// The arguments, if the call was of the method `M`.
    pub fn args<M: MethodOf<C>>(&self) -> Option<M> {
        let ty: &Type = &self.spend.definition().args;
        M::decode(ty, &self.spend.args).ok().filter(|args| args.method() == ty.to_string())
    }

    /// The ending that it took. They count from 0 in written order, each default last.
    pub fn ending(&self) -> usize {
        self.spend.ending
    }

    /// Each coin that continues the contract, in the order of the outputs.
    pub fn successors(&self) -> Vec<Instance<C>> {
        self.next.iter().chain(&self.later_successors).cloned().collect()
    }

    /// The outputs that the contract prescribed, other than its successors.
    pub fn payouts(&self) -> Vec<&TxOut> {
        let is_successor = |index: usize| {
            let mut successors = self.next.iter().chain(&self.later_successors);
            successors.any(|next| next.outpoint().vout as usize == index)
        };
        let outputs = self.transaction.outputs.iter().enumerate();
        let own = outputs.skip(self.spend.position().first_output).take(self.spend.own_outputs);
        own.filter(|(index, _)| !is_successor(*index)).map(|(_, output)| output).collect()
    }

    /// The [`payouts`](Receipt::payouts), and then those of the other calls that were
    /// [sent with it](crate::Wallet::joint). An observer knows only of the coin that it follows.
    pub fn all_payouts(&self) -> Vec<&TxOut> {
        let others = self.other_payouts.iter().filter_map(|at| self.transaction.outputs.get(*at));
        self.payouts().into_iter().chain(others).collect()
    }

    /// The total of [all payouts](Receipt::all_payouts) that `key` can spend.
    pub fn paid_to(&self, key: PubKey) -> u64 {
        let scripts: Vec<Vec<u8>> = wallet::scripts(self.spend.held.target(), key).collect();
        let own = self.all_payouts().into_iter().filter(|output| scripts.contains(&output.script));
        own.map(|output| output.value).fold(0, u64::saturating_add)
    }
}

impl Event {
    /// The name of its record.
    pub fn name(&self) -> String {
        self.ty.to_string()
    }

    /// Its fields.
    pub fn fields(&self) -> Dynamic {
        Dynamic::of(&self.ty, &self.value)
    }
}

impl Log {
    pub(super) fn of(Logged { label, ty, value, place }: &Logged<'_>) -> Log {
        let value = value.as_ref().map(|value| Dynamic::of(ty, value)).map_err(ToString::to_string);
        Log { label: (*label).to_owned(), value, place: (*place).clone() }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", escaped(&self.ty), self.fields())
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl fmt::Display for Log {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (place, label) = (escaped(&self.place), escaped(&self.label));
        match &self.value {
            Ok(value) => write!(formatter, "[{place}] {label} = {value}"),
            Err(why) => write!(formatter, "[{place}] {label} has no value: {why}"),
        }
    }
}

impl<C: Abi> Clone for Receipt<C> {
    fn clone(&self) -> Receipt<C> {
        Receipt {
            transaction: self.transaction.clone(),
            next: self.next.clone(),
            events: self.events.clone(),
            logs: self.logs.clone(),
            spend: self.spend.clone(),
            minted: self.minted.clone(),
            coins: self.coins.clone(),
            later_successors: self.later_successors.clone(),
            other_payouts: self.other_payouts.clone(),
            ..*self
        }
    }
}

impl<C: Abi> fmt::Debug for Receipt<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Receipt")
            .field("txid", &self.txid)
            .field("call", &format_args!("{}", self.call()))
            .field("next", &self.next)
            .field("payouts", &self.payouts())
            .finish_non_exhaustive()
    }
}
