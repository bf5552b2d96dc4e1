//! OP_CAT Layer: one bare script, which is handed the whole preimage, with the state in its coin.

mod items;

use super::{Binding, Contents, Longest, Signing, Unlocking, binding_key};
use crate::artifact::Locking;
use crate::artifact::program::Unlock;
use crate::artifact::recipe::Source;
use crate::chain::{OutPoint, Transaction, TxIn, TxOut, layer};
use crate::hash::sha256;
use crate::ir::floating::{Claim, DEFERRING};
use crate::ir::{self, Block, Contract, End, IDENTITY_BYTES, Method, Rest, Sighash};
use crate::keys::MAX_DER_BYTES;
use crate::runtime::data::{Badge, CoinData, Shape};
use crate::runtime::ending::{Ending, Marks};
use crate::runtime::instance::Held;
use crate::runtime::unlock::{Spend, View};
use crate::script::{number, op, push};
use crate::target::CashRules;
use crate::target::layer::{
    ENTRY_BYTES, MAX_ANCESTOR_ENTRIES, MAX_IDENTIFIED_FREE_OUTPUTS, MAX_IDENTIFIED_INPUTS, preimage,
};
use crate::wallet::{Constraints, pushed_weight};
use crate::{Signer, Target};

const TARGET: Target = Target::OpCatLayer;
/// The version, the two counts and the lock time, in the bytes that a transaction's id covers.
const FRAME_BYTES: usize = 4 + 1 + 1 + 4;

pub(super) struct Layer;

/// A coin's state, and the identity after it if its contract has one.
fn split_data(shape: Shape, output: &TxOut) -> (&[u8], &[u8]) {
    let identity = shape.origin.map_or(0, |_| IDENTITY_BYTES);
    output.data.split_at(output.data.len().saturating_sub(identity))
}

impl Binding for Layer {
    fn coin_outputs(
        &self,
        value: u64,
        script: &[u8],
        data: &CoinData,
        _: CashRules,
    ) -> (TxOut, Option<TxOut>) {
        (TxOut { value, script: script.to_vec(), data: data.to_bytes() }, None)
    }

    fn carries(&self, coin: &TxOut, data: &CoinData, _: CashRules) -> bool {
        coin.data.strip_prefix(&data.stored[..]) == Some(&data.badge.tail)
    }

    fn data_output(&self, value: u64, data: &[u8]) -> TxOut {
        TxOut { value, script: vec![op::ZERO, op::RETURN], data: data.to_vec() }
    }

    fn pushes_output(&self, value: u64, pushes: &[u8]) -> TxOut {
        self.data_output(value, pushes)
    }

    fn contract_script(&self, id: &[u8], known: &[&[u8]]) -> Option<Vec<u8>> {
        known.iter().find(|script| sha256(script) == id).map(|script| script.to_vec())
    }

    fn contract_id(&self, script: &[u8]) -> Option<[u8; 32]> {
        Some(sha256(script))
    }

    fn stored_state(&self, shape: Shape, _: &Transaction, coin: &TxOut) -> Option<Vec<u8>> {
        Some(split_data(shape, coin).0.to_vec())
    }

    fn state_in(&self, held: &Held, output: &TxOut) -> Option<Vec<u8>> {
        (output.script == held.locking.script())
            .then(|| split_data(held.shape(), output).0.to_vec())
    }

    fn badge(&self, shape: Shape, coin: &TxOut) -> Option<Badge> {
        let tail = split_data(shape, coin).1.to_vec();
        (shape.origin.is_none() || tail.len() == IDENTITY_BYTES)
            .then_some(Badge { tail, nft: None })
    }

    fn identity(&self, badge: &Badge) -> Option<[u8; 32]> {
        badge.tail.as_slice().try_into().ok()
    }

    fn minted_badge(&self, minter: &Held) -> Badge {
        let tail = minter.identity().map(|own| minter.locking.minted_identity(own).to_vec());
        Badge { tail: tail.unwrap_or_default(), nft: None }
    }

    fn marks(&self, held: &Held, method: usize, ending: &Ending, taken: usize) -> Option<Marks> {
        let definition = &held.contract().methods[method];
        let bits = if definition.defers() {
            DEFERRING
        } else if definition.seat.floating.is_some() {
            let claim =
                Claim { outputs: ending.outputs.len(), counted: held.position(method).counted };
            let heirs = held.identity().map(|_| [&ending.successors[..], &ending.minted].concat());
            claim.sequence(heirs.unwrap_or_default())
        } else {
            held.contract().origin?;
            let prescribed = definition.body.endings()[taken].outputs();
            u32::from_le_bytes(ir::marking_sequence(ending.first, prescribed))
        };
        Some(Marks { mask: u32::MAX, bits })
    }

    fn is_deferring(&self, sequence: u32) -> bool {
        sequence == DEFERRING
    }

    fn may_vouch_for(&self, sequence: u32, position: usize) -> bool {
        ir::marks(sequence, position)
    }

    fn other_data_signatures(&self) -> fn([&[u8]; 3]) -> bool {
        |_| false
    }

    fn id_preimage(&self, transaction: &Transaction) -> (Vec<u8>, usize) {
        (layer::txid_preimage(transaction), ENTRY_BYTES * transaction.outputs.len())
    }

    fn check_parent(&self, _: &Transaction, _: u32) -> Result<(), String> {
        Ok(())
    }

