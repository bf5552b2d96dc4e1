//! One transaction type for every target.

use std::fmt;

use bitcoin::hashes::Hash;
use bitcoin::{Amount, OutPoint, ScriptBuf, Sequence, Txid, Witness, absolute};
use serde::{Deserialize, Serialize};

use super::Features;
use super::token::Prefix;
use super::wire::{self, DecodeError};
use super::{layer, standard};
use crate::Target;
use crate::hash::hash256;

/// The most satoshis that there can be, on any chain.
pub const MAX_MONEY: u64 = 21_000_000 * 100_000_000;

/// A transaction. Its fields are public so that a test can tamper with any of them.
///
/// Only Bitcoin has witnesses, and it has no output data. A target's encoding leaves out
/// the field that it lacks, and providers refuse a transaction that fills it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Transaction {
    /// The version. Relative time locks need 2 or more.
    pub version: u32,
    /// The coins that it spends.
    pub inputs: Vec<TxIn>,
    /// The coins that it creates.
    pub outputs: Vec<TxOut>,
    /// The height, or from 500,000,000 up the time, after which it may be mined.
    pub lock_time: u32,
}

/// An input of a [`Transaction`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TxIn {
    /// The output that it spends.
    pub outpoint: OutPoint,
    /// The unlocking script.
    pub script_sig: Vec<u8>,
    /// The sequence number, which holds any relative time lock.
    pub sequence: u32,
    /// The witness, bottom item first. Tapscript only.
    pub witness: Vec<Vec<u8>>,
}

/// An output of a [`Transaction`].
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TxOut {
    /// The amount in satoshis.
    pub value: u64,
    /// The locking script.
    #[serde(with = "hex")]
    pub script: Vec<u8>,
    /// On OP_CAT Layer, bytes that are stored and never executed. On Bitcoin Cash, its encoded
    /// [tokens](TxOut::token).
    #[serde(with = "hex", default, skip_serializing_if = "Vec::is_empty")]
    pub data: Vec<u8>,
}

/// An output, and where to find it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Coin {
    /// The transaction that created it, and its index there.
    pub outpoint: OutPoint,
    /// Its value, script and data.
    pub output: TxOut,
}

impl Transaction {
    /// A version 2 transaction with no lock time.
    pub fn new(inputs: Vec<TxIn>, outputs: Vec<TxOut>) -> Transaction {
        Transaction { version: 2, inputs, outputs, lock_time: 0 }
    }

    /// Reads the bytes that `target`'s nodes exchange.
    ///
    /// # Errors
    /// If `bytes` are not exactly one transaction in its shortest encoding.
    pub fn from_bytes(target: Target, bytes: &[u8]) -> Result<Transaction, DecodeError> {
        wire::decode(target, bytes)
    }

    /// The bytes that `target`'s nodes exchange.
    pub fn to_bytes(&self, target: Target) -> Vec<u8> {
        match target {
            Target::OpCatLayer | Target::BitcoinCash => wire::encode_without_witness(target, self),
            Target::Tapscript => bitcoin::consensus::serialize(&self.to_bitcoin()),
        }
    }

    /// The transaction's id. Except with segwit, it changes until every input is signed.
    pub fn txid(&self, target: Target) -> Txid {
        match target {
            Target::OpCatLayer => layer::txid(self),
            Target::Tapscript | Target::BitcoinCash => {
                Txid::from_byte_array(hash256(&wire::encode_without_witness(target, self)))
            }
        }
    }

    /// The length of [`to_bytes`](Transaction::to_bytes).
    pub fn size(&self, target: Target) -> usize {
        wire::base_size(target, self) + wire::witness_size(target, self)
    }

    /// Four units for each byte, but one for each byte of witness.
    pub fn weight(&self, target: Target) -> usize {
        4 * wire::base_size(target, self) + wire::witness_size(target, self)
    }

    /// The size that fees are paid on: a quarter of the weight, rounded up.
    pub fn vsize(&self, target: Target) -> usize {
        self.weight(target).div_ceil(4)
    }

    /// The bytes whose double SHA-256 a signature of `input` signs on OP_CAT Layer. There are none
    /// unless that input exists, and `prevouts` has the output that each input spends.
    pub fn layer_preimage(
        &self,
        prevouts: &[TxOut],
        input: usize,
        sighash_type: u8,
    ) -> Option<[u8; layer::PREIMAGE_SIZE]> {
        (prevouts.len() == self.inputs.len() && input < prevouts.len())
            .then(|| layer::Hashes::new(self, prevouts).preimage(self, input, sighash_type))
    }

    /// The same transaction in the `bitcoin` crate's type, which has no output data.
    pub fn to_bitcoin(&self) -> bitcoin::Transaction {
        self.to_bitcoin_with(|input| bitcoin::TxIn {
            script_sig: ScriptBuf::from_bytes(input.script_sig.clone()),
            witness: Witness::from_slice(&input.witness),
            ..input.to_bitcoin_unsigned()
        })
    }

    /// Describes a field that is filled although `target` lacks it.
    pub(crate) fn foreign_field(&self, target: Target) -> Option<String> {
        if !Features::of(target).has_witnesses
            && let Some(index) = self.inputs.iter().position(|input| !input.witness.is_empty())
        {
            let chain = target.spec().title;
            return Some(format!("input {index} has a witness, which {chain}'s inputs lack"));
        }
        let describe = |(index, output): (usize, &TxOut)| {
            Some(format!("output {index} {}", output.foreign_data(target)?))
        };
        self.outputs.iter().enumerate().find_map(describe)
    }

