//! Small changes to a plan, each of which keeps every step after what it needs.

use crate::dice::Dice;
use crate::op;
use crate::plan::{ABSENT, FLIP, KEEP, LITTER, PARK, Step, StepId};
use crate::problem::{Action, TaskId};
use crate::shift::MAX_SEARCH;
use crate::stack::Stack;
use crate::trial::Trial;

// The odds here steer the search, and cannot make it wrong.
impl Trial<'_> {
    /// Makes one change at the step at `at`, or perhaps none. `before` is about the stack there.
    pub(crate) fn change(&mut self, at: usize, before: &Stack, dice: &mut Dice) {
        let (problem, step) = (self.problem, self.plan.steps[at]);
        match (dice.below(20), problem.step(step)) {
            _ if at < self.start() => {}
            (0..4, _) => self.advance(at, dice),
            (4..8, _) => self.delay(at, dice),
            (8..10, _) => self.raise(at, before, dice),
            (10..13, Step::Run(task)) => self.fetch(at, task, dice),
            (13..16, Step::Run(task)) if self.regroup(at, task, dice).is_some() => {}
            (_, Step::Run(task)) => self.vary(at, task, dice),
            (10..17, _) => self.remove(at),
            (17, Step::Fetch(_)) => self.toggle(at, step, KEEP),
            _ => self.toggle(at, step, PARK),
        }
    }

    fn vary(&mut self, at: usize, id: TaskId, dice: &mut Dice) {
        let (problem, operands) = (self.problem, self.plan.operands_of(self.problem, id));
        let shared = operands.iter().copied().find(|of| {
            let task = &problem.tasks[problem.used[*of]];
            matches!(task.action, Action::Literal(2..)) && task.uses.len() > 1
        });
        if let Some(of) = shared.filter(|_| dice.one_in(2)) {
            return self.toggle(at, problem.fetch(of), KEEP);
        }
        let modes: &[u8] = match problem.tasks[id].action {
            Action::Item => return self.advance(at, dice),
            Action::End(_) | Action::Choose => &[FLIP, FLIP, PARK, LITTER],
            Action::Op { mirror: Some(_), .. } => &[FLIP, FLIP, PARK],
            Action::If(_) | Action::Size | Action::Op { opcode: op::SPLIT, .. } => &[PARK, LITTER],
            _ => &[PARK],
        };
        self.toggle(at, id, modes[dice.below(modes.len())]);
    }

    /// The position of `step`, if it lies a little before `at`.
    fn earlier(&self, step: StepId, at: usize) -> Option<usize> {
        (at.saturating_sub(MAX_SEARCH)..at).rev().find(|it| self.plan.steps[*it] == step)
    }

    fn remove(&mut self, at: usize) {
        let step = self.plan.steps[at];
        if let Step::Fetch(of) = self.problem.step(step) {
            // The value now lives until its user.
            let user = self.plan.users[of];
            let distance = self.plan.steps[at..].iter().position(|it| *it == user);
            self.touch(at..at + distance.expect("a fetch comes before its user") + 1);
        }
        self.touch(at..at + 1);
        self.plan.steps.remove(at);
        self.plan.ranks[step] = ABSENT;
    }

    /// Fetches an operand of the task at `at` ahead of time.
    fn fetch(&mut self, at: usize, task: TaskId, dice: &mut Dice) {
        let (problem, operands) = (self.problem, self.plan.operands_of(self.problem, task));
        if operands.is_empty() {
            return;
        }
        let of = operands[dice.below(operands.len()).min(dice.below(operands.len() + 1))];
        let (step, maker) = (problem.fetch(of), problem.maker(problem.used[of]));
        if self.plan.ranks[step] != ABSENT {
            return self.earlier(step, at).into_iter().for_each(|at| self.remove(at));
        }
        let (mut to, least) = (at, self.reach(at, dice));
        let parks = dice.one_in(4);
        while to > self.start() && (to > least || parks || self.clings[self.plan.steps[to]]) {
            let before = self.plan.steps[to - 1];
            if Some(before) == maker || problem.is_boundary(before) || at - to == MAX_SEARCH {
                break;
            }
            to -= 1;
        }
        self.touch(to..at + 1);
        self.insert(to, step, parks);
    }

    /// Moves a value to the top just before the step at `at`, or two that one opcode can move.
    fn raise(&mut self, at: usize, before: &Stack, dice: &mut Dice) {
        let problem = self.problem;
        let (depths, parks) = match dice.below(8) {
            0 => (2..4, false),
            1 => (4..6, false),
            kind => {
                let depth = dice.below(before.depth().max(1));
                (depth..depth + 1, kind < 5)
            }
        };
        if depths.start == 0 && !parks {
            return self.push_early(at, dice);
        }
        for value in depths.filter_map(|depth| before.at_depth(depth)) {
            if value < problem.tasks.len() && self.plan.ranks[problem.raise(value)] == ABSENT {
                self.insert(at, problem.raise(value), parks);
            }
        }
    }

    /// Pushes a long literal that a later step uses just before the step at `at`.
    fn push_early(&mut self, at: usize, dice: &mut Dice) {
        let (problem, steps) = (self.problem, &self.plan.steps);
        let later = steps[(at + dice.below(MAX_SEARCH / 4)).min(steps.len() - 1)];
        let operands = problem.tasks.get(later).map_or(0..0, |task| task.operands.clone());
        let is_long = |it: &TaskId| matches!(problem.tasks[*it].action, Action::Literal(2..));
        if let Some(step) =
            operands.map(|of| problem.used[of]).find(is_long).map(|it| problem.raise(it))
            && self.plan.ranks[step] == ABSENT
        {
            self.insert(at, step, false);
        }
    }

    /// Turns `(a b) c` into `a (b c)`, or the other way round.
    fn regroup(&mut self, at: usize, outer: TaskId, dice: &mut Dice) -> Option<()> {
        let (problem, task) = (self.problem, &self.problem.tasks[outer]);
        let first = dice.below(2);
        let inner_at = |side: usize| {
            let of = *self.plan.operands_of(problem, outer).get(side)?;
            let is_free = self.plan.ranks[problem.fetch(of)] == ABSENT;
            Some((side, problem.used[of])).filter(|it| is_free && problem.tasks[it.1].is_inner)
        };
        let (side, inner) = inner_at(first).or_else(|| inner_at(1 - first))?;
        let from = self.earlier(inner, at)?;
        let (inside, outside) = (problem.tasks[inner].operands.start, task.operands.start);
        let mut pairs = vec![[inside + side, outside + 1 - side]];
        if matches!(task.action, Action::Op { mirror: None, .. }) {
            pairs.extend([[inside, inside + 1], [outside, outside + 1]]);
        } else if dice.one_in(2) {
            pairs[0][0] = inside + 1 - side;
        }
        pairs.into_iter().for_each(|pair| self.exchange(pair));
        self.plan.steps[from..at].rotate_left(1);
        self.touch(from..at + 1);
        if dice.one_in(2) {
            self.advance(at - 1, dice);
        }
        Some(())
    }
}
