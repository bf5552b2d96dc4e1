//! The opcodes that work on the stack, and what each costs beyond the price of any opcode.

use dashu_int::IBig;

use super::{MAX_SIZE, Run};
use crate::chain::ScriptError;
use crate::chain::vm::bytes::shift_left;
use crate::chain::vm::machine::{NOP1, NOP10, Outcome};
use crate::chain::vm::numbers::decode;
use crate::chain::vm::stack::Item;
use crate::script::number;
use crate::script::op::{self, cash};

impl Run<'_> {
    /// `signed` is the running code from its last separator on.
    #[inline]
    pub(super) fn execute(&mut self, opcode: u8, signed: &[u8]) -> Outcome {
        self.price_operands(opcode)?;
        match opcode {
            op::CHECKSIG..=op::CHECKMULTISIGVERIFY
            | cash::CHECKDATASIG
            | cash::CHECKDATASIGVERIFY => self.signature_opcode(opcode, signed)?,
            cash::LSHIFTNUM | cash::RSHIFTNUM | cash::LSHIFTBIN | cash::RSHIFTBIN => {
                self.shift(opcode)?;
            }
            cash::REVERSEBYTES => {
                let mut item = self.machine.pop()?;
                item.to_mut().reverse();
                self.machine.push(item)?;
            }
            cash::ACTIVEBYTECODE => self.machine.push(Item::copied(signed))?,
            cash::INPUTINDEX..=cash::OUTPUTTOKENAMOUNT => self.inspect(opcode)?,
            op::CHECKLOCKTIMEVERIFY | op::CHECKSEQUENCEVERIFY => self.machine.execute(opcode)?,
            NOP1..=NOP10 if !self.has_policy() => {}
            _ => self.machine.execute(opcode)?,
        }
        if self.length(0) > MAX_SIZE {
            return Err(ScriptError::BigItemSize);
        }
        self.budget.spend(self.price_of_results(opcode));
        Ok(())
    }

    /// The length of the item that has `depth` items above it, or 0 if there is none.
    fn length(&self, depth: usize) -> usize {
        self.machine.stack.iter().rev().nth(depth).map_or(0, |item| item.len())
    }

    fn price_operands(&mut self, opcode: u8) -> Outcome {
        match opcode {
            op::MUL..=op::MOD => self.budget.spend(self.length(0) * self.length(1)),
            op::RIPEMD160..=op::SHA256 => self.budget.hash(self.length(0), false),
            op::HASH160 | op::HASH256 => self.budget.hash(self.length(0), true),
            // A depth that is out of range fails the opcode itself.
            op::ROLL => self.budget.spend(u16::try_from(self.top_number()?).map_or(0, usize::from)),
            op::NUM2BIN if self.top_number()? > IBig::from(MAX_SIZE) => {
                return Err(ScriptError::BigItemSize);
            }
            _ => {}
        }
        Ok(())
    }

    fn top_number(&self) -> Outcome<IBig> {
        self.machine.top().map(|item| decode(item))
    }

    /// Each byte that an opcode pushes costs one, and two if it had to encode a number.
    fn price_of_results(&self, opcode: u8) -> usize {
        match opcode {
            op::NOP | op::VERIFY | NOP1..=NOP10 => 0,
            op::TOALTSTACK | op::DROP | op::DROP2 | op::NIP => 0,
            op::SWAP | op::SWAP2 | op::ROT => 0,
            op::IFDUP if !self.machine.top().is_ok_and(|top| number::is_true(top)) => 0,
            // These count as pushing a true, and then taking it.
            op::EQUALVERIFY | op::NUMEQUALVERIFY => 1,
            op::CHECKSIGVERIFY | op::CHECKMULTISIGVERIFY | cash::CHECKDATASIGVERIFY => 1,
            op::DUP2 | op::OVER2 | op::ROT2 | op::SPLIT => self.length(0) + self.length(1),
            op::DUP3 => self.length(0) + self.length(1) + self.length(2),
            op::ADD1 | op::SUB1 | op::NEGATE | op::ABS => 2 * self.length(0),
            op::ADD..=op::MOD | op::MIN | op::MAX => 2 * self.length(0),
            _ => self.length(0),
        }
    }

    fn shift(&mut self, opcode: u8) -> Outcome {
        // Past this, every bit of any item is shifted out, or the result is too long.
        const MAX_SHIFT: usize = 8 * MAX_SIZE + 1;
        let machine = &mut self.machine;
        let bits = machine.pop_count(usize::MAX)?.min(MAX_SHIFT);
        match opcode {
            cash::LSHIFTNUM => machine.pop_number().and_then(|n| machine.push_number(&(n << bits))),
            // It rounds down, where division rounds toward zero.
            cash::RSHIFTNUM => machine.pop_number().and_then(|n| machine.push_number(&(n >> bits))),
            _ => {
                let bits = if opcode == cash::LSHIFTBIN { bits as i64 } else { -(bits as i64) };
                let shifted = shift_left(&machine.pop()?, bits);
                machine.push(Item::Owned(shifted))
            }
        }
    }
}
