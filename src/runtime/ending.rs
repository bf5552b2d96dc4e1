//! The outputs that an evaluated call prescribes, as its chain writes them.

use super::data::{Badge, CoinData};
use super::instance::{Held, State};
use super::{CallError, tokens};
use crate::artifact::{layout, nft};
use crate::chain::{Capability, MAX_MONEY, TxOut};
use crate::ir::Rest;
use crate::ir::eval::{Paid, Recipient, Run};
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
    /// The position and the data of each coin of a contract.
    pub(crate) coins: Vec<(usize, CoinData)>,
    /// The positions of the coins of other contracts whose NFT needs a new category.
    pub(crate) fresh: Vec<usize>,
    /// What [`Source::Published`](crate::artifact::recipe::Source::Published) reads.
    pub(crate) published: Vec<u8>,
    pub(crate) rest: Rest,
    /// What the input's sequence must say, if its contract has an identity or floats.
    pub(crate) marks: Option<Marks>,
    /// Whether its chain's outputs can carry tokens.
    has_tokens: bool,
}

/// Some bits of a sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Marks {
    pub(crate) mask: u32,
    pub(crate) bits: u32,
}

/// The first way in which a transaction's outputs depart from an [`Ending`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mismatch {
    /// This one of the ending's own differs, or is missing.
    Output(usize),
    StateOutput,
    /// This many follow the ending's own, which is not a number of change outputs that it allows.
    Change(usize),
    /// The change has a token.
    TokenChange,
}

impl Marks {
    pub(crate) fn are_in(self, sequence: u32) -> bool {
        sequence & self.mask == self.bits
    }

    pub(crate) fn written_in(self, sequence: u32) -> u32 {
        sequence & !self.mask | self.bits
    }
}

impl Ending {
    /// `seen` may hold the script of a contract that is paid, and the category that its coin has. A
    /// run with a fault has stand-in values, and still gives outputs for the script to refuse.
    pub(crate) fn of(
        held: &Held,
        method: usize,
        run: &Run<'_>,
        seen: &[TxOut],
    ) -> Result<Ending, CallError> {
        let mut ending = Ending {
            first: held.position(method).first_output,
            outputs: Vec::with_capacity(run.outputs.len() + 2),
            state_output: None,
            successor: None,
            successors: Vec::new(),
            minted: Vec::new(),
            coins: Vec::new(),
            fresh: Vec::new(),
            published: Vec::new(),
            rest: run.rest,
            marks: None,
            has_tokens: held.target().spec().tokens.is_ok(),
        };
        for paid in &run.outputs {
            let mut output = ending.output(held, paid, seen, run.fault.is_none())?;
            if paid.tokens.0 > 0 {
                output = tokens::carrying(output, &paid.tokens);
            }
            ending.outputs.push(output);
        }
        ending.marks = held.binding().marks(held, method, &ending, run.ending);
        Ok(ending)
    }

    /// Its next output, without any fungible tokens.
    fn output(
        &mut self,
        held: &Held,
        paid: &Paid<'_>,
        seen: &[TxOut],
        is_allowed: bool,
    ) -> Result<TxOut, CallError> {
        let (binding, position) = (held.binding(), self.first + self.outputs.len());
        let value = if paid.value > MAX_MONEY { held.coin.output.value } else { paid.value };
        let other_script;
        let (script, data) = match &paid.to {
            Recipient::Successor(state) => {
                let state = State::new(held.parts(), state.clone());
                let data = CoinData { stored: state.stored.clone(), badge: held.badge.clone() };
                self.successors.push(position);
                self.successor.get_or_insert((position, state));
                (held.locking.script(), data)
            }
            Recipient::Contract { id, state, layout, is_minted } => {
                let given = held.known_payees().map(|locking| locking.script());
                let known = Vec::from_iter(given.chain(seen.iter().map(|it| &it.script[..])));
                other_script = match binding.contract_script(id, &known) {
                    None if is_allowed => return Err(CallError::UnknownPayee(id.clone())),
                    script => script.unwrap_or_default(),
                };
                let stored = layout::encode(held.target(), layout, state);
                (&other_script[..], self.payee_data(held, stored, *is_minted, seen.get(position)))
            }
            Recipient::KeyHash(hash) => {
                let (start, end) = ([op::DUP, op::HASH160, 20], [op::EQUALVERIFY, op::CHECKSIG]);
                return Ok(TxOut::new(value, [&start, &hash[..], &end].concat()));
            }
            Recipient::Script(script) => return Ok(TxOut::new(value, script.clone())),
            Recipient::Purse => return Ok(TxOut::new(value, nft::purse_script())),
            Recipient::Data(data) => return Ok(binding.data_output(value, data)),
            Recipient::Pushes(pushes) => return Ok(binding.pushes_output(value, pushes)),
        };
        let (output, last) = binding.coin_outputs(value, script, &data, held.cash_rules());
        self.state_output = last.or(self.state_output.take());
        self.coins.push((position, data));
        Ok(output)
    }

    /// The data of its next output, which is a coin of another contract.
    fn payee_data(
        &mut self,
        held: &Held,
        stored: Vec<u8>,
        is_minted: bool,
        seen: Option<&TxOut>,
    ) -> CoinData {
        let (position, mut badge) = (self.first + self.outputs.len(), Badge::default());
        if is_minted {
            self.minted.push(position);
            badge = held.binding().minted_badge(held);
        } else if self.has_tokens && !stored.is_empty() {
            // A coin that is its parent's first output can make this category.
            let category = seen.and_then(TxOut::token).map(|token| token.category);
            let category = category.unwrap_or(held.coin.outpoint.txid.into());
            self.fresh.push(position);
            badge.nft = Some((category, Capability::Mutable));
        }
        let data = CoinData { stored, badge };
        if self.has_tokens && nft::is_hashed(held.cash_rules(), data.stored.len(), is_minted) {
            self.published.extend(data.to_bytes());
        }
        data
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
        let differs = |index: &usize| match (actual.get(*index), &self.outputs[*index]) {
            (Some(actual), own) if self.has_tokens => !tokens::look_alike(actual, own),
            (actual, own) => actual != Some(own),
        };
        if let Some(index) = (0..self.outputs.len()).find(differs) {
            return Some(Mismatch::Output(index));
        }
        let has_token = |output: &TxOut| self.has_tokens && !output.data.is_empty();
        match (&self.state_output, &actual[self.outputs.len()..]) {
            (Some(state), rest) if rest.last() != Some(state) => Some(Mismatch::StateOutput),
            _ if self.rest == Rest::Free => None,
            (_, rest) if self.rest == Rest::Change && rest.iter().any(has_token) => {
                Some(Mismatch::TokenChange)
            }
            (Some(_), [_]) | (None, []) if self.rest == Rest::Nothing => None,
            (Some(_), [_, _]) | (None, [] | [_]) if self.rest == Rest::Change => None,
            (state, rest) => Some(Mismatch::Change(rest.len() - state.iter().len())),
        }
    }
}
