//! On OP_CAT Layer, outputs are hashed and the script is handed its preimage in pieces.

use super::{Tricks, Unhash};
use crate::chain::{TxOut, standard};
use crate::check::adversary::items::serialised;
use crate::check::adversary::sample::sample;
use crate::check::adversary::{Trial, judge};
use crate::hash::hash256;
use crate::ir::Value;
use crate::target::layer::preimage::OUTPUTS_HASH;

/// The most inputs to add for their sequences.
const MAX_SEQUENCES: usize = 200;

pub(super) struct Layer;

impl Tricks for Layer {
    fn thief_script(&self, key: [u8; 32]) -> Vec<u8> {
        standard::p2tr(&key)
    }

    fn read_output(&self, value: u64, bytes: &mut &[u8], unhash: &Unhash<'_>) -> Option<TxOut> {
        let script = unhash(bytes.split_off(..32)?)?;
        Some(TxOut { value, script, data: unhash(bytes.split_off(..32)?)? })
    }

    /// The preimage has the hash of the coin's data, so there is nowhere to hide another state.
    fn false_state(&self, _: &mut Trial, _: &str, _: Value) {}

    fn false_outputs(&self, trial: &mut Trial) {
        trial.outputs_as_sequences();
    }
}

impl Trial {
    /// Has the inputs' sequences encode the prescribed outputs, so that their hash can
    /// pass for the outputs' if the fields after it can be pushed along.
    fn outputs_as_sequences(&mut self) {
        let prescribed = self.honest.prescribed();
        let encoded = serialised(self.target(), &self.signed.transaction.outputs[..prescribed]);
        let count = encoded.len() / 4;
        if !(self.signed.prevouts.len()..=MAX_SEQUENCES).contains(&count) {
            return;
        }
        let mut forgery = self.honest.clone();
        (self.signed.prevouts.len()..count).for_each(|_| forgery.add_coin(self.loot(1_000)));
        for (input, bytes) in forgery.draft.inputs.iter_mut().zip(encoded.as_chunks().0) {
            input.sequence = u32::from_le_bytes(*bytes);
        }
        forgery.draft.outputs = vec![self.loot(1_000); prescribed];
        let Some(sent) = forgery.sign() else { return };
        let Some(preimage) = sent.transaction.layer_preimage(&sent.prevouts, self.input(), 1)
        else {
            return;
        };
        let mut items = self.items_of(&sent);
        let disguise = hash256(&encoded);
        for item in items.iter_mut().filter(|item| item.ends_with(&disguise)) {
            item.truncate(item.len() - disguise.len());
        }
        // The real outputs' hash, the lock time and the type go into each item in turn.
        let tail = &preimage[OUTPUTS_HASH.offset..];
        for index in sample(0..items.len(), self.most_parts) {
            let (mut sent, mut items) = (sent.clone(), items.clone());
            items[index] = tail.to_vec();
            self.install(&mut sent, items);
            let cheat =
                format!("the sequences encode the outputs, and item {index} hides the real ones");
            self.note(cheat, judge::rule(&forgery, &sent), &sent, false);
        }
    }
}
