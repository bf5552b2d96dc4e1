//! A covenant of one satoshi, whose spend shows that a network runs the preimage we compile for.

use crate::PubKey;
use crate::chain::TxOut;
use crate::hash::sha256;
use crate::script::{op, push};

const DATA: &[u8] = b"covenantry probe";
/// Where the preimage has the hash of the spent output's data.
const DATA_HASH_OFFSET: u8 = 108;

/// Takes a bare signature and a preimage. It reads the coin's own data from the preimage, and
/// binds that preimage as compiled covenants do.
pub(crate) fn output(key: PubKey) -> TxOut {
    let mut script: Vec<u8> = Vec::new();
    push::write(&mut script, key.as_bytes());
    script.extend([op::SWAP, op::DUP, 1, DATA_HASH_OFFSET, op::SPLIT, op::NIP]);
    script.extend([1, 32, op::SPLIT, op::DROP]);
    push::write(&mut script, &sha256(DATA));
    script.extend([op::EQUALVERIFY, op::SHA256, op::SWAP, op::DUP3, op::CHECKSIGFROMSTACKVERIFY]);
    script.extend([op::NIP, op::SWAP, op::ONE, op::CAT, op::SWAP, op::CHECKSIG]);
    TxOut { value: 1, script, data: DATA.to_vec() }
}

pub(super) fn is_probe(spent: &TxOut) -> bool {
    let key: Option<PubKey> = spent.script.get(1..34).and_then(|key| PubKey::from_bytes(key).ok());
    key.is_some_and(|key| *spent == output(key))
}
