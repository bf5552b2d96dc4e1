//! What each opcode demands of its operands, and what it makes of them.

use super::{Check, Machine, Path};
use crate::check::prove::Unproved;
use crate::check::prove::spend::List;
use crate::check::prove::terms::{Hash, Term, bytes, cat, int};
use crate::check::shuffles::shuffle;
use crate::ir::{Direction, Gate};
use crate::script::op::{self, cash};

/// The furthest that a number is moved, in bits.
const MAX_NUMBER_SHIFT: usize = 4_096;

impl<'a> Machine<'a> {
    pub(super) fn execute(&mut self, path: &mut Path<'a>, opcode: u8) -> Result<(), Unproved> {
        match opcode {
            op::NOP => {}
            op::VERIFY => {
                let item = self.pop(path);
                self.demand(path, item.signed().truth());
            }
            op::PICK | op::ROLL => self.choose(path, opcode == op::ROLL)?,
            op::TOALTSTACK..=op::TUCK => self.shuffle(path, opcode),
            cash::LSHIFTNUM | cash::RSHIFTNUM => {
                let (count, number) = (self.count(path, None), self.number(path));
                if !count.le(MAX_NUMBER_SHIFT).is_true() {
                    return Err(Unproved::unmodelled("a number that is shifted by any count"));
                }
                let to = if opcode == cash::LSHIFTNUM { Direction::Left } else { Direction::Right };
                self.push(path, number.shifted(to, count, 1).encoded());
            }
            op::CAT..=op::EQUALVERIFY | op::LSHIFT | op::RSHIFT | cash::REVERSEBYTES => {
                self.bytewise(path, opcode);
            }
            op::ADD1..=op::WITHIN => self.arithmetic(path, opcode),
            op::RIPEMD160..=op::HASH256 => {
                let mut item = self.pop(path);
                if opcode != op::RIPEMD160 {
                    path.hashed.push(item);
                    item = item.sha256();
                }
                path.stack.push(match opcode {
                    op::SHA256 => item,
                    op::HASH256 => item.sha256(),
                    _ => item.hashed(Hash::Ripemd160),
                });
            }
            op::CHECKLOCKTIMEVERIFY | op::CHECKSEQUENCEVERIFY => self.wait(path, opcode),
            cash::INPUTINDEX..=cash::OUTPUTTOKENAMOUNT => self.inspect(path, opcode),
            _ => self.check_signature(path, opcode),
        }
        Ok(())
    }

    fn push(&self, path: &mut Path<'a>, item: Term) {
        self.limit_size(path, item);
        path.stack.push(item);
    }

    /// Ends an opcode that has a `VERIFY` form.
    fn conclude(&self, path: &mut Path<'a>, holds: Term, verifies: bool) {
        if verifies { self.demand(path, holds) } else { path.stack.push(holds.encoded()) }
    }

    fn read_number(&self, path: &mut Path<'a>, item: Term, most: Option<usize>) -> Term {
        if self.spend.rules.needs_minimal_numbers {
            self.demand(path, item.is_minimal());
        }
        most.into_iter().for_each(|most| self.demand(path, item.len().le(most)));
        item.signed()
    }

    fn number(&mut self, path: &mut Path<'a>) -> Term {
        let item = self.pop(path);
        self.read_number(path, item, self.spend.rules.operand_bytes)
    }

    /// A number that must not be negative, of at most `most` bytes.
    fn count(&mut self, path: &mut Path<'a>, most: Option<usize>) -> Term {
        let item = self.pop(path);
        let count = self.read_number(path, item, most);
        self.demand(path, count.ge(0));
        count.greatest(0)
    }

    fn shuffle(&mut self, path: &mut Path<'a>, opcode: u8) {
        let (count, left) = match opcode {
            op::TOALTSTACK => {
                let item = self.pop(path);
                return path.alt_stack.push(item);
            }
            op::FROMALTSTACK => {
                let item = path.alt_stack.pop();
                path.stack.extend(item);
                return self.demand(path, int(item.is_some()));
            }
            _ => shuffle(opcode).expect("any other that is known only moves items"),
        };
        self.reach(path, count);
        let taken = path.stack.split_off(path.stack.len() - count);
        path.stack.extend(left.iter().map(|at| taken[*at]));
    }

    /// `OP_PICK` and `OP_ROLL`. A depth that is computed makes each item within reach a choice.
    fn choose(&mut self, path: &mut Path<'a>, removes: bool) -> Result<(), Unproved> {
        let depth = self.count(path, Some(4));
        let unbounded = || Unproved::unmodelled("a choice among items that has no bound");
        let most = Machine::deepest(path, depth).ok_or_else(unbounded)?;
        let least = depth.as_count().unwrap_or(0);
        if self.hostile.is_none() {
            self.demand(path, depth.lt(path.stack.len()));
            if least < most && most >= path.stack.len() {
                return Err(unbounded());
            }
        }
        let drawn = path.drawn;
        self.reach(path, most + 1);
        path.may_be_shorter |= least < most && path.drawn > drawn;
        let top = path.stack.len() - 1;
        let chosen = (least..most).rev().fold(path.stack[top - most], |deeper, at| {
            depth.is(at).choose(path.stack[top - at], deeper)
        });
        if removes {
            for at in (0..most).rev() {
                let (upper, lower) = (path.stack[top - at], path.stack[top - at - 1]);
                path.stack[top - at - 1] = depth.le(at).choose(lower, upper);
            }
            path.stack.pop();
        }
        path.stack.push(chosen);
        Ok(())
    }

