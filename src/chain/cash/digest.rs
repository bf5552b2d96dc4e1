//! What a signature signs on Bitcoin Cash: BIP-143's message, with the coin's tokens in it.

use std::sync::OnceLock;

use crate::chain::sighash::{ANYONE_CAN_PAY, BASE_TYPE, NONE, SINGLE, UTXOS};
use crate::chain::{Transaction, TxOut, wire};
use crate::hash::hash256;

/// The bytes of a message, less its token prefix, its script and its hash of the spent outputs.
const FIXED_SIZE: usize = 4 + 32 + 32 + 36 + 8 + 4 + 32 + 4 + 4;

/// The hashes that all of a transaction's messages share. None covers an unlocking script.
#[derive(Debug)]
pub(crate) struct Hashes {
    prevouts: Vec<TxOut>,
    /// Of the outpoints, the sequences and the outputs. A script with no signature needs none.
    shared: OnceLock<[[u8; 32]; 3]>,
    spent: OnceLock<[u8; 32]>,
}

fn hash_outputs(outputs: &[TxOut]) -> [u8; 32] {
    let mut bytes = Vec::with_capacity(128 * outputs.len());
    outputs.iter().for_each(|output| wire::write_cash_output(&mut bytes, output));
    hash256(&bytes)
}

impl Hashes {
    /// `prevouts` are the outputs that the inputs spend, one each, in order.
    pub(crate) fn new(prevouts: &[TxOut]) -> Hashes {
        Hashes { prevouts: prevouts.to_vec(), shared: OnceLock::new(), spent: OnceLock::new() }
    }

    /// The length of the message that [`digest`](Hashes::digest) hashes.
    pub(crate) fn message_size(&self, index: usize, script: &[u8], sighash_type: u8) -> usize {
        let spent = if sighash_type & UTXOS == 0 { 0 } else { 32 };
        FIXED_SIZE + spent + self.prevouts[index].data.len() + wire::prefixed_size(script.len())
    }

    /// The digest of input `index`, which must exist. `script` is the one that checks the
    /// signature, from its last executed `OP_CODESEPARATOR` on.
    pub(crate) fn digest(
        &self,
        transaction: &Transaction,
        index: usize,
        script: &[u8],
        sighash_type: u8,
    ) -> [u8; 32] {
        hash256(&self.message(transaction, index, script, sighash_type))
    }

    /// What [`digest`](Hashes::digest) hashes.
    pub(crate) fn message(
        &self,
        transaction: &Transaction,
        index: usize,
        script: &[u8],
        sighash_type: u8,
    ) -> Vec<u8> {
        const ABSENT: [u8; 32] = [0; 32];
        let Transaction { version, inputs, outputs, lock_time } = transaction;
        let [outpoints, sequences, all_outputs] = *self.shared.get_or_init(|| {
            let outpoints = inputs.iter().map(|input| wire::outpoint_bytes(&input.outpoint));
            let sequences = inputs.iter().map(|input| input.sequence.to_le_bytes());
            [
                hash256(outpoints.collect::<Vec<_>>().as_flattened()),
                hash256(sequences.collect::<Vec<_>>().as_flattened()),
                hash_outputs(outputs),
            ]
        });
        let signs_inputs = sighash_type & ANYONE_CAN_PAY == 0;
        let base = sighash_type & BASE_TYPE;
        let (input, coin) = (&inputs[index], &self.prevouts[index]);

        let mut message = Vec::with_capacity(self.message_size(index, script, sighash_type));
        message.extend(version.to_le_bytes());
        message.extend(if signs_inputs { outpoints } else { ABSENT });
        if sighash_type & UTXOS != 0 {
            message.extend(self.spent.get_or_init(|| hash_outputs(&self.prevouts)));
        }
        let signs_sequences = signs_inputs && base != NONE && base != SINGLE;
        message.extend(if signs_sequences { sequences } else { ABSENT });
        message.extend(wire::outpoint_bytes(&input.outpoint));
        message.extend(&coin.data);
        wire::write_prefixed(&mut message, script);
        message.extend(coin.value.to_le_bytes());
        message.extend(input.sequence.to_le_bytes());
        message.extend(match base {
            NONE => ABSENT,
            SINGLE => outputs.get(index..=index).map_or(ABSENT, hash_outputs),
            _ => all_outputs,
        });
        message.extend(lock_time.to_le_bytes());
        message.extend(u32::from(sighash_type).to_le_bytes());
        message
    }
}
