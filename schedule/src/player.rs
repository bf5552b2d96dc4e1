//! Plays one step of a plan on the stack.

use crate::assembler::Move;
use crate::op;
use crate::plan::{FLIP, LITTER, PARK, Plan, Step, StepId};
use crate::problem::{Action, Problem, TaskId, UseId};
use crate::stack::{JUNK, Slot, Stack};

/// `OP_DROP` and `OP_NIP` remove either of this many top items with one byte.
const CHEAP_REACH: usize = 2;

/// A stack, while a step of a plan is played on it.
pub(crate) struct Player<'a> {
    pub(crate) stack: &'a mut Stack,
    pub(crate) problem: &'a Problem,
    pub(crate) plan: &'a Plan,
    pub(crate) step: StepId,
}

impl Stack {
    pub(crate) fn play(&mut self, problem: &Problem, plan: &Plan, step: StepId) {
        let mut player = Player { stack: self, problem, plan, step };
        match problem.step(step) {
            Step::Run(task) => player.run(task),
            Step::Fetch(of) => {
                player.stack.assembler.serving = plan.users[of];
                player.gather(&[of], 0);
                *player.stack.slots.last_mut().expect("it was gathered") = Slot::of(step);
                player.park();
            }
            Step::Raise(value) => player.raise(value),
        }
    }
}

impl Player<'_> {
    fn run(&mut self, id: TaskId) {
        let (task, operands) = (&self.problem.tasks[id], self.plan.operands_of(self.problem, id));
        self.stack.assembler.serving = id;
        match task.action {
            Action::Op { mirror: Some(mirror), .. } if self.is_better_exchanged(operands) => {
                self.apply(&[operands[1], operands[0]], 0, mirror);
            }
            Action::Op { opcode, .. } => self.apply(operands, 0, opcode),
            Action::Item => {
                self.stack.slots.insert(0, if task.uses.is_empty() { JUNK } else { Slot::of(id) });
                self.stack.beneath = self.stack.beneath.saturating_sub(1);
                return;
            }
            Action::Choose if self.has(FLIP) => self.apply(operands, operands.len() - 1, op::PICK),
            Action::Choose => {
                self.apply(operands, 0, op::ROLL);
                self.stack.slots.extend(std::iter::repeat_n(JUNK, operands.len() - 2));
            }
            Action::Size => self.apply(operands, 1, op::SIZE),
            Action::Sized(length) => {
                self.apply(operands, 0, op::SIZE);
                self.stack.assembler.push(Move::Number(length));
                self.stack.assembler.op(op::EQUALVERIFY);
            }
            Action::If(arms) => return self.begin(operands, arms),
            Action::End(block) => return self.end(operands, block),
            Action::Literal(_) | Action::Part(_) => unreachable!("these are no steps"),
        }
        self.leave(id);
    }

    /// Adds the results of a task that has run.
    fn leave(&mut self, id: TaskId) {
        let tasks = &self.problem.tasks;
        for &result in &tasks[id].results {
            let used = result.filter(|it| !tasks[*it].uses.is_empty());
            self.stack.slots.push(used.map_or(JUNK, Slot::of));
        }
        if !tasks[id].results.is_empty() {
            self.park();
        }
        if !self.has(LITTER) {
            self.stack.sweep(CHEAP_REACH);
        }
    }

    fn park(&mut self) {
        if self.has(PARK) && self.stack.slots.last() != Some(&JUNK) {
            self.stack.parked.extend(self.stack.slots.pop());
            self.stack.assembler.push(Move::Op(op::TOALTSTACK));
        }
    }

    fn raise(&mut self, value: TaskId) {
        if !self.is_needed(value) {
            return;
        }
        self.stack.assembler.serving = value;
        self.push_for_later(value);
        let at = self.stack.find(value, self.stack.slots.len());
        if let Some(at) = at.filter(|at| self.stack.slots[*at].frozen_at == 0) {
            self.stack.roll(at);
            // A literal might be pushed anew, and never be called for.
            if self.push_cost(value).is_none() {
                self.park();
            }
        }
    }

    fn is_better_exchanged(&self, operands: &[UseId]) -> bool {
        let is_at = |index: usize, depth: usize| {
            self.stack.at_depth(depth) == Some(self.value(operands[index]))
                && self.may_take(operands[index], self.stack.slots.len() - 1 - depth)
        };
        match (is_at(0, 0), is_at(1, 0)) {
            (true, _) => is_at(1, 1),
            (_, true) => !is_at(0, 1),
            _ => self.has(FLIP),
        }
    }

    fn begin(&mut self, condition: &[UseId], arms: [usize; 2]) {
        let blocks = &self.problem.blocks;
        let (last, outer_end) = (blocks[arms[1]].end, blocks[self.stack.block].end);
        while self
            .stack
            .parked
            .iter()
            .any(|slot| self.is_used(slot.value as usize, self.step, last))
        {
            self.stack.unpark();
        }
        self.apply(condition, 0, op::IF);
        for at in 0..self.stack.slots.len() {
            let slot = self.stack.slots[at];
            if slot != JUNK
                && slot.frozen_at == 0
                && self.is_used(slot.value as usize, last, outer_end)
            {
                self.stack.slots[at].frozen_at = blocks[arms[0]].depth as u32;
            }
        }
        let Stack { slots, saved, beneath, .. } = &mut *self.stack;
        saved.extend_from_slice(slots);
        saved.push(Slot { value: slots.len() as u32, frozen_at: *beneath as u32 });
        self.enter(arms[0]);
    }

    /// Starts a block, in which only some of the slots are of use.
    fn enter(&mut self, block: usize) {
        self.stack.block = block;
        for at in 0..self.stack.slots.len() {
            let slot = self.stack.slots[at];
            if slot != JUNK && slot.frozen_at == 0 && !self.is_needed(slot.value as usize) {
                self.stack.slots[at] = JUNK;
            }
        }
        if !self.has(LITTER) {
            self.stack.sweep(if self.has(PARK) { usize::MAX } else { CHEAP_REACH });
        }
    }

    fn end(&mut self, results: &[UseId], block: usize) {
        let parent = self.problem.blocks[block].parent;
        self.stack.assembler.serving = parent.map_or(self.step, |(_, branch)| branch);
        if !self.has(FLIP) {
            self.stack.sweep(usize::MAX);
        }
        self.gather(results, 0);
        self.stack.sweep(usize::MAX);
        self.stack.slots.truncate(self.stack.slots.len() - results.len());
        let (Some((outer, branch)), Some([first, last])) = (parent, self.problem.arms(block))
        else {
            return self.stack.assembler.conclude();
        };
        let Stack { slots, saved, assembler, beneath, .. } = &mut *self.stack;
        if block == first {
            assembler.op(op::ELSE);
            let count = saved.pop().expect("its `If` saved the slots");
            slots.clear();
            slots.extend(saved.drain(saved.len() - count.value as usize..));
            *beneath = count.frozen_at as usize;
            return self.enter(last);
        }
        assembler.op(op::ENDIF);
        let depth = self.problem.blocks[block].depth as u32;
        slots.iter_mut().filter(|slot| slot.frozen_at == depth).for_each(|slot| slot.frozen_at = 0);
        self.stack.block = outer;
        self.leave(branch);
    }
}
