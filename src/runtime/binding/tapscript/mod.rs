//! Tapscript: a leaf for each ending, with the state in the last output of the coin's parent.

mod message;
mod parent;

use super::{Binding, Contents, Longest, Signing, Unlocking};
use crate::Target;
use crate::artifact::program::Unlock;
use crate::artifact::recipe::Source;
use crate::artifact::{Leaf, Locking};
use crate::chain::vm::split_annex;
use crate::chain::{Transaction, TxIn, TxOut, sighash, standard, wire};
use crate::hash::sha256;
use crate::ir::{Contract, Rest, Sighash};
use crate::runtime::data::{Badge, CoinData, Shape};
use crate::runtime::ending::{Ending, Marks};
use crate::runtime::instance::Held;
use crate::runtime::unlock::{Spend, View};
use crate::script::{op, push};
use crate::target::CashRules;
use crate::target::tapscript::{
    self, MAX_CHANGE_SCRIPT, MAX_FEE_COINS, MAX_PARENT_HEAD, MAX_PARENT_MIDDLE, MAX_PLAIN_STATE,
    MAX_RELAYED_ITEM_BYTES, MAX_STEP_CHANGE_SCRIPT, SIGNATURE_BYTES,
};
use crate::wallet::{Constraints, INPUT_SIZE, witness_weight};

const TARGET: Target = Target::Tapscript;

pub(super) struct Tapscript;

/// The output that keeps a state, unless that has no bytes.
pub(crate) fn state_output(stored: &[u8]) -> Option<TxOut> {
    match stored.len() {
        0 => None,
        1..=MAX_PLAIN_STATE => Some(Tapscript.data_output(0, stored)),
        _ => Some(Tapscript.data_output(0, &sha256(stored))),
    }
}

/// What follows `OP_RETURN` and the count of bytes.
fn data_of(output: &TxOut) -> Option<&[u8]> {
    output.script.get(2..)
}

fn leaf(spend: &Spend) -> &Leaf {
    &spend.held.locking.0.leaves[spend.unlock().script]
}

impl Binding for Tapscript {
    fn coin_outputs(
        &self,
        value: u64,
        script: &[u8],
        data: &CoinData,
        _: CashRules,
    ) -> (TxOut, Option<TxOut>) {
        (TxOut::new(value, script), state_output(&data.stored))
    }

    fn carries(&self, coin: &TxOut, _: &CoinData, _: CashRules) -> bool {
        coin.data.is_empty()
    }

    fn data_output(&self, value: u64, data: &[u8]) -> TxOut {
        TxOut::new(value, [&[op::RETURN, data.len() as u8], data].concat())
    }

    fn pushes_output(&self, value: u64, pushes: &[u8]) -> TxOut {
        TxOut::new(value, [&[op::RETURN], pushes].concat())
    }

    fn contract_script(&self, id: &[u8], _: &[&[u8]]) -> Option<Vec<u8>> {
        Some([&[op::ONE, 32], id].concat())
    }

    fn contract_id(&self, script: &[u8]) -> Option<[u8; 32]> {
        script.strip_prefix(&[op::ONE, 32])?.try_into().ok()
    }

    fn stored_state(&self, shape: Shape, parent: &Transaction, _: &TxOut) -> Option<Vec<u8>> {
        match shape.width {
            0 => Some(Vec::new()),
            1..=MAX_PLAIN_STATE => {
                Some(parent.outputs.last().and_then(data_of).unwrap_or_default().to_vec())
            }
            _ => None,
        }
    }

    fn state_in(&self, _: &Held, output: &TxOut) -> Option<Vec<u8>> {
        if standard::is_data_carrier(&output.script) {
            data_of(output).map(Vec::from)
        } else {
            None
        }
    }

    fn badge(&self, _: Shape, _: &TxOut) -> Option<Badge> {
        Some(Badge::default())
    }

    fn identity(&self, _: &Badge) -> Option<[u8; 32]> {
        None
    }

    fn minted_badge(&self, _: &Held) -> Badge {
        Badge::default()
    }

    fn marks(&self, _: &Held, _: usize, _: &Ending, _: usize) -> Option<Marks> {
        None
    }

    fn is_deferring(&self, _: u32) -> bool {
        false
    }

    fn may_vouch_for(&self, _: u32, _: usize) -> bool {
        false
    }

    fn other_data_signatures(&self) -> fn([&[u8]; 3]) -> bool {
        |_| false
    }

    fn id_preimage(&self, transaction: &Transaction) -> (Vec<u8>, usize) {
        let outputs = transaction.outputs.iter().map(|output| wire::output_size(TARGET, output));
        (wire::encode_without_witness(TARGET, transaction), outputs.sum())
    }

    fn check_parent(&self, parent: &Transaction, vout: u32) -> Result<(), String> {
        if vout == 0 { parent::check(parent) } else { Err("it is not the first output".into()) }
    }

    fn can_show_ancestor(&self, _: &Transaction) -> bool {
        false
    }

    fn write_output(&self, bytes: &mut Vec<u8>, output: &TxOut) {
        wire::write_output(bytes, TARGET, output);
    }

    fn write_script(&self, bytes: &mut Vec<u8>, script: &[u8]) {
        wire::write_prefixed(bytes, script);
    }

    fn message_item(&self, source: Source, signing: &Signing<'_>) -> Option<Vec<u8>> {
        let preimage =
            || message::preimage(leaf(signing.spend), signing.shown.unwrap_or(signing.real));
        match source {
            Source::Preimage => Some(preimage()),
            Source::Challenge => Some(message::challenge(&preimage()).to_vec()),
            _ => None,
        }
    }

