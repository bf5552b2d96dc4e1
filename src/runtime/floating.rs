//! Floating calls: their order in a transaction, and what each truly reads of the others.

use std::sync::Arc;

use super::CallError;
use super::allowed::{Breach, Rule};
use super::call::{Plan, Request};
use super::data::{CoinData, Shape};
use super::identity::minted_by;
use super::instance::Held;
use super::unlock::View;
use crate::artifact::layout;
use crate::chain::{Transaction, TxIn, TxOut};
use crate::ir::floating::{Claim, MAX_EARLIER_OUTPUTS, MAX_INPUTS};
use crate::ir::{Aspect, Companion, Input, KIN_STATES, Method, Origin, Type, Value};

/// Where a call stands in its transaction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    pub(crate) input: usize,
    pub(crate) first_output: usize,
    /// For a floating call: the inputs right before it that it counts.
    pub(crate) counted: usize,
    /// For a floating call: how many inputs later the one is that it shows to count it, or 0.
    pub(crate) keeper: usize,
}

impl Position {
    /// Where the sequences of `transaction` put a floating call at `input`.
    pub(crate) fn floating(transaction: &Transaction, input: usize) -> Position {
        let claims = || transaction.inputs.iter().map(|input| Claim::of(input.sequence));
        Position {
            input,
            first_output: claims().take(input).map(|claim| claim.outputs).sum(),
            counted: claims().nth(input).map_or(0, |claim| claim.counted),
            keeper: 0,
        }
    }
}

impl Held {
    /// Where a call of `method` stands.
    pub(crate) fn position(&self, method: usize) -> Position {
        let seat = &self.contract().methods[method].seat;
        match seat.floating {
            Some(_) => self.floating_at,
            None => Position {
                input: seat.input,
                first_output: seat.first_output,
                ..Position::default()
            },
        }
    }

    /// The data of a coin of any contract with an identity, as far as its name depends on that.
    pub(super) fn keeper_data(&self, coin: &TxOut) -> Option<CoinData> {
        let binding = self.binding();
        let is_own = |data: &&CoinData| {
            binding.identity(&data.badge).is_some()
                && binding.carries(coin, data, self.cash_rules())
        };
        self.neighbours.iter().find(is_own).cloned().or_else(|| {
            let shape = Shape { width: 0, origin: Some(Origin::Genesis), ..self.shape() };
            let stored = binding.stored_state(shape, &Transaction::new(vec![], vec![]), coin)?;
            Some(CoinData { stored, badge: binding.badge(shape, coin)? })
        })
    }

    fn name_of(&self, coin: &TxOut) -> Option<Value> {
        let identity = self.binding().identity(&self.keeper_data(coin)?.badge)?;
        let contract = self.binding().contract_id(&coin.script)?;
        Some(Value::Bytes(minted_by(&contract, &identity).to_vec()))
    }

    /// The state of one of the kin. Past their number it is the coin's own, as in the script.
    pub(super) fn kin_state(&self, slot: usize) -> Value {
        let (target, ty) = (self.target(), &self.contract().state);
        let width = layout::width(target, ty);
        let Some(Value::Bytes(all)) = self.around(KIN_STATES) else {
            return self.state.value.clone();
        };
        let stored = all.get(slot * width..(slot + 1) * width);
        stored.and_then(|it| layout::decode(target, ty, it)).unwrap_or(self.state.value.clone())
    }
}

/// Evaluates calls that are each named before those that they count, so the last is input 0.
pub(super) fn plan(requests: Vec<Request>) -> Result<Vec<Plan>, CallError> {
    let (mut inputs, mut prevouts, mut deferring) = (Vec::new(), Vec::new(), 0);
    for request in requests.iter().rev() {
        let (method, held) = (request.definition(), &request.held);
        let counted = method.seat.companions.len() + method.most_kin().min(deferring);
        deferring = if method.defers() { deferring + 1 } else { 0 };
        let sequence = Claim { outputs: 0, counted }.sequence([]);
        inputs.push(TxIn { sequence, ..TxIn::new(held.coin.outpoint) });
        // A test may claim a false state, and then the others are told it too.
        prevouts.push(held.restated(&held.coin.output, held.state.stored.clone()));
    }
    let mut transaction = Transaction::new(inputs, Vec::new());
    let mut neighbours = Vec::from_iter(requests.iter().map(|request| request.held.data()));
    let mut plans = Vec::new();
    for (input, mut request) in requests.into_iter().rev().enumerate() {
        let view = View { transaction: &transaction, prevouts: &prevouts, input };
        Arc::make_mut(&mut request.held).neighbours.clone_from(&neighbours);
        request.held = Arc::new(view.surround(&request.held, request.method));
        let broken = view.broken_rule(&request.held, request.method);
        let mut plan = Plan::new(request, None)?;
        plan.effects.allowed &= broken.is_none();
        transaction.inputs[input].sequence = plan.timing.sequence;
        transaction.outputs.extend_from_slice(&plan.ending.outputs);
        neighbours.extend(plan.ending.coins.iter().map(|(_, data)| data.clone()));
        plans.push(plan);
    }
    plans.reverse();
    Ok(plans)
}