    fn bytewise(&mut self, path: &mut Path<'a>, opcode: u8) {
        let count = match opcode {
            op::SPLIT | op::NUM2BIN => self.count(path, None),
            op::LSHIFT | op::RSHIFT => self.count(path, self.spend.rules.shift_bytes),
            _ => int(0),
        };
        let item = self.pop(path);
        let result = match opcode {
            op::CAT => cat([self.pop(path), item]),
            op::SPLIT => {
                self.demand(path, count.le(item.len()));
                return path.stack.extend([item.take(count), item.skip(count)]);
            }
            op::NUM2BIN => {
                self.demand(path, item.signed().width().le(count));
                item.signed().padded(count)
            }
            op::BIN2NUM => item.signed().encoded(),
            op::SIZE => return path.stack.extend([item, item.len().encoded()]),
            op::INVERT => (-item.unsigned() - 1).little(item.len()),
            op::AND | op::OR | op::XOR => {
                let other = self.pop(path);
                self.demand(path, other.len().is(item.len()));
                other.bitwise([Gate::And, Gate::Or, Gate::Xor][usize::from(opcode - op::AND)], item)
            }
            op::LSHIFT => item.slid(Direction::Left, count),
            op::RSHIFT => item.slid(Direction::Right, count),
            cash::REVERSEBYTES => item.reversed(),
            _ => {
                let is_equal = self.pop(path).is(item);
                return self.conclude(path, is_equal, opcode == op::EQUALVERIFY);
            }
        };
        self.push(path, result);
    }

    fn arithmetic(&mut self, path: &mut Path<'a>, opcode: u8) {
        let b = self.number(path);
        let a = if opcode >= op::ADD { self.number(path) } else { b };
        if let op::DIV | op::MOD = opcode {
            self.demand(path, b.truth());
        }
        let result = match opcode {
            op::ADD1 => a + 1,
            op::SUB1 => a - 1,
            op::NEGATE => -a,
            op::ABS => a.abs(),
            op::NOT => a.is(0),
            op::NOTZERO => a.truth(),
            op::ADD => (a + b).held(),
            op::SUB => (a - b).held(),
            op::MUL => a * b,
            op::DIV => a / b,
            op::MOD => a % b,
            op::BOOLAND => a & b,
            op::BOOLOR => a | b,
            op::NUMEQUAL => a.is(b),
            op::NUMEQUALVERIFY => return self.demand(path, a.is(b)),
            op::NUMNOTEQUAL => !a.is(b),
            op::LESSTHAN => a.lt(b),
            op::GREATERTHAN => b.lt(a),
            op::LESSTHANOREQUAL => a.le(b),
            op::GREATERTHANOREQUAL => a.ge(b),
            op::MIN => a.least(b),
            op::MAX => a.greatest(b),
            _ => self.number(path).within(a, b - 1),
        };
        self.push(path, result.encoded());
    }

    /// BIP-65 and BIP-112.
    fn wait(&mut self, path: &mut Path<'a>, opcode: u8) {
        const FIRST_TIME: u32 = 500_000_000;
        let item = self.pop(path);
        path.stack.push(item);
        let (wanted, spend) = (self.read_number(path, item, Some(5)), self.spend);
        let (time, sequence) = (spend.lock_time, spend.sequence);
        let is_met = if opcode == op::CHECKLOCKTIMEVERIFY {
            let is_same_kind = wanted.lt(FIRST_TIME).is(time.lt(FIRST_TIME));
            is_same_kind & wanted.le(time) & !sequence.is(u32::MAX)
        } else {
            let is_on = spend.version.ge(2) & sequence.bits(31, 1).is(0);
            let is_same_kind = wanted.bits(22, 1).is(sequence.bits(22, 1));
            wanted.bits(31, 1) | is_on & is_same_kind & wanted.bits(0, 16).le(sequence.bits(0, 16))
        };
        self.demand(path, wanted.ge(0) & is_met);
    }

    fn inspect(&mut self, path: &mut Path<'a>, opcode: u8) {
        let spend = self.spend;
        let item = match opcode {
            cash::INPUTINDEX => spend.index.encoded(),
            cash::TXINPUTCOUNT => spend.count(List::Inputs).encoded(),
            cash::TXOUTPUTCOUNT => spend.count(List::Outputs).encoded(),
            cash::TXLOCKTIME => spend.lock_time.encoded(),
            _ => {
                let (at, list) = (self.count(path, None), List::read_by(opcode));
                self.demand(path, at.lt(spend.count(list)));
                let part = spend.read(opcode, at);
                if part.is_string() { part } else { part.encoded() }
            }
        };
        path.stack.push(item);
    }

    /// An empty signature is false. Any other must be valid.
    fn check_signature(&mut self, path: &mut Path<'a>, opcode: u8) {
        let (key, rules) = (self.pop(path), self.spend.rules);
        let message = (opcode >= op::CHECKSIGFROMSTACK).then(|| self.pop(path));
        let check = Check { signature: self.pop(path), message, key };
        let is_offered = !check.signature.is(bytes([]));
        self.demand(path, is_offered.choose(rules.passes(check), rules.takes_key(key)));
        path.checks.push(check);
        self.conclude(
            path,
            is_offered,
            matches!(opcode, op::CHECKSIGVERIFY | op::CHECKSIGFROMSTACKVERIFY),
        );
    }
}
