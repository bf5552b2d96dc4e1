//! The opcodes that work on byte strings.

use bitcoin::hashes::{Hash, sha1};

use super::machine::{Machine, Outcome};
use super::numbers::decode;
use super::stack::Item;
use crate::chain::ScriptError;
use crate::hash::{hash160, hash256, ripemd160, sha256};
use crate::script::{number, op};

/// The work of hashing one byte.
pub(super) const HASH_WORK: usize = 5;

impl<'a> Machine<'a> {
    /// `OP_CAT` to `OP_EQUALVERIFY`, and the shifts.
    pub(super) fn bytewise(&mut self, opcode: u8) -> Outcome {
        match opcode {
            op::CAT => {
                let (second, first): (Item<'a>, Item<'a>) = (self.pop()?, self.pop()?);
                self.check_item_size(first.len() + second.len())?;
                self.push(match first {
                    Item::Owned(mut bytes) => {
                        bytes.extend_from_slice(&second);
                        Item::Owned(bytes)
                    }
                    first => Item::joined(&first, &second),
                })
            }
            op::SPLIT => {
                let position: usize = self.pop_count(usize::MAX)?;
                let (head, tail): (Item<'a>, Item<'a>) = match self.pop()? {
                    whole if position > whole.len() => return Err(ScriptError::OutOfRange),
                    Item::Borrowed(whole) => {
                        (Item::Borrowed(&whole[..position]), Item::Borrowed(&whole[position..]))
                    }
                    whole => (Item::copied(&whole[..position]), Item::copied(&whole[position..])),
                };
                self.push(head).and_then(|()| self.push(tail))
            }
            op::NUM2BIN => {
                let width: usize = self.pop_count(usize::MAX)?;
                let operand: Item<'a> = self.pop()?;
                self.check_room(width)?;
                let padded: Option<Vec<u8>> = number::encode_padded(&decode(&operand), width);
                self.push(Item::Owned(padded.ok_or(ScriptError::DoesNotFit)?))
            }
            op::BIN2NUM => self.pop().and_then(|operand| self.push_number(&decode(&operand))),
            op::SIZE => self.push_small(self.top()?.len() as i64),
            op::INVERT => {
                let mut item: Item<'a> = self.pop()?;
                item.to_mut().iter_mut().for_each(|byte| *byte = !*byte);
                self.push(item)
            }
            op::AND => self.combine(|left, right| left & right),
            op::OR => self.combine(|left, right| left | right),
            op::XOR => self.combine(|left, right| left ^ right),
            op::EQUAL | op::EQUALVERIFY => {
                let equal: bool = *self.pop()? == *self.pop()?;
                self.conclude(equal, opcode == op::EQUALVERIFY, ScriptError::NotEqual)
            }
            op::LSHIFT | op::RSHIFT => {
                let bits: usize = self.pop_count(4)?;
                let operand: Item<'a> = self.pop()?;
                self.charge(2 * operand.len())?;
                let bits: i64 = if opcode == op::LSHIFT { bits as i64 } else { -(bits as i64) };
                self.push(Item::Owned(shift_left(&operand, bits)))
            }
            _ => Err(ScriptError::BadOpcode),
        }
    }

    fn combine(&mut self, operation: impl Fn(u8, u8) -> u8) -> Outcome {
        let right: Item<'a> = self.pop()?;
        let mut left: Item<'a> = self.pop()?;
        if left.len() != right.len() {
            return Err(ScriptError::SizeMismatch);
        }
        left.to_mut()
            .iter_mut()
            .zip(right.iter())
            .for_each(|(left, right)| *left = operation(*left, *right));
        self.push(left)
    }

    pub(super) fn hash(&mut self, opcode: u8) -> Outcome {
        let operand: Item<'a> = self.pop()?;
        self.charge(HASH_WORK * (operand.len() + 128))?;
        self.push(match opcode {
            op::RIPEMD160 => Item::copied(&ripemd160(&operand)),
            op::SHA1 => Item::copied(sha1::Hash::hash(&operand).as_byte_array()),
            op::SHA256 => Item::copied(&sha256(&operand)),
            op::HASH160 => Item::copied(&hash160(&operand)),
            _ => Item::copied(&hash256(&operand)),
        })
    }
}

/// Shifts a big-endian bit string within its size; to the right if `bits` is negative.
pub(super) fn shift_left(bytes: &[u8], bits: i64) -> Vec<u8> {
    let byte = |at: i64| usize::try_from(at).ok().and_then(|at| bytes.get(at)).map_or(0, |b| *b);
    let (whole, part): (i64, i64) = (bits.div_euclid(8), bits.rem_euclid(8));
    (whole..whole + bytes.len() as i64)
        .map(|at| (u16::from_be_bytes([byte(at), byte(at + 1)]) << part).to_be_bytes()[0])
        .collect()
}
