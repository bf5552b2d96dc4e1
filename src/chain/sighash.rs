//! The digests that signatures sign, on each chain.

use std::sync::LazyLock;

use bitcoin::hashes::Hash;
use bitcoin::sighash::{Annex, EcdsaSighashType, Prevouts, SighashCache, TapSighashType};
use bitcoin::{Script, TapLeafHash};
use secp256k1::constants::GENERATOR_X;

use super::cash::digest;
use super::{Transaction, TxOut, layer};
use crate::Target;
use crate::hash::{hash256, sha256};

/// Taproot's type for a signature with no type byte. It signs what `ALL` does.
pub(crate) const DEFAULT: u8 = 0;
pub(crate) const ALL: u8 = 1;
pub(crate) const NONE: u8 = 2;
pub(crate) const SINGLE: u8 = 3;
pub(crate) const ANYONE_CAN_PAY: u8 = 0x80;
/// Every signature on Bitcoin Cash has this bit in its type.
pub(crate) const FORK_ID: u8 = 0x40;
/// On Bitcoin Cash, signs every spent output too.
pub(crate) const UTXOS: u8 = 0x20;
/// The bits that choose among `ALL`, `NONE` and `SINGLE`.
pub(crate) const BASE_TYPE: u8 = 0x1f;
/// The separator position of a leaf that has executed none.
pub(crate) const NO_SEPARATOR: u32 = u32::MAX;

/// BIP-340's challenge for `digest`, with the generator as both the key and the nonce.
pub(crate) fn generator_challenge(digest: &[u8; 32]) -> [u8; 32] {
    static TAG: LazyLock<[u8; 32]> = LazyLock::new(|| sha256(b"BIP0340/challenge"));
    sha256([*TAG, *TAG, GENERATOR_X, GENERATOR_X, *digest].as_flattened())
}

/// One transaction's shared hashes. They hold for as long as only unlocking scripts and
/// witnesses change, so one value serves every signature.
#[derive(Debug)]
pub(crate) enum Sighashes {
    Layer(Box<layer::Hashes>),
    Bitcoin(Box<BitcoinHashes>),
    Cash(Box<digest::Hashes>),
}

impl Sighashes {
    /// `prevouts` are the outputs that the inputs spend, one each, in order.
    pub(crate) fn new(target: Target, transaction: &Transaction, prevouts: &[TxOut]) -> Sighashes {
        match target {
            Target::BitcoinCash => Sighashes::Cash(digest::Hashes::new(prevouts).into()),
            Target::OpCatLayer => {
                Sighashes::Layer(layer::Hashes::new(transaction, prevouts).into())
            }
            Target::Tapscript => {
                Sighashes::Bitcoin(BitcoinHashes::new(transaction, prevouts).into())
            }
        }
    }

    pub(crate) fn target(&self) -> Target {
        match self {
            Sighashes::Layer(_) => Target::OpCatLayer,
            Sighashes::Bitcoin(_) => Target::Tapscript,
            Sighashes::Cash(_) => Target::BitcoinCash,
        }
    }

    pub(crate) fn layer(&self) -> Option<&layer::Hashes> {
        match self {
            Sighashes::Layer(hashes) => Some(hashes),
            Sighashes::Bitcoin(_) | Sighashes::Cash(_) => None,
        }
    }

    pub(crate) fn cash(&self) -> Option<&digest::Hashes> {
        match self {
            Sighashes::Cash(hashes) => Some(hashes),
            Sighashes::Layer(_) | Sighashes::Bitcoin(_) => None,
        }
    }

    /// What a signature signs in a bare script on OP_CAT Layer, in `leaf` on Bitcoin, or in the
    /// `redeem_script` on Bitcoin Cash. There the type must have [`FORK_ID`].
    pub(crate) fn script_digest(
        &mut self,
        transaction: &Transaction,
        index: usize,
        sighash_type: u8,
        leaf: Option<TapLeafHash>,
        redeem_script: &[u8],
    ) -> Option<[u8; 32]> {
        match self {
            Sighashes::Cash(hashes) => (sighash_type & FORK_ID != 0)
                .then(|| hashes.digest(transaction, index, redeem_script, sighash_type)),
            Sighashes::Layer(hashes) => Some(hashes.digest(transaction, index, sighash_type)),
            Sighashes::Bitcoin(hashes) => {
                hashes.taproot(index, sighash_type, Some((leaf?, NO_SEPARATOR)), None)
            }
        }
    }
}

/// Bitcoin's three digests. Each method panics unless `index` is one of the inputs.
#[derive(Debug)]
pub(crate) struct BitcoinHashes {
    cache: SighashCache<bitcoin::Transaction>,
    prevouts: Vec<bitcoin::TxOut>,
}

impl BitcoinHashes {
    pub(crate) fn new(transaction: &Transaction, prevouts: &[TxOut]) -> BitcoinHashes {
        BitcoinHashes {
            cache: SighashCache::new(transaction.to_bitcoin_unsigned()),
            prevouts: prevouts.iter().map(TxOut::to_bitcoin).collect(),
        }
    }

    /// The digest from before segwit, for a `script` with no separators.
    pub(crate) fn legacy(&self, index: usize, script: &[u8], sighash_type: u8) -> [u8; 32] {
        self.cache
            .legacy_signature_hash(index, Script::from_bytes(script), sighash_type.into())
            .expect("the input exists")
            .to_byte_array()
    }

    /// BIP-143's digest.
    pub(crate) fn segwit(&mut self, index: usize, script: &[u8], sighash_type: u8) -> [u8; 32] {
        let mut preimage: Vec<u8> = Vec::with_capacity(160 + script.len());
        self.cache
            .segwit_v0_encode_signing_data_to(
                &mut preimage,
                index,
                Script::from_bytes(script),
                self.prevouts[index].value,
                EcdsaSighashType::from_consensus(sighash_type.into()),
            )
            .expect("the input exists");
        // Consensus signs an undefined type byte as it is, where the library writes a defined one.
        let type_offset: usize = preimage.len() - 4;
        preimage[type_offset] = sighash_type;
        hash256(&preimage)
    }

    /// BIP-341's digest, for a key path or for a leaf and its last separator's position. There is
    /// none for an undefined type, or for `SINGLE` with no output at `index`.
    pub(crate) fn taproot(
        &mut self,
        index: usize,
        sighash_type: u8,
        leaf: Option<(TapLeafHash, u32)>,
        annex: Option<&[u8]>,
    ) -> Option<[u8; 32]> {
        let annex: Option<Annex<'_>> = annex.map(Annex::new).transpose().ok()?;
        let kind: TapSighashType = TapSighashType::from_consensus_u8(sighash_type).ok()?;
        let prevouts: Prevouts<'_, bitcoin::TxOut> = Prevouts::All(&self.prevouts);
        let digest = self.cache.taproot_signature_hash(index, &prevouts, annex, leaf, kind);
        digest.ok().map(Hash::to_byte_array)
    }
}
