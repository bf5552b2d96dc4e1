//! The order in which opcodes run: conditionals, loops and functions.

use std::rc::Rc;

use super::Run;
use super::budget::OPCODE_COST;
use crate::chain::vm::Fault;
use crate::chain::vm::machine::{OPCODE_WORK, Outcome, is_shortest_push};
use crate::chain::vm::stack::{Item, MAX_DEPTH};
use crate::chain::vm::trace::Observer;
use crate::chain::{ScriptError, ScriptKind, ScriptPlace};
use crate::script::op::{self, cash};
use crate::script::{number, push};

/// The most conditionals, loops and calls that may be open at once.
const MAX_NESTING: usize = 100;
const MAX_FUNCTION_NAME: usize = 7;

/// A script or a function, as it runs.
struct Frame<'c, 'a> {
    code: &'c [u8],
    /// Makes an item of a push, which can borrow only from code that outlives the run.
    to_item: fn(&'c [u8]) -> Item<'a>,
    /// The script in which places are reported, and where `code` starts in it.
    origin: (ScriptKind, usize),
    /// What its callers hold open, with the calls themselves.
    nesting: usize,
    open: Vec<Block>,
    /// How many of the open conditionals are in an arm that is not taken.
    not_taken: usize,
    next: usize,
    /// Where the code that signatures cover starts: after the last `OP_CODESEPARATOR`.
    signed_from: usize,
}

#[derive(Clone, Copy)]
enum Block {
    Conditional { is_taken: bool },
    Loop { start: usize },
}

impl<'c, 'a> Frame<'c, 'a> {
    fn new(
        code: &'c [u8],
        to_item: fn(&'c [u8]) -> Item<'a>,
        origin: (ScriptKind, usize),
        nesting: usize,
    ) -> Self {
        let open = Vec::new();
        Frame { code, to_item, origin, nesting, open, not_taken: 0, next: 0, signed_from: 0 }
    }

    fn enter(&mut self, is_taken: bool) {
        self.open.push(Block::Conditional { is_taken });
        self.not_taken += usize::from(!is_taken);
    }

    /// Closes an arm, and says whether it was taken.
    fn leave(&mut self) -> Outcome<bool> {
        let Some(Block::Conditional { is_taken }) = self.open.pop() else {
            return Err(ScriptError::UnbalancedConditional);
        };
        self.not_taken -= usize::from(!is_taken);
        Ok(is_taken)
    }
}

impl<'a> Run<'a> {
    pub(super) fn run_script<O: Observer>(
        &mut self,
        observer: &mut O,
    ) -> Result<Option<ScriptPlace>, Fault> {
        let (kind, script) = self.script;
        let last = self.run_frame(Frame::new(script, Item::Borrowed, (kind, 0), 0), observer)?;
        if O::WATCHING {
            observer.observe(&self.machine.step(kind, None, true));
        }
        Ok(last)
    }

    /// Calls nest no deeper than [`MAX_NESTING`], and so neither does this.
    fn run_frame<O: Observer>(
        &mut self,
        mut frame: Frame<'_, 'a>,
        observer: &mut O,
    ) -> Result<Option<ScriptPlace>, Fault> {
        let (target, code, (script, start)) =
            (self.machine.dialect.target, frame.code, frame.origin);
        let place =
            |at: usize| ScriptPlace { target, script, offset: start + at, opcode: code[at] };
        let mut last = None;
        while frame.next < code.len() {
            let at = frame.next;
            last = Some(at);
            if O::WATCHING {
                observer.observe(&self.machine.step(script, Some(place(at)), frame.not_taken == 0));
            }
            let fault = |error| Fault(error, Some(place(at)));
            let called = self.instruction(&mut frame).map_err(fault)?;
            let nesting = frame.nesting + frame.open.len() + usize::from(called.is_some());
            self.check_limits(nesting).map_err(fault)?;
            if let Some(body) = called {
                self.invoke(&body, nesting, observer)?;
            }
        }
        let last = last.map(place);
        match frame.open.last() {
            None => Ok(last),
            Some(Block::Loop { .. }) => Err(Fault(ScriptError::UnbalancedLoop, last)),
            Some(Block::Conditional { .. }) => Err(Fault(ScriptError::UnbalancedConditional, last)),
        }
    }