    /// Without unlocking scripts and witnesses, as signatures and PSBTs see it.
    pub(crate) fn to_bitcoin_unsigned(&self) -> bitcoin::Transaction {
        self.to_bitcoin_with(TxIn::to_bitcoin_unsigned)
    }

    fn to_bitcoin_with(&self, input: impl Fn(&TxIn) -> bitcoin::TxIn) -> bitcoin::Transaction {
        bitcoin::Transaction {
            version: bitcoin::transaction::Version(self.version.cast_signed()),
            lock_time: absolute::LockTime::from_consensus(self.lock_time),
            input: self.inputs.iter().map(input).collect(),
            output: self.outputs.iter().map(TxOut::to_bitcoin).collect(),
        }
    }
}

impl From<&bitcoin::Transaction> for Transaction {
    fn from(transaction: &bitcoin::Transaction) -> Transaction {
        let input = |input: &bitcoin::TxIn| TxIn {
            outpoint: input.previous_output,
            script_sig: input.script_sig.to_bytes(),
            sequence: input.sequence.0,
            witness: input.witness.to_vec(),
        };
        Transaction {
            version: transaction.version.0.cast_unsigned(),
            inputs: transaction.input.iter().map(input).collect(),
            outputs: transaction.output.iter().map(TxOut::from).collect(),
            lock_time: transaction.lock_time.to_consensus_u32(),
        }
    }
}

impl TxIn {
    /// Leaves the lock time in force and sets no relative lock.
    pub const DEFAULT_SEQUENCE: u32 = 0xffff_fffd;
    /// Switches the lock time off, when every input has it.
    pub const FINAL_SEQUENCE: u32 = u32::MAX;

    /// An unsigned input with the [default sequence](TxIn::DEFAULT_SEQUENCE).
    pub fn new(outpoint: OutPoint) -> TxIn {
        let sequence: u32 = TxIn::DEFAULT_SEQUENCE;
        TxIn { outpoint, script_sig: Vec::new(), sequence, witness: Vec::new() }
    }

    fn to_bitcoin_unsigned(&self) -> bitcoin::TxIn {
        bitcoin::TxIn {
            previous_output: self.outpoint,
            sequence: Sequence(self.sequence),
            ..bitcoin::TxIn::default()
        }
    }
}

impl TxOut {
    /// An output with no data.
    pub fn new(value: u64, script: impl Into<Vec<u8>>) -> TxOut {
        TxOut { value, script: script.into(), data: Vec::new() }
    }

    /// Describes data that `target`'s outputs cannot have.
    pub(crate) fn foreign_data(&self, target: Target) -> Option<String> {
        let features = Features::of(target);
        if self.data.is_empty() || features.has_output_data {
            return None;
        } else if !features.has_tokens {
            return Some("has data, which Bitcoin's outputs lack".to_owned());
        }
        let why = match Prefix::read(&self.data) {
            Ok((_, [])) => return None,
            Ok(_) => "has more bytes after it",
            Err(why) => why,
        };
        Some(format!("has a token prefix that {why}"))
    }

    /// The least value at which `target`'s nodes relay an output with this script.
    pub fn dust_limit(&self, target: Target) -> u64 {
        const DUST_RATE: u64 = 3;
        const LEGACY_SPEND: usize = 148;
        const UNSPENDABLE_SIZE: usize = 10_001;
        // Bitcoin prices an output together with a typical input that would spend it.
        let spend: usize =
            if standard::witness_program(&self.script).is_some() { 67 } else { LEGACY_SPEND };
        if standard::is_data_carrier(&self.script) {
            return 0;
        }
        match target {
            Target::OpCatLayer if standard::is_sealed_carrier(&self.script) => 0,
            Target::OpCatLayer => 1,
            Target::Tapscript | Target::BitcoinCash if self.script.len() >= UNSPENDABLE_SIZE => 0,
            Target::BitcoinCash => {
                DUST_RATE * (wire::output_size(target, self) + LEGACY_SPEND) as u64
            }
            Target::Tapscript => DUST_RATE * (wire::output_size(target, self) + spend) as u64,
        }
    }

    /// The same output in the `bitcoin` crate's type, which has no data.
    pub fn to_bitcoin(&self) -> bitcoin::TxOut {
        bitcoin::TxOut {
            value: Amount::from_sat(self.value),
            script_pubkey: ScriptBuf::from_bytes(self.script.clone()),
        }
    }
}

impl From<&bitcoin::TxOut> for TxOut {
    fn from(output: &bitcoin::TxOut) -> TxOut {
        TxOut::new(output.value.to_sat(), output.script_pubkey.to_bytes())
    }
}

impl fmt::Debug for TxIn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("TxIn")
            .field("outpoint", &format_args!("{}", self.outpoint))
            .field("script_sig", &hex::encode(&self.script_sig))
            .field("sequence", &format_args!("{:#010x}", self.sequence))
            .field("witness", &self.witness.iter().map(hex::encode).collect::<Vec<String>>())
            .finish()
    }
}

impl fmt::Debug for TxOut {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("TxOut")
            .field("value", &self.value)
            .field("script", &hex::encode(&self.script))
            .field("data", &hex::encode(&self.data))
            .finish()
    }
}