impl View<'_> {
    fn claim(&self, input: usize) -> Claim {
        Claim::of(self.transaction.inputs[input].sequence)
    }

    /// The later inputs whose sequences count this one, each with its distance.
    fn counting(&self) -> impl Iterator<Item = (usize, &TxOut)> {
        let later = self.prevouts.iter().skip(self.input).enumerate().skip(1);
        later.filter(|(distance, _)| self.claim(self.input + distance).counted >= *distance)
    }

    /// The inputs that a call of `method` counts as kin.
    fn kin(&self, method: &Method) -> std::ops::Range<usize> {
        self.input.saturating_sub(self.claim(self.input).counted.min(method.most_kin()))..self.input
    }

    /// `held`, with all that a call of `method` truly reads here.
    pub(crate) fn surround(&self, held: &Held, method: usize) -> Held {
        let method = &held.contract().methods[method];
        let shown = method.shown();
        let is_shown = |(_, coin): &(usize, &TxOut)| match method.defers() {
            true => coin.script == held.locking.script(),
            false => shown.contains_key(&Input::Keeper) && held.name_of(coin).is_some(),
        };
        let keeper = self.counting().find(is_shown);
        let kin = &self.prevouts[self.kin(method)];
        let read = |(input, ty): (Input, Type)| {
            let value = match input {
                Input::Companion(distance, aspect) => {
                    self.aspect(held, method.seat.companion(distance)?, aspect, &ty)?
                }
                KIN_STATES => {
                    let open = |coin| held.shape().open(coin, &held.neighbours);
                    let stored = |coin| open(coin).unwrap_or_else(|| held.data()).stored;
                    Value::Bytes(kin.iter().flat_map(stored).collect())
                }
                Input::KinCount => Value::Int(kin.len().into()),
                Input::Kin(slot, _) => Value::Int(kin.get(slot).map_or(0, |it| it.value).into()),
                Input::Fee | Input::LockTime(_) | Input::Digest => return None,
                Input::Props | Input::State | Input::Args | Input::Value => return None,
                Input::Contract | Input::Identity => return None,
                Input::Tokens(_) | Input::Category(_) | Input::LeastCoin => return None,
                Input::Keeper => keeper
                    .and_then(|(_, coin)| held.name_of(coin))
                    .unwrap_or(Value::Bytes(Vec::new())),
            };
            Some((input, value))
        };
        Held {
            companions: shown.into_iter().filter_map(read).collect(),
            floating_at: Position {
                keeper: keeper.map_or(0, |(distance, _)| distance),
                ..Position::floating(self.transaction, self.input)
            },
            ..held.clone()
        }
    }

    fn aspect(
        &self,
        held: &Held,
        companion: &Companion,
        aspect: Aspect,
        ty: &Type,
    ) -> Option<Value> {
        let input = self.input.checked_sub(companion.input)?;
        let coin = &self.prevouts[input];
        let (shape, binding) = (held.shape().beside(companion), held.binding());
        let badge = shape.open(coin, &held.neighbours).map(|data| data.badge);
        let state_of = |coin: &TxOut| {
            let data = shape.open(coin, &held.neighbours)?;
            let is_heir = !companion.has_identity || Some(&data.badge) == badge.as_ref();
            if is_heir { layout::decode(held.target(), ty, &data.stored) } else { None }
        };
        let successor = |at: usize| {
            let position = Position::floating(self.transaction, input).first_output + at;
            let is_marked =
                binding.may_vouch_for(self.transaction.inputs[input].sequence, position);
            let output = self.transaction.outputs.get(position)?;
            let is_own = at < self.claim(input).outputs && output.script == coin.script;
            (is_own && (is_marked || !companion.has_identity)).then_some(output)
        };
        match aspect {
            Aspect::Contract => Some(Value::Bytes(binding.contract_id(&coin.script)?.to_vec())),
            Aspect::Value => Some(Value::Int(coin.value.into())),
            Aspect::State => state_of(coin),
            Aspect::Identity => Some(Value::Bytes(binding.identity(badge.as_ref()?)?.to_vec())),
            Aspect::OutputCount => Some(Value::Int(self.claim(input).outputs.into())),
            Aspect::NextValue(at) => Some(Value::Int(successor(at)?.value.into())),
            Aspect::NextState(at) => state_of(successor(at)?),
        }
    }

    /// The first rule of floating that a call of `method` breaks here, whatever it is told.
    pub(crate) fn broken_rule(&self, held: &Held, method: usize) -> Option<Breach> {
        let (truth, method) = (self.surround(held, method), &held.contract().methods[method]);
        let (Position { first_output, counted, keeper, .. }, own) =
            (truth.floating_at, held.locking.script());
        let companions = self.input.saturating_sub(method.seat.companions.len())..self.input;
        let first = &self.prevouts[0].script;
        let is_kin = |input: &usize| {
            let coin = &self.prevouts[*input];
            let data = held.shape().open(coin, &held.neighbours);
            coin.script == own
                && data.is_some_and(|it| held.contract().origin.is_none() || it.badge == held.badge)
                && held.binding().is_deferring(self.transaction.inputs[*input].sequence)
        };
        let missing = method.shown().into_keys().find_map(|input| match input {
            Input::Companion(distance, aspect) if truth.around(input).is_none() => {
                Some((distance, aspect))
            }
            _ => None,
        });
        Some(if self.input >= MAX_INPUTS {
            Rule::Seat
                .broken(format!("a floating coin must be among the first {MAX_INPUTS} inputs"))
        } else if method.needs_outputs() && first_output > MAX_EARLIER_OUTPUTS {
            Rule::FewEarlier.broken(format!(
                "at most {MAX_EARLIER_OUTPUTS} outputs can come before a floating coin's own"
            ))
        } else if let Some((distance, aspect)) = missing {
            Rule::Companion.broken(match aspect {
                Aspect::NextState(at) | Aspect::NextValue(at) if distance <= self.input => {
                    format!("the input {distance} before has no successor at its output {at}")
                }
                _ => format!(
                    "there is no such companion {distance} before: with `Wallet::joint`, name this call first and then its companions"
                ),
            })
        } else if first != own
            && self.prevouts[companions.clone()].iter().all(|it| it.script != *first)
        {
            Rule::FirstFloats.broken("input 0 must have this coin's script, or that of a companion")
        } else if method.defers() && keeper == 0 {
            Rule::Keeper.broken("the coin defers, and no later coin of its kind counts it")
        } else if counted != companions.len() + self.kin(method).len() {
            Rule::Sequence
                .broken(format!("the sequence counts {counted} inputs, which the method cannot"))
        } else {
            let stranger = self.kin(method).find(|input| !is_kin(input))?;
            Rule::Kin.broken(format!(
                "input {stranger} is counted, and is not a coin of this kind that defers"
            ))
        })
    }

    /// The first thing that `held` presents of the other inputs and that is not so.
    pub(crate) fn misreport(&self, held: &Held, method: usize) -> Option<String> {
        let truth = self.surround(held, method);
        if (Position { keeper: 0, ..held.floating_at })
            != (Position { keeper: 0, ..truth.floating_at })
        {
            return Some(
                "the call was built for another place among the inputs and outputs".into(),
            );
        }
        let is_true = |(input, value): &&(Input, Value)| match input {
            Input::Keeper => self.is_keeper(held, value),
            _ => truth.around(*input).as_ref() == Some(value),
        };
        let (input, _) = held.companions.iter().find(|told| !is_true(told))?;
        Some(format!("the call misreports {}", input.describe(true)))
    }

    /// Whether a spender may show `name` as this input's keeper.
    pub(crate) fn is_keeper(&self, held: &Held, name: &Value) -> bool {
        *name == Value::Bytes(Vec::new())
            || self.counting().any(|(_, coin)| held.name_of(coin).as_ref() == Some(name))
    }
}
