//! A plan with some changes, which are then kept or undone.

use std::ops::Range;

use crate::plan::{ABSENT, PARK, Plan, RANK_GAP, StepId};
use crate::problem::{Action, Problem};

pub(crate) struct Trial<'a> {
    pub(crate) problem: &'a Problem,
    pub(crate) plan: Plan,
    /// The steps without the changes.
    pub(crate) kept: Vec<StepId>,
    /// How many steps at the start, and how many at the end, are untouched.
    untouched: [usize; 2],
    modes: Vec<(StepId, u8)>,
    exchanged: Vec<[usize; 2]>,
    /// For each step, the last move that took it along.
    pub(crate) marks: Vec<usize>,
    pub(crate) moves: usize,
    /// Whether each step is best taken at once after the one that makes its operand.
    pub(crate) clings: Vec<bool>,
    pub(crate) moved: Vec<StepId>,
}

impl<'a> Trial<'a> {
    pub(crate) fn new(problem: &'a Problem, plan: Plan) -> Trial<'a> {
        let mut clings = vec![false; plan.ranks.len()];
        for (id, task) in problem.tasks.iter().enumerate() {
            let operands = task.operands.clone().map(|at| &problem.tasks[problem.used[at]]);
            let mut made = operands.filter(|it| !matches!(it.action, Action::Literal(_)));
            clings[id] = made.next().is_some_and(|it| it.uses.len() == 1)
                && made.next().is_none()
                && !problem.is_boundary(id);
        }
        Trial {
            problem,
            kept: plan.steps.clone(),
            untouched: [usize::MAX; 2],
            modes: Vec::new(),
            exchanged: Vec::new(),
            marks: vec![0; plan.ranks.len()],
            moves: 0,
            clings,
            moved: Vec::new(),
            plan,
        }
    }

    /// The positions that are touched: in the kept steps, and in the plan's.
    pub(crate) fn touched(&self) -> Option<[Range<usize>; 2]> {
        let [head, tail] = self.untouched;
        (head != usize::MAX).then(|| [&self.kept, &self.plan.steps].map(|it| head..it.len() - tail))
    }

    /// Ranks the touched steps between their untouched neighbours.
    pub(crate) fn rank(&mut self, [old, new]: &[Range<usize>; 2]) {
        let gap = (old.len() + 1) * RANK_GAP / (new.len() + 1);
        for (count, at) in new.clone().enumerate() {
            self.plan.ranks[self.plan.steps[at]] = old.start * RANK_GAP + (count + 1) * gap;
        }
    }

    pub(crate) fn keep(&mut self, [old, new]: [Range<usize>; 2]) {
        let end = if old.len() == new.len() { new.end } else { self.plan.steps.len() };
        self.kept.splice(old, self.plan.steps[new.clone()].iter().copied());
        self.plan.rank(new.start..end);
        self.untouched = [usize::MAX; 2];
        self.modes.clear();
        self.exchanged.clear();
    }

    pub(crate) fn undo(&mut self, [old, new]: [Range<usize>; 2]) {
        for at in new.clone() {
            self.plan.ranks[self.plan.steps[at]] = ABSENT;
        }
        self.plan.steps.splice(new, self.kept[old.clone()].iter().copied());
        self.plan.rank(old);
        self.untouched = [usize::MAX; 2];
        while let Some((step, mode)) = self.modes.pop() {
            self.plan.modes[step] ^= mode;
        }
        while let Some([one, other]) = self.exchanged.pop() {
            exchange(&mut self.plan, one, other);
        }
    }

    pub(crate) fn touch(&mut self, positions: Range<usize>) {
        let [head, tail] = self.untouched;
        self.untouched =
            [head.min(positions.start), tail.min(self.plan.steps.len() - positions.end)];
    }

    pub(crate) fn toggle(&mut self, at: usize, step: StepId, mode: u8) {
        self.plan.modes[step] ^= mode;
        self.modes.push((step, mode));
        self.touch(at..at + 1);
    }

    pub(crate) fn insert(&mut self, at: usize, step: StepId, parks: bool) {
        self.plan.steps.insert(at, step);
        // Any rank will do until the touched steps are ranked.
        self.plan.ranks[step] = RANK_GAP;
        self.toggle(at, step, if self.plan.has(step, PARK) == parks { 0 } else { PARK });
    }

    /// The first position that may change. The selector must be the first item to be reached.
    pub(crate) fn start(&self) -> usize {
        usize::from(self.problem.selector.is_some())
    }

    pub(crate) fn exchange(&mut self, [one, other]: [usize; 2]) {
        exchange(&mut self.plan, one, other);
        self.exchanged.push([one, other]);
    }
}

/// Exchanges two operands, which may be of two tasks.
fn exchange(plan: &mut Plan, one: usize, other: usize) {
    plan.users.swap(plan.operands[one], plan.operands[other]);
    plan.operands.swap(one, other);
}