    fn invoke(
        &mut self,
        body: &Item<'a>,
        nesting: usize,
        observer: &mut impl Observer,
    ) -> Result<(), Fault> {
        let apart = (ScriptKind::Function, 0);
        let frame = match *body {
            Item::Borrowed(code) => {
                // A body that the script itself pushed is reported where the script has it.
                let (kind, script) = self.script;
                let start = code.first().and_then(|first| script.element_offset(first));
                let origin = start.map_or(apart, |start| (kind, start));
                let frame = Frame::new(code, Item::Borrowed, origin, nesting);
                return self.run_frame(frame, observer).map(drop);
            }
            _ => Frame::new(body, Item::copied, apart, nesting),
        };
        self.run_frame(frame, observer).map(drop)
    }

    #[inline]
    fn check_limits(&mut self, nesting: usize) -> Outcome {
        let machine = &mut self.machine;
        if machine.stack.len() + machine.alt_stack.len() + self.functions.len() > MAX_DEPTH {
            return Err(ScriptError::StackSize);
        } else if nesting > MAX_NESTING {
            return Err(ScriptError::Nesting);
        }
        self.budget.check()?;
        machine.charge(OPCODE_WORK)
    }

    /// Takes one step, and gives the body of any function that it calls.
    #[inline]
    fn instruction(&mut self, frame: &mut Frame<'_, 'a>) -> Outcome<Option<Rc<Item<'a>>>> {
        let opcode = frame.code[frame.next];
        let (item, end) =
            push::operand(frame.code, frame.next, opcode).ok_or(ScriptError::TruncatedPush)?;
        frame.next = end;
        self.budget.spend(OPCODE_COST);
        let executes = frame.not_taken == 0;
        if let Some(item) = item.filter(|_| executes) {
            if !is_shortest_push(opcode, item) {
                return Err(ScriptError::NonMinimalPush);
            }
            self.budget.spend(item.len());
            return self.machine.push((frame.to_item)(item)).map(|()| None);
        }
        match opcode {
            cash::BEGIN
            | cash::UNTIL
            | op::INVERT
            | cash::LSHIFTNUM
            | cash::RSHIFTNUM
            | cash::LSHIFTBIN
            | cash::RSHIFTBIN
                if !self.rules.has_loops() =>
            {
                return Err(ScriptError::BadOpcode);
            }
            op::IF | op::NOTIF => frame.enter(executes && self.condition()? == (opcode == op::IF)),
            op::ELSE => frame.leave().map(|was_taken| frame.enter(!was_taken))?,
            op::ENDIF => drop(frame.leave()?),
            cash::BEGIN => frame.open.push(Block::Loop { start: end }),
            cash::UNTIL => match frame.open.last() {
                Some(&Block::Loop { start }) if executes && !self.condition()? => {
                    frame.next = start
                }
                Some(Block::Loop { .. }) => drop(frame.open.pop()),
                _ => return Err(ScriptError::UnbalancedLoop),
            },
            _ if !executes => {}
            op::CODESEPARATOR => frame.signed_from = end,
            cash::DEFINE if self.rules.has_loops() => self.define()?,
            cash::INVOKE if self.rules.has_loops() => {
                let body = self.functions.get(&*self.machine.pop()?);
                return body.cloned().map(Some).ok_or(ScriptError::UndefinedFunction);
            }
            _ => self.execute(opcode, &frame.code[frame.signed_from..])?,
        }
        Ok(None)
    }

    fn condition(&mut self) -> Outcome<bool> {
        Ok(number::is_true(&self.machine.pop()?))
    }

    fn define(&mut self) -> Outcome {
        let (name, body) = (self.machine.pop()?, self.machine.pop()?);
        if name.len() > MAX_FUNCTION_NAME {
            return Err(ScriptError::FunctionName);
        }
        let earlier = self.functions.insert(name.into_vec(), Rc::new(body));
        earlier.map_or(Ok(()), |_| Err(ScriptError::RedefinedFunction))
    }
}
