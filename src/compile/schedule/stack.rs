//! Plays a plan's commands on a model of the stack, and writes the shuffles that they need.

use super::assembler::{Assembler, Move};
use super::plan::{Command, FLIP, Order, PARK, Plan, RAISE};
use super::problem::{Action, Problem, TaskId};
use crate::script::op;

/// `OP_DROP` and `OP_NIP` remove either of this many top items with one byte.
const CHEAP_REACH: usize = 2;
/// A slot whose value nothing uses.
const JUNK: TaskId = TaskId::MAX;

#[derive(Clone, Copy)]
struct Slot {
    value: TaskId,
    /// Needed after the block that is running, so both sides of the `If` must leave it in place.
    is_frozen: bool,
}

#[derive(Default)]
pub(super) struct Stack {
    pub(super) assembler: Assembler,
    /// For each block, its items from the bottom up.
    pub(super) items: Vec<Vec<TaskId>>,
    /// The most slots in use, not counting the items of a method that has not begun. A play ends
    /// as soon as this passes the limit.
    pub(super) peak: usize,
    slots: Vec<Slot>,
    /// The alt stack. Each value there is kept for one use, which `uses` leaves out.
    parked: Vec<TaskId>,
    /// The uses of each value that the running block has yet to make.
    uses: Vec<u32>,
    next_command: usize,
}

struct Job<'a> {
    problem: &'a Problem,
    plan: &'a Plan,
    order: &'a Order,
}

impl Stack {
    pub(super) fn play(&mut self, problem: &Problem, plan: &Plan, order: &Order) {
        self.assembler.clear();
        self.slots.clear();
        self.parked.clear();
        self.uses.clear();
        self.uses.resize(problem.tasks.len(), 0);
        self.items.resize(problem.blocks.len(), Vec::new());
        (self.peak, self.next_command) = (0, 0);
        self.block(&Job { problem, plan, order }, 0, false, problem.tasks.len() - 1);
        self.assembler.conclude(problem.tasks.len() - 1);
    }

    fn block(&mut self, job: &Job<'_>, index: usize, sweeps_first: bool, owner: TaskId) {
        let block = &job.problem.blocks[index];
        let items = &mut self.items[index];
        items.clone_from(&block.items);
        // The selector is on top, and then the item that is used first. A nudge counts half a place.
        items.sort_by_key(|item| {
            let height =
                i64::from(job.plan.nudges[*item]) - 2 * i64::from(job.order.first_use[*item]);
            (job.problem.selector == Some(*item), height)
        });
        self.slots.splice(0..0, items.iter().map(|item| Slot { value: *item, is_frozen: false }));
        self.note_peak();
        job.plan.placement.uses[index].iter().for_each(|(value, count)| self.uses[*value] = *count);
        self.assembler.serving = owner;
        self.drop_unused(if sweeps_first { usize::MAX } else { CHEAP_REACH });
        loop {
            if self.peak > job.problem.max_stack {
                return;
            }
            self.next_command += 1;
            match job.order.commands[self.next_command - 1] {
                Command::Run(value) => self.run(job, value),
                Command::Fetch(value) => {
                    self.recall(&[value]);
                    self.fetch(job, value, 0, self.uses[value] == 1);
                }
                Command::End => break,
            }
        }
        self.assembler.serving = owner;
        self.drop_unused(usize::MAX);
        self.gather(job, &block.results);
        self.slots.truncate(self.slots.len() - block.results.len());
        while let Some(depth) = self.slots.iter().rev().position(|slot| !slot.is_frozen) {
            self.assembler.discard(depth + block.results.len());
            self.slots.remove(self.slots.len() - 1 - depth);
        }
    }

