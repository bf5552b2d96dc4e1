//! Brings a step's operands to the top: each is moved at its last use, and copied before that.

use crate::assembler::Move;
use crate::plan::{ABSENT, KEEP, Plan, StepId};
use crate::player::Player;
use crate::problem::{Action, UseId};
use crate::stack::{JUNK, Slot};

impl Player<'_> {
    #[inline]
    pub(crate) fn has(&self, mode: u8) -> bool {
        self.plan.has(self.step, mode)
    }

    /// Whether a step between these two, or the second itself, uses `value`.
    #[inline]
    pub(crate) fn is_used(&self, value: StepId, after: StepId, until: StepId) -> bool {
        let Plan { ranks, users, .. } = self.plan;
        let (after, until, fetches) = (ranks[after], ranks[until], self.problem.tasks.len());
        if value >= fetches {
            let rank = ranks[users[value - fetches]];
            return after < rank && rank <= until;
        }
        let uses = &self.problem.tasks[value].uses;
        let mut at = uses.len();
        while at > 0 {
            at -= 1;
            let fetched = ranks[fetches + uses[at]];
            let rank = if fetched == ABSENT { ranks[users[uses[at]]] } else { fetched };
            if after < rank && rank <= until {
                return true;
            }
        }
        false
    }

    #[inline]
    pub(crate) fn is_needed(&self, value: StepId) -> bool {
        self.is_used(value, self.step, self.problem.blocks[self.stack.block].end)
    }

    /// What stands on the stack for an operand.
    #[inline]
    pub(crate) fn value(&self, of: UseId) -> StepId {
        match self.problem.fetch(of) {
            fetch if self.plan.ranks[fetch] != ABSENT && fetch != self.step => fetch,
            _ => self.problem.used[of],
        }
    }

    /// The bytes to push `value`, if it is a literal.
    #[inline]
    pub(crate) fn push_cost(&self, value: StepId) -> Option<usize> {
        match self.problem.tasks.get(value)?.action {
            Action::Literal(cost) => Some(cost),
            _ => None,
        }
    }

    /// Whether the operand may use up the slot at `at`.
    #[inline]
    pub(crate) fn may_take(&self, of: UseId, at: usize) -> bool {
        let Slot { value, frozen_at } = self.stack.slots[at];
        let is_dropped = || {
            self.push_cost(value as usize).is_some() && !self.plan.has(self.problem.fetch(of), KEEP)
        };
        frozen_at == 0 && (is_dropped() || !self.is_needed(value as usize))
    }

    /// Gathers operands that need no shuffle, as most do: each is on top for its only use, or the
    /// last is a push of one byte.
    fn gather_at_once(&mut self, operands: &[UseId]) -> bool {
        let (tasks, mut count) = (&self.problem.tasks, operands.len());
        let last = if count > 0 { self.value(operands[count - 1]) } else { return true };
        let is_pushed = last < tasks.len() && tasks[last].action == Action::Literal(1);
        count -= usize::from(is_pushed);
        let mut at = self.stack.slots.len();
        while count > 0 {
            count -= 1;
            let value = self.value(operands[count]);
            let is_only = value >= tasks.len() || tasks[value].uses.len() == 1;
            if at == 0 || !is_only || self.stack.slots[at - 1].value != value as u32 {
                return false;
            }
            at -= 1;
        }
        if is_pushed {
            self.stack.assembler.literal(last, 1);
            self.stack.slots.push(Slot::of(last));
        }
        true
    }

    /// Puts the operands on top in order. The opcode will leave the first `staying` where they are.
    pub(crate) fn gather(&mut self, operands: &[UseId], staying: usize) {
        if self.gather_at_once(operands) {
            return;
        }
        if let [others @ .., last] = operands
            && !self.stack.parked.is_empty()
        {
            others.iter().for_each(|it| self.stack.recall(self.value(*it)));
            let value = self.value(*last);
            if self.stack.parked.last() == Some(&Slot::of(value)) && !self.is_needed(value) {
                self.gather(others, staying);
                return self.stack.unpark();
            }
            self.stack.recall(value);
        }
        for (at, &of) in operands.iter().enumerate() {
            if self.plan.has(self.problem.fetch(of), KEEP) && at >= staying {
                self.push_for_later(self.value(of));
            }
        }
        let height = self.stack.slots.len();
        let may_take = |player: &Self, index: usize, at: usize| match index < staying {
            true => player.stack.slots[at].frozen_at == 0,
            false => player.may_take(operands[index], at),
        };
        let mut ready = operands.len().min(height);
        while ready > 0 {
            let is_in_place = |index: usize| {
                let at = height - ready + index;
                self.stack.slots[at].value == self.value(operands[index]) as u32
                    && may_take(self, index, at)
            };
            if (0..ready).all(is_in_place) {
                break;
            }
            ready -= 1;
        }
        for (index, &operand) in operands.iter().enumerate().skip(ready) {
            let (value, height) = (self.value(operand), self.stack.slots.len());
            let own = self.stack.find(value, height - index);
            if let Some(at) = own.filter(|at| may_take(self, index, *at)) {
                self.stack.roll(at);
                continue;
            }
            let copy = self.stack.find(value, height).map(|at| Move::Pick(height - 1 - at));
            self.stack.assembler.push(match (copy, self.push_cost(value)) {
                (Some(copy), cost) if cost.is_none_or(|cost| copy.size() < cost) => copy,
                (_, cost) => Move::Literal(value, cost.expect("a value stays until its last use")),
            });
            self.stack.slots.push(Slot::of(value));
        }
    }

    /// Pushes `value`, if it is a literal that a later step uses and is not on the stack.
    pub(crate) fn push_for_later(&mut self, value: StepId) {
        if let Some(cost @ 2..) = self.push_cost(value)
            && self.stack.find(value, self.stack.slots.len()).is_none()
            && self.is_needed(value)
            && self.problem.encloses(self.problem.tasks[value].outermost, self.stack.block)
        {
            self.stack.assembler.literal(value, cost);
            self.stack.slots.push(Slot::of(value));
        }
    }

    /// Gathers the operands for `opcode`, which leaves the first `staying` of them.
    pub(crate) fn apply(&mut self, operands: &[UseId], staying: usize, opcode: u8) {
        self.gather(operands, staying);
        self.stack.assembler.op(opcode);
        let first = self.stack.slots.len() - operands.len();
        self.stack.slots.truncate(first + staying);
        for at in first..first + staying {
            let value = self.stack.slots[at].value as usize;
            let is_spare = self.push_cost(value) == Some(1) || self.stack.find(value, at).is_some();
            if is_spare || !self.is_needed(value) {
                self.stack.slots[at] = JUNK;
            }
        }
    }
}
