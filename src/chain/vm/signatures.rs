//! The opcodes that check ECDSA signatures.

use std::cell::RefCell;

use secp256k1::ecdsa::Signature;
use secp256k1::{Message, PublicKey, SECP256K1};

use super::Flags;
use super::bytes::HASH_WORK;
use super::machine::{Machine, Outcome};
use super::stack::Item;
use crate::chain::sighash::{ALL, ANYONE_CAN_PAY, BASE_TYPE, SINGLE, Sighashes};
use crate::chain::{Limit, ScriptError, wire};
use crate::hash::sha256;
use crate::script::{op, push};

/// The work of checking one signature, and of reading one key.
pub(super) const SIGNATURE_WORK: usize = 50_000;
const KEY_WORK: usize = 5_000;
pub(super) const MAX_MULTISIG_KEYS: usize = 20;

/// Reads a key. A compressed one costs a square root, and covenants check the same few again and
/// again, so each thread remembers its last ones.
pub(super) fn parse_key(bytes: &[u8]) -> Option<PublicKey> {
    const SLOTS: usize = 32;
    type Slot = Option<([u8; 33], PublicKey)>;
    thread_local!(static RECENT: RefCell<[Slot; SLOTS]> = const { RefCell::new([None; SLOTS]) });
    let Ok(compressed) = <[u8; 33]>::try_from(bytes) else {
        return PublicKey::from_slice(bytes).ok();
    };
    RECENT.with_borrow_mut(|recent| {
        let slot: &mut Slot = &mut recent[usize::from(compressed[32]) % SLOTS];
        if slot.is_none_or(|(known, _)| known != compressed) {
            *slot = Some((compressed, PublicKey::from_slice(bytes).ok()?));
        }
        slot.map(|(_, key)| key)
    })
}

/// BIP-66: a sequence of two positive integers, each in its shortest form.
fn is_strict_der(der: &[u8]) -> bool {
    fn after_integer(bytes: &[u8]) -> Option<&[u8]> {
        let [0x02, length, rest @ ..] = bytes else { return None };
        match rest.split_at_checked(usize::from(*length))? {
            ([] | [0x80..=0xff, ..] | [0, 0..0x80, ..], _) => None,
            (_, after) => Some(after),
        }
    }
    let [0x30, length @ ..=70, body @ ..] = der else { return false };
    body.len() == usize::from(*length)
        && after_integer(body).and_then(after_integer).is_some_and(<[u8]>::is_empty)
}

impl<'a> Machine<'a> {
    pub(super) fn check_sig(&mut self, verify: bool) -> Outcome {
        let (key, signature): (Item<'a>, Item<'a>) = (self.pop()?, self.pop()?);
        let valid = if self.dialect.is_leaf {
            self.leaf_signature(&signature, &key)?
        } else {
            self.transaction_signature(&signature, &key)?
        };
        self.conclude_signatures(valid, !signature.is_empty(), verify)
    }

    /// OP_CAT Layer's `OP_CHECKSIGFROMSTACK`.
    pub(super) fn check_data_sig(&mut self, verify: bool) -> Outcome {
        let (key, message, der) = (self.pop()?, self.pop()?, self.pop()?);
        let signature: Option<Signature> =
            if der.is_empty() { None } else { self.signature(&der)? };
        let key: Option<PublicKey> = self.key(&key)?;
        self.charge(HASH_WORK * message.len())?;
        let valid: bool = self.verify_ecdsa(signature, key, sha256(&message))?;
        self.conclude_signatures(valid, !der.is_empty(), verify)
    }

    /// OP_CAT Layer's `OP_CHECKMULTISIG`, which pops no dummy item.
    pub(super) fn check_multisig(&mut self, verify: bool) -> Outcome {
        let keys: Vec<Item<'a>> = self.pop_list(MAX_MULTISIG_KEYS)?;
        let signatures: Vec<Item<'a>> = self.pop_list(keys.len())?;
        let mut unmatched: &[Item<'a>] = &signatures;
        for (tried, key) in keys.iter().enumerate() {
            if unmatched.is_empty() || unmatched.len() > keys.len() - tried {
                break;
            }
            if self.transaction_signature(&unmatched[0], key)? {
                unmatched = &unmatched[1..];
            }
        }
        let offered: bool = signatures.iter().any(|signature| !signature.is_empty());
        self.conclude_signatures(unmatched.is_empty(), offered, verify)
    }

    /// A count, and then that many items, the top one first.
    pub(super) fn pop_list(&mut self, most: usize) -> Outcome<Vec<Item<'a>>> {
        match self.pop_count(usize::MAX)? {
            count if count > most => Err(ScriptError::OutOfRange),
            count => (0..count).map(|_| self.pop()).collect(),
        }
    }