    fn run(&mut self, job: &Job<'_>, value: TaskId) {
        let task = &job.problem.tasks[value];
        self.assembler.serving = value;
        match task.action {
            Action::Literal(cost) => self.assembler.push(Move::Literal(value, cost)),
            Action::Op { opcode, mirror } => {
                if let Some(mirror) = mirror
                    && self.is_better_exchanged(job, value)
                {
                    self.take(job, &[task.operands[1], task.operands[0]]);
                    self.assembler.op(mirror);
                } else {
                    self.take(job, &task.operands);
                    self.assembler.op(opcode);
                }
            }
            Action::Choose => {
                self.take(job, &task.operands);
                self.assembler.op(op::ROLL);
                self.assembler.discard_run(1, task.operands.len() - 2);
            }
            Action::Size => {
                self.recall(&task.operands);
                self.uses[task.operands[0]] -= 1;
                self.fetch(job, task.operands[0], 0, true);
                self.assembler.op(op::SIZE);
            }
            Action::Sized(length) => {
                self.take(job, &task.operands);
                self.assembler.op(op::SIZE);
                self.assembler.push(Move::Number(length));
                self.assembler.op(op::EQUALVERIFY);
            }
            Action::If(arms) => self.branch(job, value, arms),
            Action::Item | Action::Part | Action::Block => unreachable!("these are never run"),
        }
        self.slots.extend(
            task.results
                .iter()
                .map(|result| Slot { value: result.unwrap_or(JUNK), is_frozen: false }),
        );
        self.note_peak();
        for &result in task.results.iter().flatten().filter(|result| job.plan.has(**result, PARK)) {
            self.park(job, result);
        }
        self.drop_unused(CHEAP_REACH);
    }

    fn note_peak(&mut self) {
        self.peak = self.peak.max(self.slots.len() + self.parked.len());
    }

    fn park(&mut self, job: &Job<'_>, value: TaskId) {
        if self.uses[value] > 0 {
            self.uses[value] -= 1;
            self.fetch(job, value, 0, self.uses[value] == 0);
            self.assembler.op(op::TOALTSTACK);
            self.slots.pop();
            self.parked.push(value);
        }
    }

    /// Empties the alt stack until the main one has `values`, for one use each.
    fn recall(&mut self, values: &[TaskId]) {
        for (at, value) in values.iter().enumerate() {
            if self.uses[*value] as usize > at {
                continue;
            }
            let wanted = values[..=at].iter().filter(|other| *other == value).count();
            while (self.uses[*value] as usize) < wanted {
                self.unpark();
            }
        }
    }

    fn unpark(&mut self) {
        let value = self.parked.pop().expect("a value stays until its last use");
        self.assembler.op(op::FROMALTSTACK);
        self.slots.push(Slot { value, is_frozen: false });
        self.uses[value] += 1;
    }

    fn branch(&mut self, job: &Job<'_>, value: TaskId, arms: [usize; 2]) {
        let task = &job.problem.tasks[value];
        let captures: &[TaskId] = job.plan.placement.captures(task);
        if !self.parked.is_empty() {
            self.recall(&[captures, &task.operands].concat());
        }
        self.take(job, &task.operands);
        captures.iter().for_each(|capture| self.uses[*capture] -= 1);
        let outer_uses: Vec<u32> = captures.iter().map(|capture| self.uses[*capture]).collect();
        let survives =
            |slot: &Slot| slot.is_frozen || slot.value != JUNK && self.uses[slot.value] > 0;
        let after: Vec<Slot> = self.slots.iter().copied().filter(survives).collect();
        let inside: Vec<Slot> =
            self.slots.iter().map(|slot| Slot { is_frozen: survives(slot), ..*slot }).collect();
        for (arm, opcode) in arms.into_iter().zip([op::IF, op::ELSE]) {
            self.assembler.serving = value;
            self.assembler.op(opcode);
            self.slots.clone_from(&inside);
            captures.iter().for_each(|capture| self.uses[*capture] = 0);
            self.block(job, arm, job.plan.has(value, FLIP), value);
        }
        self.assembler.op(op::ENDIF);
        self.slots = after;
        captures.iter().zip(outer_uses).for_each(|(capture, uses)| self.uses[*capture] = uses);
    }

    fn is_better_exchanged(&self, job: &Job<'_>, value: TaskId) -> bool {
        let &[a, b] = job.problem.tasks[value].operands.as_slice() else { return false };
        let is_at = |value: TaskId, depth: usize| {
            self.slots.len().checked_sub(depth + 1).is_some_and(|at| {
                self.slots[at].value == value && self.may_move(job, at, self.uses[value] == 1)
            })
        };
        match (is_at(a, 0), is_at(b, 0)) {
            (true, _) => is_at(b, 1),
            (_, true) => !is_at(a, 1),
            _ => job.plan.has(value, FLIP),
        }
    }

