//! The free choices in a schedule, and the order of work that follows from them.

use std::rc::Rc;

use super::placement::Placement;
use super::problem::{Action, Problem, Task, TaskId};

/// At first, a literal of more bytes than this is pushed once and kept. Keeping one takes about
/// two bytes to fetch it for each use, and two to clear it away.
const MAX_REPEATED_COST: usize = 4;

/// Make the operands last to first.
pub(super) const BACKWARD: u8 = 1;
/// Put each operand on top before the next is made.
pub(super) const PREFETCH: u8 = 2;
/// Run as soon as the operands exist. For a literal: push it once and keep it.
pub(super) const EAGER: u8 = 4;
/// Exchange the operands where the opcode allows it. For an `If`: drop unused values first.
pub(super) const FLIP: u8 = 8;
/// Move the value to the top when copying it, since its next use is near.
pub(super) const RAISE: u8 = 16;
/// Keep the value on the alt stack for its last use.
pub(super) const PARK: u8 = 32;

#[derive(Clone)]
pub(super) struct Plan {
    pub(super) modes: Vec<u8>,
    /// For each block, tasks to finish in this order before its results. All its effects are here.
    pub(super) agendas: Vec<Vec<TaskId>>,
    /// How far each item lies from the place that the order of first use gives it.
    pub(super) nudges: Vec<i8>,
    pub(super) placement: Rc<Placement>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Command {
    /// An `If` is followed by its first block's commands, `End`, its second block's, and `End`.
    Run(TaskId),
    Fetch(TaskId),
    End,
}

impl Plan {
    pub(super) fn first(problem: &Problem) -> Plan {
        let is_literal =
            |value: &TaskId| matches!(problem.tasks[*value].action, Action::Literal(_));
        let mode = |task: &Task| match (task.action, task.operands.as_slice()) {
            (Action::Literal(cost), _) if cost > MAX_REPEATED_COST && task.users.len() > 1 => EAGER,
            (Action::Op { mirror: None, .. }, [first, _]) if is_literal(first) => PREFETCH,
            (Action::Op { opcode: crate::script::op::VERIFY, .. }, _) => EAGER,
            _ => 0,
        };
        Plan {
            modes: problem.tasks.iter().map(mode).collect(),
            agendas: problem.blocks.iter().map(|block| block.effects.clone()).collect(),
            nudges: vec![0; problem.tasks.len()],
            placement: Rc::new(Placement::first(problem)),
        }
    }

    /// Works level by level from the inputs, so that chains which feed each other keep in step where
    /// finishing one first would fill the stack. With `is_late`, a task waits until its first user.
    pub(super) fn in_step(problem: &Problem, is_late: bool) -> Plan {
        let mut plan = Plan::first(problem);
        let needs =
            |task: &Task| [&task.operands, plan.placement.captures(task)].concat().into_iter();
        let mut levels: Vec<usize> = Vec::with_capacity(problem.tasks.len());
        for task in &problem.tasks {
            levels.push(needs(task).map(|need| levels[need] + 1).max().unwrap_or(0));
        }
        let mut latest: Vec<Option<usize>> = vec![None; levels.len()];
        let delayed = if is_late { &problem.tasks[..] } else { &[] };
        for (value, task) in delayed.iter().enumerate().rev() {
            if task.action == Action::Block {
                continue;
            }
            levels[value] = latest[value].unwrap_or(levels[value]);
            needs(task).for_each(|need| {
                latest[need] = Some(latest[need].unwrap_or(usize::MAX).min(levels[value] - 1))
            });
        }
        for (value, task) in problem.tasks.iter().enumerate() {
            if !matches!(
                task.action,
                Action::Literal(_) | Action::Item | Action::Part | Action::Block
            ) {
                plan.agendas[task.block].push(value);
            }
        }
        for agenda in &mut plan.agendas {
            agenda.sort_by_key(|value| (levels[*value], *value));
            agenda.dedup();
        }
        plan
    }

    pub(super) fn has(&self, value: TaskId, mode: u8) -> bool {
        self.modes[value] & mode != 0
    }

