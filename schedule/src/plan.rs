//! A schedule's free choices: the order of its steps, and how each is taken.
//!
//! Any plan in which each step follows what it needs gives a right script, since the
//! [player](crate::player) brings every operand to the top from wherever it lies.

use crate::problem::{Action, Problem, TaskId, UseId};

/// Exchange the operands where the opcode allows it. At an `If`, or the end of a block: clear away
/// what is unused in the other order. For a choice: leave the candidates where they are.
pub(crate) const FLIP: u8 = 1;
/// Move the step's last result to the alt stack.
pub(crate) const PARK: u8 = 2;
/// Leave unused values on top for now.
pub(crate) const LITTER: u8 = 4;
/// For the fetch of a literal, whether or not that is a step of its own: keep it for later uses.
pub(crate) const KEEP: u8 = 8;

/// A step, as a number. It also names the value that the step leaves.
pub(crate) type StepId = usize;

#[derive(Clone, Copy)]
pub(crate) enum Step {
    Run(TaskId),
    /// Puts an operand on top before its task runs.
    Fetch(UseId),
    /// Moves a value to the top.
    Raise(TaskId),
}

/// The rank of a step that is not taken.
pub(crate) const ABSENT: usize = 0;
/// How far apart ranks are, so that steps can be put between two.
pub(crate) const RANK_GAP: usize = 16;

#[derive(Clone)]
pub(crate) struct Plan {
    pub(crate) steps: Vec<StepId>,
    /// For each step, a number that rises along `steps`.
    pub(crate) ranks: Vec<usize>,
    pub(crate) modes: Vec<u8>,
    /// The use at each of the problem's operands, and the task of each use. Regrouping changes both.
    pub(crate) operands: Vec<UseId>,
    pub(crate) users: Vec<TaskId>,
}

impl Problem {
    #[inline]
    pub(crate) fn step(&self, id: StepId) -> Step {
        let (tasks, uses) = (self.tasks.len(), self.used.len());
        if id < tasks {
            Step::Run(id)
        } else if id < tasks + uses {
            Step::Fetch(id - tasks)
        } else {
            Step::Raise(id - tasks - uses)
        }
    }

    #[inline]
    pub(crate) fn fetch(&self, of: UseId) -> StepId {
        self.tasks.len() + of
    }

    pub(crate) fn raise(&self, value: TaskId) -> StepId {
        self.tasks.len() + self.used.len() + value
    }

    /// Whether the step starts or ends a block. Such steps never move.
    pub(crate) fn is_boundary(&self, id: StepId) -> bool {
        id < self.tasks.len() && matches!(self.tasks[id].action, Action::If(_) | Action::End(_))
    }
}

impl Plan {
    pub(crate) fn new(problem: &Problem, steps: Vec<StepId>) -> Plan {
        let count = problem.raise(problem.tasks.len());
        let users = problem.tasks.iter().enumerate();
        let mut plan = Plan {
            steps,
            ranks: vec![ABSENT; count],
            modes: vec![0; count],
            operands: (0..problem.used.len()).collect(),
            users: users.flat_map(|(id, task)| task.operands.clone().map(move |_| id)).collect(),
        };
        plan.rank(0..plan.steps.len());
        plan
    }

    /// Ranks these steps by their positions.
    pub(crate) fn rank(&mut self, positions: std::ops::Range<usize>) {
        for at in positions {
            self.ranks[self.steps[at]] = (at + 1) * RANK_GAP;
        }
    }

    #[inline]
    pub(crate) fn has(&self, step: StepId, mode: u8) -> bool {
        self.modes[step] & mode != 0
    }

    #[inline]
    pub(crate) fn operands_of(&self, problem: &Problem, task: TaskId) -> &[UseId] {
        &self.operands[problem.tasks[task].operands.clone()]
    }

    /// The step that an operand waits for.
    #[inline]
    pub(crate) fn source(&self, problem: &Problem, of: UseId) -> Option<StepId> {
        match problem.fetch(of) {
            fetch if self.ranks[fetch] != ABSENT => Some(fetch),
            _ => problem.maker(problem.used[of]),
        }
    }

    /// Whether `test` is true of any step that must come before `id`.
    pub(crate) fn needs(
        &self,
        problem: &Problem,
        id: StepId,
        mut test: impl FnMut(StepId) -> bool,
    ) -> bool {
        match problem.step(id) {
            Step::Run(task) => {
                for &operand in self.operands_of(problem, task) {
                    if self.source(problem, operand).is_some_and(&mut test) {
                        return true;
                    }
                }
                problem.tasks[task].after.iter().filter_map(|it| problem.maker(*it)).any(test)
            }
            Step::Fetch(of) => problem.maker(problem.used[of]).is_some_and(test),
            Step::Raise(_) => false,
        }
    }
}
