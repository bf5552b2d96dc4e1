//! Transactions as bytes, and their sizes.

use bitcoin::hashes::Hash;
use bitcoin::{OutPoint, Txid};

use super::Features;
use super::token::Prefix;
use super::{Transaction, TxIn, TxOut};
use crate::Target;

/// Bytes that are not a transaction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The bytes end inside a field.
    #[error("the transaction is cut short in the field at byte {0}")]
    Truncated(usize),
    /// A count or length is not in its shortest form.
    #[error("the length at byte {0} of the transaction is not in its shortest form")]
    PaddedLength(usize),
    /// More bytes follow the transaction.
    #[error("the transaction ends at byte {0}, and more bytes follow")]
    Trailing(usize),
    /// Bitcoin's encoding is broken in another way.
    #[error("not a Bitcoin transaction: {0}")]
    Bitcoin(String),
}

pub(crate) fn varint_size(number: usize) -> usize {
    match number {
        0..0xfd => 1,
        0xfd..=0xffff => 3,
        0x1_0000..=0xffff_ffff => 5,
        _ => 9,
    }
}

/// The size of `length` bytes with the length before them.
pub(crate) fn prefixed_size(length: usize) -> usize {
    varint_size(length) + length
}

pub(crate) fn output_size(target: Target, output: &TxOut) -> usize {
    let Features { has_output_data: has_data, has_tokens, .. } = Features::of(target);
    if has_tokens {
        return 8 + prefixed_size(output.data.len() + output.script.len());
    }
    let data = if has_data { prefixed_size(output.data.len()) } else { 0 };
    8 + prefixed_size(output.script.len()) + data
}

/// The size of a witness whose items have these lengths.
pub(crate) fn stack_size(lengths: impl ExactSizeIterator<Item = usize>) -> usize {
    varint_size(lengths.len()) + lengths.map(prefixed_size).sum::<usize>()
}

pub(crate) fn base_size(target: Target, transaction: &Transaction) -> usize {
    let Transaction { inputs, outputs, .. } = transaction;
    8 + varint_size(inputs.len())
        + inputs.iter().map(|input| 40 + prefixed_size(input.script_sig.len())).sum::<usize>()
        + varint_size(outputs.len())
        + outputs.iter().map(|output| output_size(target, output)).sum::<usize>()
}

/// The witnesses' bytes, with the marker that announces them.
pub(crate) fn witness_size(target: Target, transaction: &Transaction) -> usize {
    let inputs: &[TxIn] = &transaction.inputs;
    // With no inputs the marker is written too, or the count would be taken for it.
    let marked: bool = inputs.is_empty() || inputs.iter().any(|input| !input.witness.is_empty());
    if !Features::of(target).has_witnesses || !marked {
        return 0;
    }
    2 + inputs.iter().map(|input| stack_size(input.witness.iter().map(Vec::len))).sum::<usize>()
}

pub(crate) fn write_varint(bytes: &mut Vec<u8>, number: usize) {
    let width: usize = varint_size(number) - 1;
    match width {
        0 => return bytes.push(number as u8),
        2 => bytes.push(0xfd),
        4 => bytes.push(0xfe),
        _ => bytes.push(0xff),
    }
    bytes.extend_from_slice(&(number as u64).to_le_bytes()[..width]);
}

pub(crate) fn write_prefixed(bytes: &mut Vec<u8>, item: &[u8]) {
    write_varint(bytes, item.len());
    bytes.extend_from_slice(item);
}

pub(crate) fn outpoint_bytes(outpoint: &OutPoint) -> [u8; 36] {
    let mut bytes: [u8; 36] = [0; 36];
    bytes[..32].copy_from_slice(outpoint.txid.as_byte_array());
    bytes[32..].copy_from_slice(&outpoint.vout.to_le_bytes());
    bytes
}

/// On Bitcoin Cash the token prefix and the script share one field.
pub(super) fn write_cash_output(bytes: &mut Vec<u8>, output: &TxOut) {
    bytes.extend(output.value.to_le_bytes());
    write_varint(bytes, output.data.len() + output.script.len());
    bytes.extend_from_slice(&output.data);
    bytes.extend_from_slice(&output.script);
}

/// The output whose field on the wire is `field`. As in a node, a malformed prefix stays in the
/// script, for the token rules to refuse.
pub(crate) fn cash_output(value: u64, field: &[u8]) -> TxOut {
    let script = Prefix::read(field).map_or(field, |(_, script)| script);
    TxOut { value, script: script.to_vec(), data: field[..field.len() - script.len()].to_vec() }
}

