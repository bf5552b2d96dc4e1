//! Numbers on the stack, and the opcodes of arithmetic.

use dashu_int::IBig;
use dashu_int::ops::{Abs, BitTest};

use super::machine::{Machine, Outcome};
use super::stack::Item;
use crate::chain::ScriptError;
use crate::script::{number, op};

const SIGN: u8 = 0x80;

/// As `number::decode`, with no allocation for up to eight bytes.
#[inline]
pub(super) fn decode(bytes: &[u8]) -> IBig {
    if !(1..=8).contains(&bytes.len()) {
        return number::decode(bytes);
    }
    let raw: u64 = bytes.iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte));
    let sign: u64 = u64::from(SIGN) << (8 * (bytes.len() - 1));
    let magnitude: i64 = (raw & !sign).cast_signed();
    IBig::from(if raw & sign == 0 { magnitude } else { -magnitude })
}

impl Machine<'_> {
    #[inline]
    pub(super) fn number(&self, bytes: &[u8], max_size: usize) -> Outcome<IBig> {
        if bytes.len() > max_size {
            Err(ScriptError::NumberSize)
        } else if !number::is_minimal(bytes) && self.is_standard() {
            Err(ScriptError::NonMinimalNumber)
        } else {
            Ok(decode(bytes))
        }
    }

    #[inline]
    pub(super) fn pop_number(&mut self) -> Outcome<IBig> {
        let item: Item<'_> = self.pop()?;
        self.number(&item, if self.dialect.has_big_items { usize::MAX } else { 4 })
    }

    /// A position or size. One too large for the host is too large for any use.
    #[inline]
    pub(super) fn pop_count(&mut self, max_size: usize) -> Outcome<usize> {
        let item: Item<'_> = self.pop()?;
        let count: IBig = self.number(&item, max_size)?;
        if count < IBig::ZERO {
            return Err(ScriptError::OutOfRange);
        }
        Ok(count.try_into().unwrap_or(usize::MAX))
    }

    #[inline]
    pub(super) fn push_small(&mut self, value: i64) -> Outcome {
        let magnitude: u64 = value.unsigned_abs();
        let Some(top_bit) = magnitude.checked_ilog2() else {
            return self.push(Item::Borrowed(&[]));
        };
        let last: usize = (top_bit as usize + 1) / 8;
        let sign: u128 = if value < 0 { u128::from(SIGN) << (8 * last) } else { 0 };
        self.push(Item::of_word(u128::from(magnitude) | sign, last + 1))
    }

    #[inline]
    pub(super) fn push_number(&mut self, value: &IBig) -> Outcome {
        match i64::try_from(value) {
            Ok(small) => self.push_small(small),
            Err(_) => {
                self.charge(value.bit_len() / 2)?;
                self.push(Item::Owned(number::encode(value)))
            }
        }
    }

    pub(super) fn unary(&mut self, opcode: u8) -> Outcome {
        let operand: IBig = self.pop_number()?;
        match opcode {
            op::ADD1 => self.push_number(&(operand + IBig::ONE)),
            op::SUB1 => self.push_number(&(operand - IBig::ONE)),
            op::NEGATE => self.push_number(&-operand),
            op::ABS => self.push_number(&operand.abs()),
            op::NOT => self.push_bool(operand.is_zero()),
            op::NOTZERO => self.push_bool(!operand.is_zero()),
            _ => Err(ScriptError::BadOpcode),
        }
    }

    pub(super) fn binary(&mut self, opcode: u8) -> Outcome {
        let right: IBig = self.pop_number()?;
        let left: IBig = self.pop_number()?;
        if matches!(opcode, op::MUL..=op::MOD) {
            self.charge((left.bit_len() / 64).saturating_mul(right.bit_len() / 64))?;
        }
        match opcode {
            op::ADD => self.push_number(&(left + right)),
            op::SUB => self.push_number(&(left - right)),
            op::MUL => self.push_number(&(left * right)),
            op::DIV | op::MOD if right.is_zero() => Err(ScriptError::DivisionByZero),
            op::DIV => self.push_number(&(left / right)),
            op::MOD => self.push_number(&(left % right)),
            op::MIN => self.push_number(&left.min(right)),
            op::MAX => self.push_number(&left.max(right)),
            op::BOOLAND => self.push_bool(!left.is_zero() && !right.is_zero()),
            op::BOOLOR => self.push_bool(!left.is_zero() || !right.is_zero()),
            op::NUMEQUAL => self.push_bool(left == right),
            op::NUMEQUALVERIFY => self.conclude(left == right, true, ScriptError::NotEqual),
            op::NUMNOTEQUAL => self.push_bool(left != right),
            op::LESSTHAN => self.push_bool(left < right),
            op::GREATERTHAN => self.push_bool(left > right),
            op::LESSTHANOREQUAL => self.push_bool(left <= right),
            op::GREATERTHANOREQUAL => self.push_bool(left >= right),
            _ => Err(ScriptError::BadOpcode),
        }
    }

    pub(super) fn within(&mut self) -> Outcome {
        let end: IBig = self.pop_number()?;
        let start: IBig = self.pop_number()?;
        let value: IBig = self.pop_number()?;
        self.push_bool((start..end).contains(&value))
    }
}
