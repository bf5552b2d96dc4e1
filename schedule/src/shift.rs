//! Moves a step of a plan, and with it whatever must stay on the same side of it.

use std::ops::Range;

use crate::dice::Dice;
use crate::plan::{Step, StepId};
use crate::problem::Action;
use crate::trial::Trial;

/// How far a step is moved at most: usually a little, and now and then a long way.
const DISTANCES: [usize; 8] = [2, 3, 4, 6, 10, 16, 40, 160];
/// How far a change looks for the step that it concerns.
pub(crate) const MAX_SEARCH: usize = 160;

impl Trial<'_> {
    /// A position somewhat before `at`.
    pub(crate) fn reach(&self, at: usize, dice: &mut Dice) -> usize {
        let most = DISTANCES[dice.below(DISTANCES.len())];
        at.saturating_sub(1 + dice.below(most)).max(self.start())
    }

    /// The end of the run of steps that cling to the one at `at`.
    fn run_end(&self, at: usize) -> usize {
        let clinging = self.plan.steps[at + 1..].iter().take_while(|it| self.clings[**it]);
        at + 1 + clinging.take(MAX_SEARCH).count()
    }

    /// Takes the step at `at` sooner, with all that it needs.
    pub(crate) fn advance(&mut self, at: usize, dice: &mut Dice) {
        let (problem, mut to) = (self.problem, self.reach(at, dice));
        while to > self.start() && at - to < MAX_SEARCH && self.clings[self.plan.steps[to]] {
            to -= 1;
        }
        self.moves += 1;
        let (end, mark) = (self.run_end(at), self.moves);
        (at..end).for_each(|it| self.marks[self.plan.steps[it]] = mark);
        let mut block = None;
        for position in (to..end).rev() {
            let step = self.plan.steps[position];
            if self.marks[step] == mark {
                self.plan.needs(problem, step, |need| {
                    self.marks[need] = mark;
                    false
                });
            }
            if problem.is_boundary(step) {
                block = Some(problem.tasks[step].block);
            }
        }
        self.part(to..end, true, block);
    }

    /// Takes the step at `at` later, with all that needs it, and perhaps what only it needs.
    pub(crate) fn delay(&mut self, at: usize, dice: &mut Dice) {
        let (problem, last) = (self.problem, self.plan.steps.len() - 1);
        let most = DISTANCES[dice.below(DISTANCES.len())];
        let end = self.run_end((self.run_end(at) + dice.below(most)).min(last - 1));
        if at >= end {
            return;
        }
        self.moves += 1;
        let (mut from, mark) = (at, self.moves);
        self.marks[self.plan.steps[at]] = mark;
        let takes_feeders = dice.one_in(2);
        while from > self.start() && at - from < MAX_SEARCH {
            let feeder = self.plan.steps[from - 1];
            let users = match problem.step(feeder) {
                Step::Run(task) => &problem.tasks[task].uses[..],
                Step::Fetch(of) => &[of],
                Step::Raise(_) => &[],
            };
            let feeds = users.iter().any(|it| self.marks[self.plan.users[*it]] == mark);
            if !feeds || !takes_feeders && !self.clings[self.plan.steps[from]] {
                break;
            }
            (self.marks[feeder], from) = (mark, from - 1);
        }
        let mut block = None;
        for position in from..end {
            let step = self.plan.steps[position];
            if self.plan.needs(problem, step, |need| self.marks[need] == mark) {
                self.marks[step] = mark;
            }
            block = match problem.tasks.get(step).map(|task| task.action) {
                Some(Action::If([first, _])) => Some(first),
                Some(Action::End(own)) => match problem.arms(own) {
                    Some([first, second]) if own == first => Some(second),
                    _ => problem.blocks[own].parent.map(|(outer, _)| outer),
                },
                _ => block,
            };
        }
        self.part(from..end, false, block);
    }

    /// Moves the marked steps among these to the front or to the back, unless one may not run in
    /// `block`, where they would then lie.
    fn part(&mut self, positions: Range<usize>, to_front: bool, block: Option<usize>) {
        let (problem, plan) = (self.problem, &self.plan);
        let is_marked = |step: &StepId| self.marks[*step] == self.moves;
        if let Some(block) = block {
            let may_run = |step: StepId| match problem.step(step) {
                Step::Run(id) => {
                    let task = &problem.tasks[id];
                    !problem.is_boundary(id)
                        && problem.encloses(task.outermost, block)
                        && problem.encloses(block, task.block)
                }
                Step::Fetch(of) => {
                    problem.encloses(problem.tasks[problem.used[of]].outermost, block)
                        && problem.encloses(block, problem.tasks[plan.users[of]].block)
                }
                Step::Raise(_) => true,
            };
            if !plan.steps[positions.clone()]
                .iter()
                .filter(|it| is_marked(it))
                .all(|it| may_run(*it))
            {
                return;
            }
        }
        let steps = &mut self.plan.steps[positions.clone()];
        let goes_first = |step: StepId| (self.marks[step] == self.moves) == to_front;
        let Some(first) = steps.iter().position(|it| !goes_first(*it)) else { return };
        let Some(last) = steps.iter().rposition(|it| goes_first(*it)).filter(|it| *it > first)
        else {
            return;
        };
        self.moved.clear();
        let mut next = first;
        for at in first..=last {
            if goes_first(steps[at]) {
                steps[next] = steps[at];
                next += 1;
            } else {
                self.moved.push(steps[at]);
            }
        }
        steps[next..=last].copy_from_slice(&self.moved);
        self.touch(positions.start + first..positions.start + last + 1);
    }
}
