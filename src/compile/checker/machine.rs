//! Runs a script on a stack of symbols.

use rustc_hash::FxHashSet;

use super::symbols::{Form, Symbol};
use super::{Expected, Mismatch};
use crate::artifact::program::Code;
use crate::compile::lir::{Graph, Id, Routine, Scope};
use crate::compile::schedule::Schedule;
use crate::script::op::{self, cash};

/// A block that is running.
struct Frame {
    duty: usize,
    evaluated: FxHashSet<Symbol>,
    /// The conditions that it has branched on.
    branches_seen: FxHashSet<Symbol>,
}

/// An `OP_IF` that has not ended.
struct Open {
    condition: Symbol,
    /// Whether the running side is the one for a true condition.
    is_true_side: bool,
    duties: [usize; 2],
    /// The stacks at the `OP_IF`, or after `OP_ELSE` those that the first side left.
    other: [Vec<Symbol>; 2],
    has_else: bool,
}

struct Machine<'a> {
    lir: &'a Graph,
    expected: Expected,
    schedule: &'a Schedule,
    stack: Vec<Symbol>,
    alt: Vec<Symbol>,
    frames: Vec<Frame>,
    open: Vec<Open>,
    /// The position of the running opcode.
    at: usize,
}

pub(super) fn run(lir: &Graph, expected: Expected, schedule: &Schedule) -> Result<(), Mismatch> {
    let root = expected.duties.len() - 1;
    let mut machine = Machine {
        lir,
        expected,
        schedule,
        stack: vec![],
        alt: vec![],
        frames: vec![],
        open: vec![],
        at: 0,
    };
    machine.slide_under(&schedule.items);
    machine.enter(root);
    for instruction in &schedule.instructions {
        match &instruction.code {
            Code::Push(bytes) => machine.push(Form::Bytes(bytes.clone())),
            Code::Hole(index) => machine.push(Form::Unknown(
                *schedule.holes.get(*index).ok_or(Mismatch::Forbidden(machine.at))?,
            )),
            Code::Op(opcode) => machine.opcode(*opcode)?,
        }
        machine.at += 1;
    }
    if machine.stack.len() != 1 || !machine.open.is_empty() {
        return Err(Mismatch::Unclean);
    }
    if machine.expected.symbols.bytes(machine.stack[0]) != Some(&[1]) {
        machine.evaluate(op::VERIFY, 1)?;
    }
    machine.leave()
}

