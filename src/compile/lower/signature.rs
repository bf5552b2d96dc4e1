//! Signature checks. Arguments come without a type byte, so the script decides what they cover.

use secp256k1::{PublicKey, SECP256K1, SecretKey};

use super::term::Term;
use crate::artifact::program::BINDING_SECRET;
use crate::compile::flow::{Flow, Id};
use crate::ir::Sighash;
use crate::script::op;

const SCHNORR_BYTES: usize = 64;

impl Flow {
    pub(super) fn binding_key(&mut self) -> Id {
        let secret: SecretKey =
            SecretKey::from_slice(&BINDING_SECRET).expect("one half is a valid secret");
        self.constant(&PublicKey::from_secret_key(SECP256K1, &secret).serialize())
    }

    pub(super) fn is_signed(&mut self, signature: Id) -> Term {
        let size: Id = self.size(signature);
        self.boolean(op::NOTZERO, &[size])
    }

    /// With `is_required`, the result is about to be verified, so no empty signature need pass.
    pub(super) fn check_sig(
        &mut self,
        signature: Id,
        key: Id,
        sighash: Sighash,
        is_required: bool,
    ) -> Id {
        let is_default: bool = self.is_tapscript() && sighash == Sighash::All;
        let typed: Id = match (is_default, is_required) {
            (true, true) => self.sized(signature, SCHNORR_BYTES),
            (true, false) => signature,
            (false, _) => {
                let signature: Id = match self.is_tapscript() && is_required {
                    true => self.sized(signature, SCHNORR_BYTES),
                    false => signature,
                };
                let mut suffix: Id = self.constant(&[sighash as u8]);
                if !is_required {
                    let (is_signed, nothing): (Term, Id) =
                        (self.is_signed(signature), self.constant(&[]));
                    suffix = match sighash {
                        Sighash::All => self.materialise(&is_signed),
                        _ => self.pick(&is_signed, &[nothing, suffix]),
                    };
                }
                self.op(op::CAT, &[signature, suffix])
            }
        };
        let key: Id = self.signing_key(signature, key, is_required);
        let is_valid: Id = self.op(op::CHECKSIG, &[typed, key]);
        if self.is_tapscript() && !is_required {
            // One byte more could be a type of the spender's choice. With one less, the script's
            // own type byte would complete a signature of the default type.
            let (opcode, size) = match is_default {
                true => (op::LESSTHANOREQUAL, SCHNORR_BYTES),
                false => (op::NUMNOTEQUAL, SCHNORR_BYTES - 1),
            };
            let operands: [Id; 2] = [self.size(signature), self.number(size)];
            let is_untyped: Id = self.op(opcode, &operands);
            let check: Id = self.verify(is_untyped, 0);
            self.oblige(is_valid, check);
        }
        is_valid
    }

    pub(super) fn check_data_sig(
        &mut self,
        signature: Id,
        message: Id,
        key: Id,
        is_required: bool,
    ) -> Id {
        let key: Id = self.signing_key(signature, key, is_required);
        self.op(op::CHECKSIGFROMSTACK, &[signature, message, key])
    }

    /// Tapscript passes any signature under a 33-byte key. OP_CAT Layer refuses a key off the
    /// curve even with an empty signature, so there a valid one stands in.
    fn signing_key(&mut self, signature: Id, key: Id, is_required: bool) -> Id {
        if self.is_tapscript() {
            return self.slice(key, 1, 32);
        }
        if is_required || self.is_chosen_from_fixed(key) {
            return key;
        }
        let (is_signed, stand_in): (Term, Id) = (self.is_signed(signature), self.binding_key());
        self.pick(&is_signed, &[stand_in, key])
    }
}