    fn can_show_ancestor(&self, transaction: &Transaction) -> bool {
        transaction.inputs.len().max(transaction.outputs.len()) <= MAX_ANCESTOR_ENTRIES
    }

    fn write_output(&self, bytes: &mut Vec<u8>, output: &TxOut) {
        bytes.extend(layer::hashed_output(output));
    }

    fn write_script(&self, bytes: &mut Vec<u8>, script: &[u8]) {
        bytes.extend(sha256(script));
    }

    fn message_item(&self, source: Source, signing: &Signing<'_>) -> Option<Vec<u8>> {
        let Signing { real, shown, sighash_type, .. } = *signing;
        let hashes = signing.hashes.layer()?;
        match (source, shown) {
            (Source::Preimage, None) => {
                Some(hashes.preimage(real.transaction, real.input, sighash_type).to_vec())
            }
            (Source::Preimage, Some(View { transaction, prevouts, input })) => {
                let hashes = layer::Hashes::new(transaction, prevouts);
                Some(hashes.preimage(transaction, input, sighash_type).to_vec())
            }
            (Source::BindingSignature, _) => binding_key()
                .sign_ecdsa(&hashes.digest(real.transaction, real.input, sighash_type))
                .ok(),
            _ => None,
        }
    }

    fn stand_in(&self, source: Source, _: &Spend, view: View<'_>) -> Vec<u8> {
        match source {
            Source::Preimage => {
                layer::outline(view.transaction, view.prevouts, view.input).to_vec()
            }
            _ => vec![1; MAX_DER_BYTES],
        }
    }

    fn sighash_type(&self, declared: Sighash, forced: Option<Sighash>) -> (u8, bool) {
        (forced.unwrap_or(declared) as u8, false)
    }

    fn can_bind(&self, _: &Spend, _: View<'_>) -> bool {
        true
    }

    fn vary(&self, _: &mut Transaction, _: u32) {}

    fn pad(&self, _: &Spend, _: View<'_>, _: &mut [Vec<u8>]) {}

    fn install(&self, _: &Spend, input: &mut TxIn, items: Vec<Vec<u8>>) {
        input.script_sig = Vec::with_capacity(items.iter().map(|item| item.len() + 3).sum());
        items.iter().for_each(|item| push::write(&mut input.script_sig, item));
    }

    fn installed<'a>(&self, input: &'a TxIn) -> Unlocking<'a> {
        Unlocking { items: items::left_by(input.clone()), leaf: None }
    }

    fn accepted<'a>(&self, input: &'a TxIn) -> Unlocking<'a> {
        let script_sig = items::without_context(&input.script_sig);
        let items = items::left_by(TxIn { script_sig, ..TxIn::new(OutPoint::null()) });
        Unlocking { items, leaf: None }
    }

    /// With several methods, the top item is the method's position.
    fn selects(&self, locking: &Locking, unlock: &Unlock, unlocking: &Unlocking<'_>) -> bool {
        locking.0.parts.contract.methods.len() == 1
            || unlocking.items.last().is_some_and(|top| number::decode(top) == unlock.method.into())
    }

    fn may_pass_wrong_signatures(&self) -> bool {
        true
    }

    fn unlocking_weight(&self, _: &Spend, lengths: Vec<usize>) -> usize {
        pushed_weight(lengths.into_iter())
    }

    fn largest_unlocking(&self, _: &Locking, _: &Unlock, lengths: Vec<usize>) -> usize {
        lengths.into_iter().map(push::size_for_length).sum()
    }

    fn longest(&self, contract: &Contract) -> Longest {
        let parent_head = MAX_IDENTIFIED_INPUTS * ENTRY_BYTES + FRAME_BYTES;
        let parent_tail = most_outputs(contract) * ENTRY_BYTES;
        let grandparent = parent_head + parent_tail;
        Longest { preimage: preimage::BYTES, parent_head, parent_tail, grandparent }
    }

    fn deployment_constraints(&self, contents: Contents) -> Constraints {
        self.call_constraints(contents)
    }

    fn call_constraints(&self, contents: Contents) -> Constraints {
        if !contents.has_identity {
            return Constraints::NONE;
        }
        let max_coins = MAX_IDENTIFIED_INPUTS - TARGET.spec().limits.covenants;
        Constraints { max_coins, ..Constraints::NONE }
    }

    fn broken_rule(&self, spend: &Spend, view: View<'_>, _: bool) -> Option<String> {
        if !spend.marks?.are_in(view.transaction.inputs[view.input].sequence) {
            Some(
                "the input's sequence must mark exactly the coins that the call vouches for".into(),
            )
        } else if spend.held.identity().is_some() && view.prevouts.len() > MAX_IDENTIFIED_INPUTS {
            Some(format!(
                "a call of a contract with an identity can have at most {MAX_IDENTIFIED_INPUTS} inputs"
            ))
        } else {
            None
        }
    }

    fn longest_change(&self, _: &Ending) -> Option<usize> {
        None
    }
}

/// The most outputs in any call of a contract with an identity, which its successor must show.
fn most_outputs(contract: &Contract) -> usize {
    let after = |ending: &Block| match ending.end {
        End::Outputs { rest: Rest::Free, .. } => MAX_IDENTIFIED_FREE_OUTPUTS,
        _ => 1,
    };
    let most = |method: &Method| {
        method.output_span().end + method.body.endings().into_iter().map(after).max().unwrap_or(0)
    };
    contract.methods.iter().map(most).max().unwrap_or(0)
}
