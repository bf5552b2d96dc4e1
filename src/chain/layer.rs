//! What OP_CAT Layer hashes: outputs, transaction ids and signature preimages.

use bitcoin::Txid;
use bitcoin::hashes::Hash;

use super::recent;
use super::sighash::{ALL, ANYONE_CAN_PAY, BASE_TYPE, NONE, SINGLE};
use super::wire::{outpoint_bytes, write_varint};
use super::{Transaction, TxOut};
use crate::hash::{hash256, sha256};
use crate::script::{op, push};

pub(crate) const PREIMAGE_SIZE: usize = 320;

/// `value ‖ SHA256(script) ‖ SHA256(data)`.
pub(crate) type HashedOutput = [u8; 72];

pub(crate) fn hashed_output(output: &TxOut) -> HashedOutput {
    join(output, &recent::sha256(&output.script))
}

/// A preimage with its plain fields and none of its hashes: enough to size an unlocking script.
pub(crate) fn outline(
    transaction: &Transaction,
    prevouts: &[TxOut],
    index: usize,
) -> [u8; PREIMAGE_SIZE] {
    let mut bytes: [u8; PREIMAGE_SIZE] = [0xff; PREIMAGE_SIZE];
    write_plain_fields(&mut bytes, transaction, index, &prevouts[index].value.to_le_bytes(), ALL);
    bytes
}

fn write_plain_fields(
    bytes: &mut [u8; PREIMAGE_SIZE],
    transaction: &Transaction,
    index: usize,
    value: &[u8],
    sighash_type: u8,
) {
    let mut put = |at: usize, field: &[u8]| bytes[at..at + field.len()].copy_from_slice(field);
    put(0, &transaction.version.to_le_bytes());
    if sighash_type & ANYONE_CAN_PAY == 0 {
        put(36, &(index as u32).to_le_bytes());
    }
    put(40, &outpoint_bytes(&transaction.inputs[index].outpoint));
    put(140, value);
    put(148, &transaction.inputs[index].sequence.to_le_bytes());
    put(312, &transaction.lock_time.to_le_bytes());
    put(316, &u32::from(sighash_type).to_le_bytes());
}

fn join(output: &TxOut, script_hash: &[u8]) -> HashedOutput {
    static EMPTY: std::sync::LazyLock<[u8; 32]> = std::sync::LazyLock::new(|| sha256(&[]));
    let mut hashed: HashedOutput = [0; 72];
    hashed[..8].copy_from_slice(&output.value.to_le_bytes());
    hashed[8..40].copy_from_slice(script_hash);
    hashed[40..].copy_from_slice(&match output.data.as_slice() {
        [] => *EMPTY,
        data => recent::sha256(data),
    });
    hashed
}

/// The bytes whose double SHA-256 is the transaction's id.
pub(crate) fn txid_preimage(transaction: &Transaction) -> Vec<u8> {
    let outputs: Vec<HashedOutput> = transaction.outputs.iter().map(hashed_output).collect();
    txid_preimage_with(transaction, &outputs)
}

pub(super) fn txid(transaction: &Transaction) -> Txid {
    Txid::from_byte_array(hash256(&txid_preimage(transaction)))
}

fn txid_preimage_with(transaction: &Transaction, outputs: &[HashedOutput]) -> Vec<u8> {
    let mut bytes: Vec<u8> =
        Vec::with_capacity(26 + 72 * (transaction.inputs.len() + outputs.len()));
    bytes.extend(transaction.version.to_le_bytes());
    write_varint(&mut bytes, transaction.inputs.len());
    for input in &transaction.inputs {
        bytes.extend(outpoint_bytes(&input.outpoint));
        bytes.extend(sha256(&input.script_sig));
        bytes.extend(input.sequence.to_le_bytes());
    }
    write_varint(&mut bytes, outputs.len());
    bytes.extend_from_slice(outputs.as_flattened());
    bytes.extend(transaction.lock_time.to_le_bytes());
    bytes
}