    pub(super) fn conclude_signatures(
        &mut self,
        valid: bool,
        offered: bool,
        verify: bool,
    ) -> Outcome {
        if !valid && offered && self.is_standard() {
            return Err(ScriptError::WrongSignature);
        }
        self.conclude(valid, verify, ScriptError::MissingSignature)
    }

    fn transaction_signature(&mut self, bytes: &[u8], key: &[u8]) -> Outcome<bool> {
        if self.dialect.has_legacy_digest {
            self.check_script_is_signed_whole(bytes)?;
        }
        let Some((&sighash_type, der)) = bytes.split_last() else {
            return self.key(key).map(|_| false);
        };
        let signature: Option<Signature> = self.signature(der)?;
        // The reference interpreter of OP_CAT Layer reads only the low bits of the type.
        let lenient: bool = self.dialect.is_lax && self.flags != Flags::Strict;
        let base: u8 = sighash_type & if lenient { BASE_TYPE } else { !ANYONE_CAN_PAY };
        if !(ALL..=SINGLE).contains(&base) && self.is_standard() {
            return Err(ScriptError::SighashType);
        }
        let key: Option<PublicKey> = self.key(key)?;
        let digest: [u8; 32] = self.ecdsa_digest(sighash_type)?;
        self.verify_ecdsa(signature, key, digest)
    }

    /// Before segwit, separators and the signature itself are cut from the script that is signed.
    fn check_script_is_signed_whole(&mut self, signature: &[u8]) -> Outcome {
        self.charge(4 * self.script.len())?;
        let cut: bool = push::read(self.script)
            .flatten()
            .any(|read| read.opcode == op::CODESEPARATOR || read.item == Some(signature));
        let feature: &str = "legacy scripts that hold OP_CODESEPARATOR or their own signature";
        if cut { Err(Limit::Unsupported(feature).into()) } else { Ok(()) }
    }

    pub(super) fn signature(&self, der: &[u8]) -> Outcome<Option<Signature>> {
        if !is_strict_der(der) {
            return Err(ScriptError::SignatureEncoding);
        }
        // The lax reader turns an R or S past the curve's order into a signature that never passes.
        let Ok(given) = Signature::from_der_lax(der) else { return Ok(None) };
        let mut low: Signature = given;
        low.normalize_s();
        if low != given && self.is_standard() { Err(ScriptError::HighS) } else { Ok(Some(low)) }
    }

    pub(super) fn key(&mut self, bytes: &[u8]) -> Outcome<Option<PublicKey>> {
        self.charge(KEY_WORK)?;
        let key: Option<PublicKey> = parse_key(bytes);
        let shaped: bool = match (bytes.first(), bytes.len()) {
            (Some(2 | 3), 33) => true,
            (Some(4), 65) => self.dialect.allows_uncompressed_keys,
            _ => false,
        };
        let acceptable: bool = shaped && (key.is_some() || !self.dialect.needs_keys_on_curve);
        if acceptable || !self.is_standard() { Ok(key) } else { Err(ScriptError::KeyEncoding) }
    }

    fn ecdsa_digest(&mut self, sighash_type: u8) -> Outcome<[u8; 32]> {
        if let Some((_, digest)) = self.digest.filter(|(known, _)| *known == sighash_type) {
            return Ok(digest);
        }
        if self.dialect.has_legacy_digest {
            self.charge(wire::base_size(self.dialect.target, self.transaction))?;
        }
        let digest: [u8; 32] = match self.hashes {
            Sighashes::Layer(hashes) => hashes.digest(self.transaction, self.index, sighash_type),
            Sighashes::Bitcoin(hashes) if self.dialect.has_legacy_digest => {
                hashes.legacy(self.index, self.script, sighash_type)
            }
            Sighashes::Bitcoin(hashes) => hashes.segwit(self.index, self.script, sighash_type),
            Sighashes::Cash(hashes) => {
                hashes.digest(self.transaction, self.index, self.script, sighash_type)
            }
        };
        self.digest = Some((sighash_type, digest));
        Ok(digest)
    }

    pub(super) fn verify_ecdsa(
        &mut self,
        signature: Option<Signature>,
        key: Option<PublicKey>,
        digest: [u8; 32],
    ) -> Outcome<bool> {
        let (Some(signature), Some(key)) = (signature, key) else { return Ok(false) };
        self.charge(SIGNATURE_WORK)?;
        let valid: bool = self.verified == Some((signature, key, digest))
            || SECP256K1.verify_ecdsa(&Message::from_digest(digest), &signature, &key).is_ok();
        if valid {
            self.verified = Some((signature, key, digest));
        }
        Ok(valid)
    }
}
