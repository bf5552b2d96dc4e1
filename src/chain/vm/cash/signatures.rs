//! The opcodes that check signatures. One of 64 bytes is Schnorr, and any other is ECDSA.

use super::Run;
use crate::chain::ScriptError;
use crate::chain::cash::schnorr;
use crate::chain::sighash::{ALL, ANYONE_CAN_PAY, FORK_ID, SINGLE, UTXOS};
use crate::chain::vm::bytes::HASH_WORK;
use crate::chain::vm::machine::Outcome;
use crate::chain::vm::signatures::{MAX_MULTISIG_KEYS, SIGNATURE_WORK};
use crate::chain::vm::stack::Item;
use crate::hash::sha256;
use crate::script::op::{self, cash};

const SCHNORR_SIZE: usize = 64;

fn is_defined(sighash_type: u8) -> bool {
    let has = |bits: u8| sighash_type & bits == bits;
    let base = sighash_type & !(ANYONE_CAN_PAY | FORK_ID | UTXOS);
    (ALL..=SINGLE).contains(&base) && has(FORK_ID) && !has(UTXOS | ANYONE_CAN_PAY)
}

impl<'a> Run<'a> {
    /// `signed` is the code that a signature of the transaction covers.
    pub(super) fn signature_opcode(&mut self, opcode: u8, signed: &[u8]) -> Outcome {
        let (is_valid, is_offered) = match opcode {
            op::CHECKSIG | op::CHECKSIGVERIFY => {
                let (key, signature) = (self.machine.pop()?, self.machine.pop()?);
                self.budget.check_signatures(usize::from(!signature.is_empty()));
                (self.signs_transaction(&signature, &key, signed)?, !signature.is_empty())
            }
            op::CHECKMULTISIG | op::CHECKMULTISIGVERIFY => self.multisig(signed)?,
            _ => {
                let (key, message) = (self.machine.pop()?, self.machine.pop()?);
                let signature = self.machine.pop()?;
                (self.signs_data(&signature, &key, &message)?, !signature.is_empty())
            }
        };
        let verifies = matches!(
            opcode,
            op::CHECKSIGVERIFY | op::CHECKMULTISIGVERIFY | cash::CHECKDATASIGVERIFY
        );
        self.machine.conclude_signatures(is_valid, is_offered, verifies)
    }

    /// Whether enough signatures pass, and whether any is offered.
    fn multisig(&mut self, signed: &[u8]) -> Outcome<(bool, bool)> {
        let keys = self.machine.pop_list(MAX_MULTISIG_KEYS)?;
        let signatures = self.machine.pop_list(keys.len())?;
        let choice = self.machine.pop()?;
        if !choice.is_empty() {
            return Ok((self.schnorr_multisig(&choice, &signatures, &keys, signed)?, true));
        }
        let is_offered = signatures.iter().any(|signature| !signature.is_empty());
        self.budget.check_signatures(if is_offered { keys.len() } else { 0 });
        let mut unmatched = signatures.as_slice();
        for (tried, key) in keys.iter().enumerate() {
            let keys_left = keys.len() - tried;
            let Some(signature) = unmatched.first().filter(|_| unmatched.len() <= keys_left) else {
                break;
            };
            if signature.len() == SCHNORR_SIZE + 1 && !self.is_draft {
                return Err(ScriptError::SignatureEncoding);
            }
            // A draft does not show which keys will sign, so it pays for trying every one.
            let may_match = !self.is_draft || unmatched.len() == keys_left;
            if self.signs_transaction(signature, key, signed)? && may_match {
                unmatched = &unmatched[1..];
            }
        }
        Ok((unmatched.is_empty(), is_offered))
    }

    /// `choice` has a bit for each key, which says whether it signs. The lists run from last to first.
    fn schnorr_multisig(
        &mut self,
        choice: &[u8],
        signatures: &[Item<'a>],
        keys: &[Item<'a>],
        signed: &[u8],
    ) -> Outcome<bool> {
        if choice.len() != keys.len().div_ceil(8) {
            return Err(ScriptError::MultisigChoice);
        }
        let bits = choice.iter().rev().fold(0, |bits, byte| bits << 8 | u32::from(*byte));
        if bits >> keys.len() != 0 || bits.count_ones() as usize != signatures.len() {
            return Err(ScriptError::MultisigChoice);
        }
        let chosen = keys.iter().rev().enumerate().filter(|(at, _)| bits >> at & 1 == 1);
        for (signature, (_, key)) in signatures.iter().rev().zip(chosen) {
            if signature.len() != SCHNORR_SIZE + 1 {
                return Err(ScriptError::SignatureEncoding);
            }
            self.budget.check_signatures(1);
            if !self.signs_transaction(signature, key, signed)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn signs_transaction(&mut self, bytes: &[u8], key: &[u8], signed: &[u8]) -> Outcome<bool> {
        let Some((&sighash_type, signature)) = bytes.split_last() else {
            return self.no_signature(key);
        };
        let (transaction, index) = (self.machine.transaction, self.machine.index);
        let hashes = self.machine.hashes.cash().expect("the run is on Bitcoin Cash");
        let size = hashes.message_size(index, signed, sighash_type);
        self.budget.hash(size, true);
        if self.is_draft {
            return Ok(true);
        } else if !is_defined(sighash_type) {
            return Err(ScriptError::SighashType);
        }
        let digest = hashes.digest(transaction, index, signed, sighash_type);
        // `SINGLE` hashes its output each time, which no budget counts.
        let paired = transaction.outputs.get(index).map_or(0, |output| output.script.len());
        self.machine.charge(HASH_WORK * (size + paired))?;
        self.verify(signature, key, digest)
    }

    fn signs_data(&mut self, signature: &[u8], key: &[u8], message: &[u8]) -> Outcome<bool> {
        if signature.is_empty() {
            return self.no_signature(key);
        }
        self.budget.check_signatures(1);
        self.budget.hash(message.len(), false);
        Ok(self.is_draft || self.verify(signature, key, sha256(message))?)
    }

    /// An empty signature is false, under a key that must still be well formed.
    fn no_signature(&self, key: &[u8]) -> Outcome<bool> {
        match (key.first(), key.len()) {
            (Some(2 | 3), 33) | (Some(4), 65) => Ok(false),
            _ => Err(ScriptError::KeyEncoding),
        }
    }

    fn verify(&mut self, signature: &[u8], key: &[u8], digest: [u8; 32]) -> Outcome<bool> {
        let machine = &mut self.machine;
        let Ok(signature) = <&[u8; SCHNORR_SIZE]>::try_from(signature) else {
            let (signature, key) = (machine.signature(signature)?, machine.key(key)?);
            return machine.verify_ecdsa(signature, key, digest);
        };
        machine.charge(2 * SIGNATURE_WORK)?;
        Ok(machine.key(key)?.is_some_and(|key| schnorr::verify(signature, &key, &digest)))
    }
}