pub(crate) fn write_output(bytes: &mut Vec<u8>, target: Target, output: &TxOut) {
    if Features::of(target).has_tokens {
        return write_cash_output(bytes, output);
    }
    bytes.extend(output.value.to_le_bytes());
    write_prefixed(bytes, &output.script);
    if Features::of(target).has_output_data {
        write_prefixed(bytes, &output.data);
    }
}

/// All of a transaction on a chain with no witnesses, or the bytes that Bitcoin's txid hashes.
pub(crate) fn encode_without_witness(target: Target, transaction: &Transaction) -> Vec<u8> {
    let mut bytes: Vec<u8> = Vec::with_capacity(base_size(target, transaction));
    bytes.extend(transaction.version.to_le_bytes());
    write_varint(&mut bytes, transaction.inputs.len());
    for input in &transaction.inputs {
        bytes.extend(outpoint_bytes(&input.outpoint));
        write_prefixed(&mut bytes, &input.script_sig);
        bytes.extend(input.sequence.to_le_bytes());
    }
    write_varint(&mut bytes, transaction.outputs.len());
    for output in &transaction.outputs {
        write_output(&mut bytes, target, output);
    }
    bytes.extend(transaction.lock_time.to_le_bytes());
    bytes
}

pub(super) fn decode(target: Target, bytes: &[u8]) -> Result<Transaction, DecodeError> {
    let (transaction, end): (Transaction, usize) = match target {
        Target::OpCatLayer | Target::BitcoinCash => {
            let mut reader: Reader<'_> = Reader { bytes, next: 0 };
            (reader.transaction(&Features::of(target))?, reader.next)
        }
        Target::Tapscript => decode_bitcoin(bytes)?,
    };
    if end < bytes.len() { Err(DecodeError::Trailing(end)) } else { Ok(transaction) }
}

fn decode_bitcoin(bytes: &[u8]) -> Result<(Transaction, usize), DecodeError> {
    use bitcoin::consensus::{Decodable, encode::Error};
    let mut rest: &[u8] = bytes;
    let decoded: Result<bitcoin::Transaction, Error> = Decodable::consensus_decode(&mut rest);
    let end: usize = bytes.len() - rest.len();
    match decoded {
        Ok(transaction) => Ok((Transaction::from(&transaction), end)),
        Err(Error::Io(_)) => Err(DecodeError::Truncated(end)),
        Err(other) => Err(DecodeError::Bitcoin(format!("{other}, near byte {end}"))),
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    next: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8], DecodeError> {
        let taken: &[u8] =
            self.bytes[self.next..].get(..length).ok_or(DecodeError::Truncated(self.next))?;
        self.next += length;
        Ok(taken)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], DecodeError> {
        Ok(self.take(N)?.try_into().expect("`take` gives the length asked for"))
    }

    fn word(&mut self) -> Result<u32, DecodeError> {
        self.array().map(u32::from_le_bytes)
    }

    fn varint(&mut self) -> Result<usize, DecodeError> {
        let start: usize = self.next;
        let number: u64 = match self.array()? {
            [0xfd] => u16::from_le_bytes(self.array()?).into(),
            [0xfe] => self.word()?.into(),
            [0xff] => u64::from_le_bytes(self.array()?),
            [small] => small.into(),
        };
        let number: usize = number.try_into().map_err(|_| DecodeError::Truncated(start))?;
        let shortest: bool = varint_size(number) == self.next - start;
        if shortest { Ok(number) } else { Err(DecodeError::PaddedLength(start)) }
    }

    fn prefixed(&mut self) -> Result<Vec<u8>, DecodeError> {
        let length: usize = self.varint()?;
        self.take(length).map(<[u8]>::to_vec)
    }

    /// Grows as items are read, so a false count allocates nothing.
    fn list<T>(
        &mut self,
        item: impl Fn(&mut Self) -> Result<T, DecodeError>,
    ) -> Result<Vec<T>, DecodeError> {
        (0..self.varint()?).map(|_| item(self)).collect()
    }

    fn transaction(&mut self, features: &Features) -> Result<Transaction, DecodeError> {
        let version: u32 = self.word()?;
        let inputs: Vec<TxIn> = self.list(|reader| {
            Ok(TxIn {
                outpoint: OutPoint::new(Txid::from_byte_array(reader.array()?), reader.word()?),
                script_sig: reader.prefixed()?,
                sequence: reader.word()?,
                witness: Vec::new(),
            })
        })?;
        let outputs: Vec<TxOut> = self.list(|reader| {
            let value: u64 = u64::from_le_bytes(reader.array()?);
            if features.has_tokens {
                return Ok(cash_output(value, &reader.prefixed()?));
            }
            Ok(TxOut { value, script: reader.prefixed()?, data: reader.prefixed()? })
        })?;
        Ok(Transaction { version, inputs, outputs, lock_time: self.word()? })
    }
}