    /// Whether the slot at `at` can be used up: its value has no later use, or another source.
    fn may_move(&self, job: &Job<'_>, at: usize, is_last_use: bool) -> bool {
        let Slot { value, is_frozen } = self.slots[at];
        !is_frozen
            && (is_last_use
                || job.plan.is_repeated(job.problem, value)
                || self.slots[..at].iter().any(|slot| slot.value == value))
    }

    fn take(&mut self, job: &Job<'_>, operands: &[TaskId]) {
        self.gather(job, operands);
        self.slots.truncate(self.slots.len() - operands.len());
    }

    /// Puts `operands` on top in order, for one use each.
    fn gather(&mut self, job: &Job<'_>, operands: &[TaskId]) {
        if let Some((last, others)) = operands.split_last()
            && !self.parked.is_empty()
        {
            self.recall(others);
            if self.parked.last() == Some(last) && self.uses[*last] == 0 {
                self.gather(job, others);
                self.unpark();
                self.uses[*last] = 0;
                return;
            }
            self.recall(operands);
        }
        operands.iter().for_each(|operand| self.uses[*operand] -= 1);
        let height = self.slots.len();
        let is_in_place = |count: &usize| {
            operands[..*count].iter().zip(height - count..).all(|(operand, at)| {
                self.slots[at].value == *operand
                    && self.may_move(job, at, self.uses[*operand] == 0)
                    && (self.uses[*operand] == 0
                        || !self.slots[height - count..at]
                            .iter()
                            .any(|slot| slot.value == *operand))
            })
        };
        let ready: usize = (1..=operands.len().min(height)).rev().find(is_in_place).unwrap_or(0);
        for (reserved, operand) in operands.iter().enumerate().skip(ready) {
            let is_spare =
                self.uses[*operand] == 0 || self.has_two_sources(job, *operand, reserved);
            self.fetch(job, *operand, reserved, is_spare);
        }
    }

    fn has_two_sources(&self, job: &Job<'_>, value: TaskId, reserved: usize) -> bool {
        let free: &[Slot] = &self.slots[..self.slots.len() - reserved];
        job.plan.is_repeated(job.problem, value)
            || free.iter().filter(|slot| slot.value == value).nth(1).is_some()
    }

    /// Puts `value` on top. The top `reserved` slots may be copied but not moved.
    fn fetch(&mut self, job: &Job<'_>, value: TaskId, reserved: usize, may_move: bool) {
        let height = self.slots.len();
        let is_loose = |slot: &Slot| slot.value == value && !slot.is_frozen;
        let loose = self.slots[..height - reserved].iter().rposition(is_loose);
        let nearest = || self.slots.iter().rev().position(|slot| slot.value == value);
        match (loose, job.problem.tasks[value].action) {
            (Some(at), _) if may_move => {
                self.assembler.push(Move::Roll(height - 1 - at));
                self.slots.remove(at);
            }
            (Some(at), _) if reserved == 0 && job.plan.has(value, RAISE) => {
                self.assembler.push(Move::Roll(height - 1 - at));
                self.assembler.push(Move::Pick(0));
                self.slots[at..].rotate_left(1);
            }
            (_, Action::Literal(cost)) if cost == 1 || nearest().is_none() => {
                self.assembler.push(Move::Literal(value, cost))
            }
            _ => self
                .assembler
                .push(Move::Pick(nearest().expect("a value stays until its last use"))),
        }
        self.slots.push(Slot { value, is_frozen: false });
        self.note_peak();
    }

    /// Drops the values that have no more uses, among the top `reach`.
    fn drop_unused(&mut self, reach: usize) {
        let is_unused = |slot: &Slot, uses: &[u32]| {
            !slot.is_frozen && (slot.value == JUNK || uses[slot.value] == 0)
        };
        while let Some(depth) =
            self.slots.iter().rev().take(reach).position(|slot| is_unused(slot, &self.uses))
        {
            let end = self.slots.len() - depth;
            let below =
                self.slots[..end].iter().rev().take(if reach > CHEAP_REACH { reach } else { 1 });
            let count = below.take_while(|slot| is_unused(slot, &self.uses)).count();
            self.assembler.discard_run(depth, count);
            self.slots.drain(end - count..end);
        }
    }
}
