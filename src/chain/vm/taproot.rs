//! Taproot: key paths, script paths and Schnorr signatures (BIP-340, 341 and 342).

use std::cell::RefCell;

use bitcoin::hashes::{Hash, HashEngine};
use bitcoin::{TapLeafHash, TapNodeHash, TapTweakHash};
use dashu_int::IBig;
use secp256k1::constants::GENERATOR_X;
use secp256k1::schnorr::Signature;
use secp256k1::{Message, SECP256K1, Scalar, SecretKey, XOnlyPublicKey};

use super::Fault;
use super::dialect::Dialect;
use super::machine::{Machine, Outcome};
use super::signatures::{SIGNATURE_WORK, parse_key};
use super::stack::Item;
use super::trace::Observer;
use crate::Target;
use crate::chain::sighash::{self, NO_SEPARATOR, Sighashes};
use crate::chain::{Limit, ScriptError, ScriptKind, ScriptPlace, wire};
use crate::script::op;
use crate::script::push::{self, Truncated};

const ANNEX_TAG: u8 = 0x50;
const TAPSCRIPT_VERSION: u8 = 0xc0;
const MAX_TREE_DEPTH: usize = 128;
const WITNESS_BYTES_PER_SIGNATURE: usize = 50;
/// The first byte of a BIP-118 key.
const ANYPREVOUT_TAG: u8 = 0x01;

/// A taproot witness without its annex, and the annex.
pub(crate) fn split_annex(witness: &[Vec<u8>]) -> (&[Vec<u8>], Option<&[u8]>) {
    match witness.split_last() {
        Some((last, rest @ [_, ..])) if last.first() == Some(&ANNEX_TAG) => (rest, Some(last)),
        _ => (witness, None),
    }
}

fn parse_x_only(x: &[u8]) -> Option<XOnlyPublicKey> {
    Some(parse_key(&Item::joined(&[2], x))?.x_only_public_key().0)
}

/// The leaf's hash, if `control` proves that `output_key` commits to it.
fn proven_leaf(output_key: &[u8], script: &[u8], control: &[u8]) -> Option<TapLeafHash> {
    let (first, rest): (&u8, &[u8]) = control.split_first()?;
    let (nodes, []) = rest.as_chunks::<32>() else { return None };
    let (internal, path) = nodes.split_first().filter(|(_, path)| path.len() <= MAX_TREE_DEPTH)?;
    let mut header: Vec<u8> = vec![first & !1];
    wire::write_varint(&mut header, script.len());
    let mut engine: bitcoin::hashes::sha256::HashEngine = TapLeafHash::engine();
    engine.input(&header);
    engine.input(script);
    let leaf: TapLeafHash = TapLeafHash::from_engine(engine);
    let root: TapNodeHash = path.iter().fold(leaf.into(), |node, sibling| {
        TapNodeHash::from_node_hashes(node, TapNodeHash::from_byte_array(*sibling))
    });
    let (key, parity) = tweaked(*internal, root)?;
    (key == output_key && parity == first & 1).then_some(leaf)
}

/// A tree's output key, and its parity. Every spend of a contract shows the same tree, so each
/// thread remembers its last ones.
fn tweaked(internal: [u8; 32], root: TapNodeHash) -> Option<([u8; 32], u8)> {
    const SLOTS: usize = 16;
    type Slot = Option<(([u8; 32], TapNodeHash), ([u8; 32], u8))>;
    thread_local!(static RECENT: RefCell<[Slot; SLOTS]> = const { RefCell::new([None; SLOTS]) });
    RECENT.with_borrow_mut(|recent| {
        let slot: &mut Slot = &mut recent[usize::from(root.as_byte_array()[0]) % SLOTS];
        if slot.is_none_or(|(known, _)| known != (internal, root)) {
            let key: XOnlyPublicKey = parse_x_only(&internal)?;
            let tweak = TapTweakHash::from_key_and_tweak(key, Some(root)).to_byte_array();
            let (key, parity) =
                key.add_tweak(SECP256K1, &Scalar::from_be_bytes(tweak).ok()?).ok()?;
            *slot = Some(((internal, root), (key.serialize(), parity.to_u8())));
        }
        slot.map(|(_, output)| output)
    })
}

/// Whether this is a valid signature with the generator as both its key and its nonce, as a
/// covenant's own is. BIP-340's equation is then `s = e + 1`, which takes no work on the curve.
fn is_by_generator(signature: &[u8], key: &[u8], digest: &[u8; 32]) -> bool {
    let Some(s) = signature.strip_prefix(&GENERATOR_X).filter(|_| key == GENERATOR_X) else {
        return false;
    };
    let challenge = sighash::generator_challenge(digest);
    let sum = SecretKey::from_slice(&challenge).and_then(|it| it.add_tweak(&Scalar::ONE));
    sum.is_ok_and(|sum| sum.secret_bytes() == s)
}

