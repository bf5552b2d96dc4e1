//! The outputs that an evaluated call prescribes, as its chain writes them.

use super::CallError;
use super::instance::{Held, State};
use crate::Target;
use crate::artifact::layout::{self, MAX_PLAIN_STATE};
use crate::chain::{MAX_MONEY, TxOut};
use crate::hash::sha256;
use crate::ir::Rest;
use crate::ir::eval::{Recipient, Run};
use crate::script::op;

#[derive(Clone, Debug)]
pub(crate) struct Ending {
    /// The position of the first of its outputs.
    pub(crate) first: usize,
    pub(crate) outputs: Vec<TxOut>,
    /// Tapscript: the last output, when one of the others has state.
    pub(crate) state_output: Option<TxOut>,
    /// The output that continues the contract, and its state.
    pub(crate) successor: Option<(usize, State)>,
    /// The positions of the coins that it mints.
    pub(crate) minted: Vec<usize>,
    pub(crate) rest: Rest,
}

/// The first way in which a transaction's outputs depart from an [`Ending`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Departure {
    /// This one of the ending's own differs, or is missing.
    Output(usize),
    StateOutput,
    /// This many follow the ending's own, which is not a number of change outputs that it allows.
    Change(usize),
}

/// The output in which tapscript keeps a state, unless that has no bytes.
pub(crate) fn state_output(stored: &[u8]) -> Option<TxOut> {
    match stored.len() {
        0 => None,
        1..=MAX_PLAIN_STATE => Some(TxOut::new(0, carrier(stored))),
        _ => Some(TxOut::new(0, carrier(&sha256(stored)))),
    }
}

fn carrier(bytes: &[u8]) -> Vec<u8> {
    [&[op::RETURN, bytes.len() as u8], bytes].concat()
}

/// A covenant's coin, and the state output that goes with it on tapscript.
pub(crate) fn coin_outputs(
    target: Target,
    value: u64,
    script: &[u8],
    stored: &[u8],
) -> (TxOut, Option<TxOut>) {
    match target {
        Target::OpCatLayer => {
            (TxOut { value, script: script.to_vec(), data: stored.to_vec() }, None)
        }
        Target::Tapscript => (TxOut::new(value, script), state_output(stored)),
    }
}

impl Ending {
    /// `seen` may hold the script of a contract that is paid. A run with a fault has stand-in
    /// values, and still gives outputs for the script to refuse.
    pub(crate) fn of(
        held: &Held,
        method: usize,
        run: &Run<'_>,
        seen: &[TxOut],
    ) -> Result<Ending, CallError> {
        let target: Target = held.target();
        let first: usize = held.contract().methods[method].seat.first_output;
        let mut minted: Vec<usize> = Vec::new();
        let mut outputs: Vec<TxOut> = Vec::with_capacity(run.outputs.len() + 2);
        let (mut last, mut successor): (Option<TxOut>, Option<(usize, State)>) = (None, None);
        for paid in &run.outputs {
            let value: u64 =
                if paid.value > MAX_MONEY { held.coin.output.value } else { paid.value };
            let (mut output, state): (TxOut, Option<TxOut>) = match &paid.to {
                Recipient::Successor(state) => {
                    let state: State = State::new(held.parts(), state.clone());
                    let (_, state) = successor.insert((first + outputs.len(), state));
                    coin_outputs(target, value, held.locking.script(), &state.stored)
                }
                Recipient::Contract { id, state, layout, .. } => {
                    let script: Vec<u8> = match contract_script(held, id, seen) {
                        None if run.fault.is_none() => {
                            return Err(CallError::UnknownPayee(id.clone()));
                        }
                        script => script.unwrap_or_default(),
                    };
                    coin_outputs(target, value, &script, &layout::encode(target, layout, state))
                }
                Recipient::KeyHash(hash) => {
                    let start: [u8; 3] = [op::DUP, op::HASH160, 20];
                    (
                        TxOut::new(
                            value,
                            [&start, &hash[..], &[op::EQUALVERIFY, op::CHECKSIG]].concat(),
                        ),
                        None,
                    )
                }
                Recipient::Script(script) => (TxOut::new(value, script.clone()), None),
                Recipient::Data(data) if target == Target::Tapscript => {
                    (TxOut::new(value, carrier(data)), None)
                }
                Recipient::Data(data) => {
                    (TxOut { value, script: vec![op::ZERO, op::RETURN], data: data.clone() }, None)
                }
            };
            match (&paid.to, held.identity()) {
                (Recipient::Successor(_), Some(identity)) => output.data.extend(identity),
                (Recipient::Contract { is_minted: true, .. }, Some(identity)) => {
                    output.data.extend(held.locking.minted_identity(identity));
                    minted.push(first + outputs.len());
                }
                _ => {}
            }
            outputs.push(output);
            last = state.or(last);
        }
        Ok(Ending { first, minted, outputs, state_output: last, successor, rest: run.rest })
    }

    /// The positions of its outputs, other than its successor.
    pub(super) fn payouts(&self) -> impl Iterator<Item = usize> {
        let successor = self.successor.as_ref().map(|(position, _)| *position);
        (self.first..self.first + self.outputs.len()).filter(move |at| Some(*at) != successor)
    }

    pub(crate) fn departure(&self, actual: &[TxOut]) -> Option<Departure> {
        let actual: &[TxOut] = actual.get(self.first..).unwrap_or_default();
        let differs = |index: &usize| actual.get(*index) != Some(&self.outputs[*index]);
        if let Some(index) = (0..self.outputs.len()).find(differs) {
            return Some(Departure::Output(index));
        }
        match (&self.state_output, &actual[self.outputs.len()..]) {
            (Some(state), rest) if rest.last() != Some(state) => Some(Departure::StateOutput),
            _ if self.rest == Rest::Free => None,
            (Some(_), [_, _]) | (None, [] | [_]) => None,
            (state, rest) => Some(Departure::Change(rest.len() - state.iter().len())),
        }
    }
}

fn contract_script(held: &Held, id: &[u8], seen: &[TxOut]) -> Option<Vec<u8>> {
    if held.target() == Target::Tapscript {
        return Some([&[op::ONE, 32], id].concat());
    }
    let known = held.payees.iter().chain([&held.locking]).map(|locking| locking.script());
    let mut scripts = known.chain(seen.iter().map(|output| output.script.as_slice()));
    scripts.find(|script| sha256(script) == id).map(<[u8]>::to_vec)
}