    /// Whether `value` is pushed anew for each use.
    pub(super) fn is_repeated(&self, problem: &Problem, value: TaskId) -> bool {
        matches!(problem.tasks[value].action, Action::Literal(_)) && !self.has(value, EAGER)
    }
}

/// Turns a plan into commands. It keeps its buffers, since a search orders thousands of plans.
#[derive(Default)]
pub(super) struct Order {
    pub(super) commands: Vec<Command>,
    /// For each item, how many items were used before it.
    pub(super) first_use: Vec<u32>,
    is_done: Vec<bool>,
    /// Tasks under way, each with how many of its needs have been seen to.
    pending: Vec<(TaskId, usize)>,
    clock: u32,
}

impl Order {
    pub(super) fn arrange(&mut self, problem: &Problem, plan: &Plan) {
        self.commands.clear();
        self.clock = 0;
        self.first_use.clear();
        self.first_use.resize(problem.tasks.len(), u32::MAX);
        self.is_done.clear();
        self.is_done.extend((0..problem.tasks.len()).map(|value| {
            problem.tasks[value].action == Action::Item || plan.is_repeated(problem, value)
        }));
        self.block(problem, plan, 0);
    }

    fn block(&mut self, problem: &Problem, plan: &Plan, block: usize) {
        let own =
            plan.agendas[block].iter().filter(|value| plan.placement.block_of[**value] == block);
        for &value in own.chain(&problem.blocks[block].results) {
            self.finish(problem, plan, value, block);
        }
        problem.blocks[block].results.iter().for_each(|result| self.touch(problem, *result));
        self.commands.push(Command::End);
    }

    fn touch(&mut self, problem: &Problem, value: TaskId) {
        if problem.tasks[value].action == Action::Item && self.first_use[value] == u32::MAX {
            self.first_use[value] = self.clock;
            self.clock += 1;
        }
    }

    fn finish(&mut self, problem: &Problem, plan: &Plan, goal: TaskId, block: usize) {
        let floor = self.pending.len();
        self.pending.push((goal, 0));
        while self.pending.len() > floor {
            let Some((value, seen)) = self.pending.pop() else { break };
            if self.is_done[value] {
                continue;
            }
            let task = &problem.tasks[value];
            let captures: &[TaskId] = plan.placement.captures(task);
            let count = captures.len() + task.operands.len();
            let need = |position: usize| {
                let at: usize =
                    if plan.has(value, BACKWARD) { count - 1 - position } else { position };
                *captures.get(at).unwrap_or_else(|| &task.operands[at - captures.len()])
            };
            if seen == count {
                self.run(problem, plan, value, block);
                continue;
            }
            if seen > 0 && captures.is_empty() && plan.has(value, PREFETCH) {
                self.touch(problem, need(seen - 1));
                self.commands.push(Command::Fetch(need(seen - 1)));
            }
            self.pending.push((value, seen + 1));
            if !self.is_done[need(seen)] {
                self.pending.push((need(seen), 0));
            }
        }
    }

    fn run(&mut self, problem: &Problem, plan: &Plan, value: TaskId, block: usize) {
        let task = &problem.tasks[value];
        self.is_done[value] = true;
        // The last operand is wanted on top.
        task.operands.iter().rev().for_each(|operand| self.touch(problem, *operand));
        self.commands.push(Command::Run(value));
        if let Action::If(arms) = task.action {
            arms.into_iter().for_each(|arm| self.block(problem, plan, arm));
        }
        task.results.iter().flatten().for_each(|result| self.is_done[*result] = true);
        for &user in task.results.iter().flatten().flat_map(|result| &problem.tasks[*result].users)
        {
            let waiting = &problem.tasks[user];
            let needs = || waiting.operands.iter().chain(plan.placement.captures(waiting));
            if plan.has(user, EAGER)
                && plan.placement.block_of[user] == block
                && needs().all(|need| self.is_done[*need])
            {
                self.pending.push((user, needs().count()));
            }
        }
    }
}