    fn stand_in(&self, source: Source, spend: &Spend, view: View<'_>) -> Vec<u8> {
        match source {
            Source::Preimage => message::preimage(leaf(spend), view),
            Source::Challenge => vec![1; 32],
            _ => vec![1; SIGNATURE_BYTES],
        }
    }

    /// The script supplies the type that it expects, so an item carries a type only if it is another.
    fn sighash_type(&self, declared: Sighash, forced: Option<Sighash>) -> (u8, bool) {
        match (declared, forced) {
            (Sighash::All, None) => (sighash::DEFAULT, false),
            (_, None) => (declared as u8, false),
            (_, Some(forced)) => (forced as u8, forced != declared),
        }
    }

    /// A leaf can add one to its challenge only if the last byte lies in `01..=7e`.
    fn can_bind(&self, spend: &Spend, view: View<'_>) -> bool {
        matches!(message::challenge(&message::preimage(leaf(spend), view)), [.., 0x01..=0x7e])
    }

    /// Counts in the bits of the last input's sequence that no time lock reads. With no fee
    /// coin, that input is the covenant's own.
    fn vary(&self, transaction: &mut Transaction, attempt: u32) {
        let free_bits = |count: u32| (count & 0xff) << 23 | (count >> 8) << 16;
        if let Some(last) = transaction.inputs.last_mut() {
            last.sequence ^= free_bits(attempt) ^ free_bits(attempt - 1);
        }
    }

    fn pad(&self, _: &Spend, _: View<'_>, _: &mut [Vec<u8>]) {}

    fn install(&self, spend: &Spend, input: &mut TxIn, mut items: Vec<Vec<u8>>) {
        let leaf = leaf(spend);
        items.extend([leaf.script.clone(), leaf.control_block.clone()]);
        input.witness = items;
    }

    fn installed<'a>(&self, input: &'a TxIn) -> Unlocking<'a> {
        match split_annex(&input.witness).0 {
            [items @ .., leaf, _control_block] => {
                Unlocking { items: items.to_vec(), leaf: Some(leaf) }
            }
            _ => Unlocking { items: Vec::new(), leaf: None },
        }
    }

    fn accepted<'a>(&self, input: &'a TxIn) -> Unlocking<'a> {
        self.installed(input)
    }

    fn selects(&self, locking: &Locking, unlock: &Unlock, unlocking: &Unlocking<'_>) -> bool {
        unlocking.leaf == Some(&locking.0.leaves[unlock.script].script)
    }

    fn may_pass_wrong_signatures(&self) -> bool {
        false
    }

    fn unlocking_weight(&self, spend: &Spend, mut lengths: Vec<usize>) -> usize {
        lengths.extend([leaf(spend).script.len(), leaf(spend).control_block.len()]);
        witness_weight(lengths.into_iter())
    }

    fn largest_unlocking(&self, locking: &Locking, unlock: &Unlock, lengths: Vec<usize>) -> usize {
        let leaf = &locking.0.leaves[unlock.script];
        let items = lengths.into_iter().map(|length| length.min(MAX_RELAYED_ITEM_BYTES));
        let witness = items.chain([leaf.script.len(), leaf.control_block.len()]);
        witness.map(push::size_for_length).sum::<usize>().div_ceil(4)
    }

    fn longest(&self, _: &Contract) -> Longest {
        let parent = MAX_PARENT_HEAD + MAX_PARENT_MIDDLE;
        let preimage = tapscript::message::BYTES;
        Longest { preimage, parent_head: parent, parent_tail: parent, grandparent: 0 }
    }

    fn deployment_constraints(&self, contents: Contents) -> Constraints {
        /// The version, and the counts of inputs and outputs.
        const FRAME_BYTES: usize = 4 + 1 + 1;
        if !contents.has_state_output {
            return Constraints::NONE;
        }
        let max_coins = (MAX_PARENT_HEAD - FRAME_BYTES) / INPUT_SIZE;
        Constraints { max_coins, segwit_only: true, needs_change: false, check: parent::check }
    }

    fn call_constraints(&self, contents: Contents) -> Constraints {
        if contents.has_state_output {
            Constraints { max_coins: 1, segwit_only: true, needs_change: true, ..Constraints::NONE }
        } else {
            Constraints { max_coins: MAX_FEE_COINS, ..Constraints::NONE }
        }
    }

    fn broken_rule(&self, spend: &Spend, view: View<'_>, has_state_output: bool) -> Option<String> {
        let covenants = spend.definition().seat.companions.len() + 1;
        let rule = match view.prevouts.get(covenants..).unwrap_or_default() {
            _ if view.transaction.version != 2 => "a call on tapscript must have version 2",
            [] if spend.definition().body.endings()[spend.ending].pays_own_fee() => return None,
            [fee] if standard::witness_program(&fee.script).is_some() => return None,
            _ if has_state_output => {
                "a call that carries state on must have one other input, of native segwit"
            }
            fees if fees.len() > MAX_FEE_COINS => {
                "a call on tapscript can have at most four other inputs"
            }
            _ => return None,
        };
        Some(rule.into())
    }

    fn longest_change(&self, ending: &Ending) -> Option<usize> {
        match (ending.rest, &ending.state_output) {
            (Rest::Free | Rest::Nothing, _) => None,
            (Rest::Change, Some(_)) => Some(MAX_STEP_CHANGE_SCRIPT),
            (Rest::Change, None) => Some(MAX_CHANGE_SCRIPT),
        }
    }
}