impl<'a> Machine<'a> {
    pub(super) fn taproot(
        &mut self,
        output_key: &[u8],
        witness: &'a [Vec<u8>],
        observer: &mut impl Observer,
    ) -> Result<(), Fault> {
        let (items, annex) = split_annex(witness);
        self.annex = annex;
        let (items, script, control) = match items {
            [] => return Err(ScriptError::WitnessShape.into()),
            [signature] => return Ok(self.verify_schnorr(signature, output_key)?),
            [items @ .., script, control] => (items, script, control),
        };
        self.charge(SIGNATURE_WORK)?;
        let leaf: TapLeafHash =
            proven_leaf(output_key, script, control).ok_or(ScriptError::ControlBlock)?;
        if control[0] & !1 != TAPSCRIPT_VERSION {
            return Ok(self.upgradable()?);
        }
        let fault = |error: ScriptError, offset: usize| {
            let (target, opcode): (Target, u8) = (Dialect::TAPSCRIPT.target, script[offset]);
            Fault(error, Some(ScriptPlace { target, script: ScriptKind::Leaf, offset, opcode }))
        };
        for read in push::read(script) {
            match read {
                Err(Truncated { offset }) => return Err(fault(ScriptError::TruncatedPush, offset)),
                Ok(read) if op::is_success(read.opcode) => {
                    return self.upgradable().map_err(|error| fault(error, read.offset));
                }
                Ok(_) => {}
            }
        }
        self.leaf = Some((leaf, NO_SEPARATOR));
        self.signature_budget =
            1 + wire::stack_size(witness.iter().map(Vec::len)) / WITNESS_BYTES_PER_SIGNATURE;
        self.witness_script(Dialect::TAPSCRIPT, script, items, observer)
    }

    pub(super) fn check_sig_add(&mut self) -> Outcome {
        let key: Item<'a> = self.pop()?;
        let count: IBig = self.pop_number()?;
        let signature: Item<'a> = self.pop()?;
        let valid: bool = self.leaf_signature(&signature, &key)?;
        self.push_number(&(count + IBig::from(valid)))
    }

    /// False for an empty signature. Any other that is wrong fails the script.
    pub(super) fn leaf_signature(&mut self, signature: &[u8], key: &[u8]) -> Outcome<bool> {
        let offered: bool = !signature.is_empty();
        let left: Option<usize> = self.signature_budget.checked_sub(offered.into());
        self.signature_budget = left.ok_or(ScriptError::SignatureBudget)?;
        match (key.len(), key.first()) {
            (0, _) => return Err(ScriptError::KeyEncoding),
            (32, _) | (1 | 33, Some(&ANYPREVOUT_TAG)) if !offered => {}
            (32, _) => self.verify_schnorr(signature, key)?,
            (1 | 33, Some(&ANYPREVOUT_TAG)) => {
                return Err(Limit::Unsupported("ANYPREVOUT keys").into());
            }
            _ => self.upgradable()?,
        }
        Ok(offered)
    }

    fn verify_schnorr(&mut self, bytes: &[u8], key: &[u8]) -> Outcome {
        let (signature, sighash_type): (&[u8], u8) = match bytes.split_at_checked(64) {
            Some((signature, [])) => (signature, sighash::DEFAULT),
            Some((_, [sighash::DEFAULT])) => return Err(ScriptError::SighashType),
            Some((signature, [explicit])) => (signature, *explicit),
            _ => return Err(ScriptError::SignatureEncoding),
        };
        let digest: Option<[u8; 32]> = match (self.digest, &mut *self.hashes) {
            (Some((known, digest)), _) if known == sighash_type => Some(digest),
            (_, Sighashes::Bitcoin(hashes)) => {
                hashes.taproot(self.index, sighash_type, self.leaf, self.annex)
            }
            (_, Sighashes::Layer(_) | Sighashes::Cash(_)) => None,
        };
        let digest: [u8; 32] = digest.ok_or(ScriptError::SighashType)?;
        self.digest = Some((sighash_type, digest));
        self.charge(SIGNATURE_WORK + self.annex.map_or(0, <[u8]>::len))?;
        if is_by_generator(signature, key, &digest) {
            return Ok(());
        }
        let key: XOnlyPublicKey = parse_x_only(key).ok_or(ScriptError::KeyEncoding)?;
        Signature::from_slice(signature)
            .and_then(|given| SECP256K1.verify_schnorr(&given, &Message::from_digest(digest), &key))
            .map_err(|_| ScriptError::WrongSignature)
    }
}

#[cfg(test)]
mod tests {
    use dashu_int::UBig;

    use super::*;
    use crate::hash::sha256;

    #[test]
    fn a_signature_by_the_generator_is_judged_as_the_curve_judges_it() {
        let (generator, tag) = (parse_x_only(&GENERATOR_X).unwrap(), sha256(b"BIP0340/challenge"));
        for (count, step) in (0..=255).flat_map(|count| [0_u8, 1, 2].map(|step| (count, step))) {
            let digest = sha256(&[count]);
            let challenge = sha256([tag, tag, GENERATOR_X, GENERATOR_X, digest].as_flattened());
            let s = ((UBig::ONE << 256) + UBig::from_be_bytes(&challenge) + step).to_be_bytes();
            let bytes = [&GENERATOR_X, &s[1..]].concat();
            let (signature, message) =
                (Signature::from_slice(&bytes).unwrap(), Message::from_digest(digest));
            let is_valid = SECP256K1.verify_schnorr(&signature, &message, &generator).is_ok();
            assert_eq!(
                (is_by_generator(&bytes, &GENERATOR_X, &digest), is_valid),
                (step == 1, step == 1)
            );
            assert!(!is_by_generator(&bytes, &digest, &digest));
        }
    }
}
