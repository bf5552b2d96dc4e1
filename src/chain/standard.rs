//! Building and recognising the standard locking scripts.

use crate::script::{op, push};

/// The witness program that anyone may spend to add a fee.
pub(crate) const ANCHOR: (u8, &[u8]) = (1, &[0x4e, 0x73]);

pub(crate) fn p2pkh(key_hash: &[u8; 20]) -> Vec<u8> {
    [&[op::DUP, op::HASH160, 20], &key_hash[..], &[op::EQUALVERIFY, op::CHECKSIG]].concat()
}

pub(crate) fn p2wpkh(key_hash: &[u8; 20]) -> Vec<u8> {
    [&[op::ZERO, 20], &key_hash[..]].concat()
}

pub(crate) fn p2tr(output_key: &[u8; 32]) -> Vec<u8> {
    [&[op::ONE, 32], &output_key[..]].concat()
}

/// Bitcoin Cash's P2SH with a hash that is too long for a collision.
pub(crate) fn p2sh32(redeem_script: &[u8]) -> Vec<u8> {
    [&[op::HASH256, 32], &crate::hash::hash256(redeem_script)[..], &[op::EQUAL]].concat()
}

pub(crate) fn is_p2sh32(script: &[u8]) -> bool {
    script.len() == 35 && matches!(script, [op::HASH256, 32, .., op::EQUAL])
}

pub(crate) fn is_p2pkh(script: &[u8]) -> bool {
    script.len() == 25
        && matches!(script, [op::DUP, op::HASH160, 20, .., op::EQUALVERIFY, op::CHECKSIG])
}

pub(crate) fn is_p2sh(script: &[u8]) -> bool {
    script.len() == 23 && matches!(script, [op::HASH160, 20, .., op::EQUAL])
}

/// The version and program of a native segwit script (BIP-141).
pub(crate) fn witness_program(script: &[u8]) -> Option<(u8, &[u8])> {
    match script {
        [version @ (op::ZERO | op::ONE..=op::SIXTEEN), length @ 2..=40, program @ ..]
            if program.len() == usize::from(*length) =>
        {
            Some((version.saturating_sub(op::ONE - 1), program))
        }
        _ => None,
    }
}

pub(crate) fn is_data_carrier(script: &[u8]) -> bool {
    script.first() == Some(&op::RETURN)
}

/// OP_CAT Layer's data carrier, which leaves false on the stack before it returns.
pub(crate) fn is_sealed_carrier(script: &[u8]) -> bool {
    script.starts_with(&[op::ZERO, op::RETURN])
}

pub(crate) fn is_push_only(script: &[u8]) -> bool {
    push::read(script).all(|read| read.is_ok_and(|instruction| instruction.opcode <= op::SIXTEEN))
}

fn is_key(key: &[u8]) -> bool {
    matches!((key, key.len()), ([2 | 3, ..], 33) | ([4 | 6 | 7, ..], 65))
}

pub(crate) fn is_p2pk(script: &[u8]) -> bool {
    matches!(script, [length, key @ .., op::CHECKSIG] if key.len() == usize::from(*length) && is_key(key))
}

/// How many keys a bare m-of-n script has.
pub(crate) fn multisig_keys(script: &[u8]) -> Option<u8> {
    let [
        needed @ op::ONE..=op::SIXTEEN,
        keys @ ..,
        count @ op::ONE..=op::SIXTEEN,
        op::CHECKMULTISIG,
    ] = script
    else {
        return None;
    };
    let tally = |found: u8, read: Result<push::Instruction<'_>, push::Truncated>| {
        read.ok()?.item.filter(|key| is_key(key)).and(found.checked_add(1))
    };
    push::read(keys)
        .try_fold(0, tally)
        .filter(|found| needed <= count && *found == count - op::ONE + 1)
}
