//! The outputs that an evaluated call prescribes, as its chain writes them.

use super::CallError;
use super::instance::{Held, State};
use crate::artifact::layout;
use crate::chain::{MAX_MONEY, TxOut};
use crate::ir::eval::{Recipient, Run};
use crate::ir::floating::{Claim, DEFERRING};
use crate::ir::{Rest, marking_sequence};
use crate::script::op;

#[derive(Clone, Debug)]
pub(crate) struct Ending {
    /// The position of the first of its outputs.
    pub(crate) first: usize,
    pub(crate) outputs: Vec<TxOut>,
    /// Tapscript: the last output, when one of the others has state.
    pub(crate) state_output: Option<TxOut>,
    /// The first output that continues the contract, and its state.
    pub(crate) successor: Option<(usize, State)>,
    /// The positions of all that do.
    pub(crate) successors: Vec<usize>,
    /// The positions of the coins that it mints.
    pub(crate) minted: Vec<usize>,
    pub(crate) rest: Rest,
    /// The sequence that the input must have, if its contract has an identity or floats.
    pub(crate) sequence: Option<u32>,
}

/// The first way in which a transaction's outputs depart from an [`Ending`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mismatch {
    /// This one of the ending's own differs, or is missing.
    Output(usize),
    StateOutput,
    /// This many follow the ending's own, which is not a number of change outputs that it allows.
    Change(usize),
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
        let (target, binding) = (held.target(), held.binding());
        let first = held.position(method).first_output;
        let (mut successors, mut minted) = (Vec::new(), Vec::new());
        let mut outputs: Vec<TxOut> = Vec::with_capacity(run.outputs.len() + 2);
        let (mut last, mut successor): (Option<TxOut>, Option<(usize, State)>) = (None, None);
        for paid in &run.outputs {
            let value = if paid.value > MAX_MONEY { held.coin.output.value } else { paid.value };
            let (mut output, state): (TxOut, Option<TxOut>) = match &paid.to {
                Recipient::Successor(state) => {
                    let state = State::new(held.parts(), state.clone());
                    let coin = binding.coin_outputs(value, held.locking.script(), &state.stored);
                    successors.push(first + outputs.len());
                    successor.get_or_insert((first + outputs.len(), state));
                    coin
                }
                Recipient::Contract { id, state, layout, .. } => {
                    let given = held.known_payees().map(|locking| locking.script());
                    let known: Vec<&[u8]> =
                        given.chain(seen.iter().map(|output| &output.script[..])).collect();
                    let script = match binding.contract_script(id, &known) {
                        None if run.fault.is_none() => {
                            return Err(CallError::UnknownPayee(id.clone()));
                        }
                        script => script.unwrap_or_default(),
                    };
                    binding.coin_outputs(value, &script, &layout::encode(target, layout, state))
                }
                Recipient::KeyHash(hash) => {
                    let start = [op::DUP, op::HASH160, 20];
                    (
                        TxOut::new(
                            value,
                            [&start, &hash[..], &[op::EQUALVERIFY, op::CHECKSIG]].concat(),
                        ),
                        None,
                    )
                }
                Recipient::Script(script) => (TxOut::new(value, script.clone()), None),
                Recipient::Data(data) => (binding.data_output(value, data), None),
                Recipient::Pushes(pushes) => (binding.pushes_output(value, pushes), None),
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
        let definition = &held.contract().methods[method];
        let sequence = if definition.defers() {
            Some(DEFERRING)
        } else if definition.seat.floating.is_some() {
            let claim = Claim { outputs: outputs.len(), counted: held.position(method).counted };
            let heirs = held.identity().map(|_| [&successors[..], &minted].concat());
            Some(claim.sequence(heirs.unwrap_or_default()))
        } else {
            let prescribed = || definition.body.endings()[run.ending].outputs();
            held.contract()
                .origin
                .map(|_| u32::from_le_bytes(marking_sequence(first, prescribed())))
        };
        let (state_output, rest) = (last, run.rest);
        Ok(Ending { first, outputs, state_output, successor, successors, minted, rest, sequence })
    }

    /// The positions of its outputs, other than its successors.
    pub(super) fn payouts(&self) -> impl Iterator<Item = usize> {
        (self.first..self.first + self.outputs.len()).filter(|at| !self.successors.contains(at))
    }

    /// Whether a transaction with this many inputs has one that the ending rules out.
    pub(crate) fn has_stray_input(&self, inputs: usize) -> bool {
        self.rest == Rest::Nothing && inputs > 1
    }

    pub(crate) fn mismatch(&self, actual: &[TxOut]) -> Option<Mismatch> {
        let actual: &[TxOut] = actual.get(self.first..).unwrap_or_default();
        let differs = |index: &usize| actual.get(*index) != Some(&self.outputs[*index]);
        if let Some(index) = (0..self.outputs.len()).find(differs) {
            return Some(Mismatch::Output(index));
        }
        match (&self.state_output, &actual[self.outputs.len()..]) {
            (Some(state), rest) if rest.last() != Some(state) => Some(Mismatch::StateOutput),
            _ if self.rest == Rest::Free => None,
            (Some(_), [_]) | (None, []) if self.rest == Rest::Nothing => None,
            (Some(_), [_, _]) | (None, [] | [_]) if self.rest == Rest::Change => None,
            (state, rest) => Some(Mismatch::Change(rest.len() - state.iter().len())),
        }
    }
}