/// The script as signatures see it, if that differs: without its `OP_CODESEPARATOR`s.
fn without_separators(script: &[u8]) -> Option<Vec<u8>> {
    if !script.contains(&op::CODESEPARATOR) {
        return None;
    }
    let mut kept: Vec<u8> = Vec::new();
    let mut start: usize = 0;
    for separator in push::read(script).flatten().filter(|i| i.opcode == op::CODESEPARATOR) {
        kept.extend_from_slice(&script[start..separator.offset]);
        start = separator.offset + 1;
    }
    (start > 0).then(|| [&kept, &script[start..]].concat())
}

fn hash_all<const N: usize>(parts: impl Iterator<Item = [u8; N]>) -> [u8; 32] {
    recent::hash256(parts.collect::<Vec<[u8; N]>>().as_flattened())
}

/// The hashes that all of a transaction's preimages share, computed once.
///
/// None covers an unlocking script, so they hold while the inputs are being signed.
#[derive(Clone, Debug)]
pub(crate) struct Hashes {
    spent: Vec<HashedOutput>,
    outputs: Vec<HashedOutput>,
    all_outpoints: [u8; 32],
    all_values: [u8; 32],
    all_scripts: [u8; 32],
    all_data: [u8; 32],
    all_sequences: [u8; 32],
    all_outputs: [u8; 32],
}

impl Hashes {
    /// `prevouts` are the outputs that the inputs spend, one each, in order.
    pub(crate) fn new(transaction: &Transaction, prevouts: &[TxOut]) -> Hashes {
        let signed = |prevout: &TxOut| {
            let stripped: Option<Vec<u8>> = without_separators(&prevout.script);
            join(prevout, &recent::sha256(stripped.as_deref().unwrap_or(&prevout.script)))
        };
        let spent: Vec<HashedOutput> = prevouts.iter().map(signed).collect();
        let outputs: Vec<HashedOutput> = transaction.outputs.iter().map(hashed_output).collect();
        let column = |start: usize| {
            hash_all::<32>(spent.iter().map(|row| std::array::from_fn(|at| row[start + at])))
        };
        let inputs = || transaction.inputs.iter();
        Hashes {
            all_outpoints: hash_all(inputs().map(|input| outpoint_bytes(&input.outpoint))),
            all_values: hash_all(prevouts.iter().map(|prevout| prevout.value.to_le_bytes())),
            all_scripts: column(8),
            all_data: column(40),
            all_sequences: hash_all(inputs().map(|input| input.sequence.to_le_bytes())),
            all_outputs: recent::hash256(outputs.as_flattened()),
            spent,
            outputs,
        }
    }

    /// The transaction's hashed outputs, in order.
    pub(crate) fn outputs(&self) -> &[HashedOutput] {
        &self.outputs
    }

    /// The id of `transaction`, without hashing its outputs again.
    pub(crate) fn txid(&self, transaction: &Transaction) -> Txid {
        Txid::from_byte_array(hash256(&txid_preimage_with(transaction, self.outputs())))
    }

    /// The bytes whose double SHA-256 a signature of input `index` signs.
    pub(crate) fn preimage(
        &self,
        transaction: &Transaction,
        index: usize,
        sighash_type: u8,
    ) -> [u8; PREIMAGE_SIZE] {
        let mut bytes: [u8; PREIMAGE_SIZE] = [0; PREIMAGE_SIZE];
        write_plain_fields(&mut bytes, transaction, index, &self.spent[index][..8], sighash_type);
        let mut put = |at: usize, field: &[u8]| bytes[at..at + field.len()].copy_from_slice(field);
        let base: u8 = sighash_type & BASE_TYPE;
        put(76, &self.spent[index][8..]);
        if sighash_type & ANYONE_CAN_PAY == 0 {
            put(4, &self.all_outpoints);
            put(152, &self.all_values);
            put(184, &self.all_scripts);
            put(216, &self.all_data);
            if base != NONE && base != SINGLE {
                put(248, &self.all_sequences);
            }
        }
        match (base, self.outputs.get(index)) {
            (SINGLE, Some(output)) => put(280, &hash256(output)),
            (SINGLE | NONE, _) => {}
            _ => put(280, &self.all_outputs),
        }
        bytes
    }

    /// The 32 bytes that a signature of input `index` signs.
    pub(crate) fn digest(&self, transaction: &Transaction, index: usize, kind: u8) -> [u8; 32] {
        recent::hash256(&self.preimage(transaction, index, kind))
    }
}