impl Machine<'_> {
    fn push(&mut self, form: Form) {
        self.stack.push(self.expected.symbols.symbol(form));
    }

    fn slide_under(&mut self, items: &[Id]) {
        let items = items.iter().map(|item| self.expected.symbols.symbol(Form::Unknown(*item)));
        self.stack.splice(0..0, items);
    }

    fn pop(&mut self, count: usize) -> Result<Vec<Symbol>, Mismatch> {
        let rest = self.stack.len().checked_sub(count).ok_or(Mismatch::Underflow(self.at))?;
        Ok(self.stack.split_off(rest))
    }

    fn rearrange(
        &mut self,
        taken: usize,
        left: impl IntoIterator<Item = usize>,
    ) -> Result<(), Mismatch> {
        let items = self.pop(taken)?;
        self.stack.extend(left.into_iter().map(|at| items[at]));
        Ok(())
    }

    /// Applies an opcode to the top `count` items, which it removes.
    fn evaluate(&mut self, opcode: u8, count: usize) -> Result<Symbol, Mismatch> {
        let operands = self.pop(count)?;
        let symbol = self.expected.symbols.apply(opcode, operands);
        self.record(symbol)
    }

    fn record(&mut self, symbol: Symbol) -> Result<Symbol, Mismatch> {
        let is_open = |scope: &Scope| {
            self.frames.iter().any(|frame| self.expected.duties[frame.duty].scope == *scope)
        };
        let is_allowed =
            self.expected.scopes.get(&symbol).is_some_and(|scopes| scopes.iter().any(is_open));
        if !is_allowed && self.expected.symbols.bytes(symbol).is_none() {
            return Err(Mismatch::Unexpected(self.at));
        }
        self.frames.last_mut().into_iter().for_each(|frame| _ = frame.evaluated.insert(symbol));
        Ok(symbol)
    }

    fn opcode(&mut self, opcode: u8) -> Result<(), Mismatch> {
        if let Some(inline) = self.lir.inline(opcode) {
            return self.evaluate(opcode, inline.operands).map(|truth| self.stack.push(truth));
        }
        let spec = self.lir.target.spec();
        if spec.has_success_opcodes && (op::is_success(opcode) || opcode == op::CHECKSIGADD) {
            return Err(Mismatch::Forbidden(self.at));
        }
        let (plain, count): (u8, usize) = match opcode {
            op::DROP => return self.rearrange(1, []),
            op::DROP2 => return self.rearrange(2, []),
            op::DUP => return self.rearrange(1, [0, 0]),
            op::DUP2 => return self.rearrange(2, [0, 1, 0, 1]),
            op::DUP3 => return self.rearrange(3, [0, 1, 2, 0, 1, 2]),
            op::NIP => return self.rearrange(2, [1]),
            op::OVER => return self.rearrange(2, [0, 1, 0]),
            op::OVER2 => return self.rearrange(4, [0, 1, 2, 3, 0, 1]),
            op::ROT => return self.rearrange(3, [1, 2, 0]),
            op::ROT2 => return self.rearrange(6, [2, 3, 4, 5, 0, 1]),
            op::SWAP => return self.rearrange(2, [1, 0]),
            op::SWAP2 => return self.rearrange(4, [2, 3, 0, 1]),
            op::TUCK => return self.rearrange(2, [1, 0, 1]),
            op::PICK | op::ROLL => return self.reach(opcode),
            op::TOALTSTACK => return self.pop(1).map(|top| self.alt.extend(top)),
            op::FROMALTSTACK => {
                return self
                    .alt
                    .pop()
                    .map(|top| self.stack.push(top))
                    .ok_or(Mismatch::Underflow(self.at));
            }
            op::IF | op::NOTIF if !spec.has_script_per_ending => {
                return self.begin(opcode == op::IF);
            }
            op::ELSE => return self.switch(),
            op::ENDIF => return self.end(),
            op::VERIFY => return self.evaluate(opcode, 1).map(drop),
            op::SIZE | op::CHECKLOCKTIMEVERIFY | op::CHECKSEQUENCEVERIFY => {
                self.rearrange(1, [0, 0])?;
                let result = self.evaluate(opcode, 1)?;
                self.stack.extend((opcode == op::SIZE).then_some(result));
                return Ok(());
            }
            op::SPLIT => {
                let split = self.evaluate(opcode, 2)?;
                [false, true]
                    .into_iter()
                    .for_each(|is_right| self.push(Form::Side(is_right, split)));
                return Ok(());
            }
            op::EQUALVERIFY | op::NUMEQUALVERIFY | op::CHECKSIGVERIFY => (opcode - 1, 2),
            op::CHECKSIGFROMSTACKVERIFY => (opcode - 1, 3),
            op::BIN2NUM
            | op::INVERT
            | op::ADD1
            | op::SUB1
            | op::NEGATE..=op::NOTZERO
            | op::RIPEMD160..=op::HASH256 => (opcode, 1),
            op::CAT | op::NUM2BIN | op::AND..=op::EQUAL | op::ADD..=op::MAX | op::CHECKSIG => {
                (opcode, 2)
            }
            op::WITHIN | op::CHECKSIGFROMSTACK => (opcode, 3),
            _ if !spec.has_introspection => return Err(Mismatch::Forbidden(self.at)),
            cash::INPUTINDEX | cash::TXVERSION..=cash::TXLOCKTIME => (opcode, 0),
            cash::UTXOVALUE..=cash::OUTPUTTOKENAMOUNT => (opcode, 1),
            cash::RSHIFTNUM => (opcode, 2),
            _ => (opcode, Routine::of(opcode).ok_or(Mismatch::Forbidden(self.at))?.operands()),
        };
        let result = self.evaluate(plain, count)?;
        self.stack.push(result);
        if plain == opcode { Ok(()) } else { self.opcode(op::VERIFY) }
    }

    fn reach(&mut self, opcode: u8) -> Result<(), Mismatch> {
        let count = self.pop(1)?[0];
        if let Some(depth) = self.expected.symbols.count(count) {
            let at = self.stack.len().checked_sub(depth + 1).ok_or(Mismatch::Underflow(self.at))?;
            let item = if opcode == op::PICK { self.stack[at] } else { self.stack.remove(at) };
            self.stack.push(item);
            return Ok(());
        }
        let depth = self.expected.symbols.ceiling(count).ok_or(Mismatch::Unbounded(self.at))?;
        let operands = [self.pop(depth + 1)?, vec![count]].concat();
        if opcode == op::PICK {
            self.stack.extend(&operands[..=depth]);
        } else {
            (0..depth).for_each(|_| self.push(Form::Leftover));
        }
        let chosen = self.expected.symbols.symbol(Form::Rolled(operands));
        self.record(chosen).map(|chosen| self.stack.push(chosen))
    }

    fn enter(&mut self, duty: usize) {
        let method = self.expected.duties[duty].method;
        for (_, items) in self.schedule.own_items.iter().filter(|(own, _)| Some(*own) == method) {
            self.slide_under(items);
        }
        self.frames.push(Frame {
            duty,
            evaluated: FxHashSet::default(),
            branches_seen: FxHashSet::default(),
        });
    }

    /// Ends a block. What it must evaluate may have been evaluated by a block around it.
    fn leave(&mut self) -> Result<(), Mismatch> {
        let frame = self.frames.last().ok_or(Mismatch::Unclean)?;
        let duty = &self.expected.duties[frame.duty];
        let is_done = duty.branches.keys().all(|condition| frame.branches_seen.contains(condition))
            && duty
                .evaluates
                .iter()
                .all(|symbol| self.frames.iter().any(|frame| frame.evaluated.contains(symbol)));
        self.frames.pop();
        if is_done { Ok(()) } else { Err(Mismatch::Omitted(self.at)) }
    }

    fn begin(&mut self, is_true_side: bool) -> Result<(), Mismatch> {
        let condition = self.pop(1)?[0];
        let frame: &mut Frame = self.frames.last_mut().ok_or(Mismatch::Unclean)?;
        let duties = *self.expected.duties[frame.duty]
            .branches
            .get(&condition)
            .ok_or(Mismatch::Unexpected(self.at))?;
        frame.branches_seen.insert(condition);
        let other = [self.stack.clone(), self.alt.clone()];
        self.open.push(Open { condition, is_true_side, duties, other, has_else: false });
        self.enter(duties[usize::from(!is_true_side)]);
        Ok(())
    }

    fn switch(&mut self) -> Result<(), Mismatch> {
        let Some(open @ Open { has_else: false, .. }) = self.open.last_mut() else {
            return Err(Mismatch::Forbidden(self.at));
        };
        (open.has_else, open.is_true_side) = (true, !open.is_true_side);
        std::mem::swap(&mut self.stack, &mut open.other[0]);
        std::mem::swap(&mut self.alt, &mut open.other[1]);
        let duty = open.duties[usize::from(!open.is_true_side)];
        self.leave()?;
        self.enter(duty);
        Ok(())
    }

    fn end(&mut self) -> Result<(), Mismatch> {
        if self.open.last().is_some_and(|open| !open.has_else) {
            self.switch()?;
        }
        let open = self.open.pop().ok_or(Mismatch::Forbidden(self.at))?;
        self.leave()?;
        for (stack, other) in [&mut self.stack, &mut self.alt].into_iter().zip(open.other) {
            if stack.len() != other.len() {
                return Err(Mismatch::Uneven(self.at));
            }
            for (slot, other) in stack.iter_mut().zip(other) {
                let (then, otherwise) =
                    if open.is_true_side { (*slot, other) } else { (other, *slot) };
                *slot = self.expected.symbols.merged(open.condition, then, otherwise);
            }
        }
        Ok(())
    }
}
