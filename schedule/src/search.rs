//! Simulated annealing over plans. Its budget is counted in steps and its randomness is seeded, so
//! the result is the same on every machine.
//!
//! A change is judged by playing only the steps that it touches, and those after them until the
//! stack is as it was. So a try takes no longer in a long script than in a short one.

use std::ops::Range;

use crate::assembler::Assembler;
use crate::dice::Dice;
use crate::plan::Plan;
use crate::problem::Problem;
use crate::stack::Stack;
use crate::trial::Trial;

/// What a byte costs, where a step that a plan could do without costs 1.
const BYTE: usize = 8;
/// A try is given up once it is this many bytes further behind than it may end.
const MAX_DEFICIT: usize = 6 * BYTE;
/// The most changes in one try, and how far each lies from the one before it at most.
const MAX_CHANGES: usize = 4;
const NEARBY: usize = 4;
/// How often in a hundred times a try makes no further change.
const STOP_PERCENT: usize = 60;
/// How often in [`ALWAYS`] times a change that costs a byte is kept: at first, and in the end.
const FIRST_ODDS: usize = 200;
const LAST_ODDS: usize = 20;
const ALWAYS: usize = 1_024;
/// In how many stages those odds fall.
const STAGES: usize = 16;
/// The work for each step of a plan, beyond which another plan beside it is the better use.
const ENOUGH_FOR_A_STEP: usize = 10_000;
/// After each stage, one plan in so many is replaced.
const REPLACED: usize = 4;

struct Search<'a> {
    problem: &'a Problem,
    trial: Trial<'a>,
    /// For each kept step, the stack before it and its cost.
    stacks: Vec<Stack>,
    costs: Vec<isize>,
    stack: Stack,
    /// How many steps have been played.
    work: usize,
}

/// The whole script of a plan, and the most values that it has on the two stacks.
pub(crate) fn play(problem: &Problem, plan: &Plan) -> (Assembler, usize) {
    let mut stack = Stack::start(problem, Assembler { keeps_all: true, ..Assembler::default() });
    let mut peak = stack.height();
    for &step in &plan.steps {
        stack.play(problem, plan, step);
        peak = peak.max(stack.height());
        if peak > problem.max_stack {
            break;
        }
    }
    (stack.assembler, peak)
}

/// A plan that is most likely shorter, found by playing about `work` steps.
///
/// With work to spare, several plans cool side by side, and after each stage copies of the best
/// take the places of the worst.
pub(crate) fn improve(problem: &Problem, plan: Plan, work: usize) -> Plan {
    let count = (work / ENOUGH_FOR_A_STEP / plan.steps.len()).max(1);
    let (mut plans, mut dice, share) = (vec![plan; count], Dice(0), work / STAGES / count);
    for left in (0..STAGES).rev() {
        let odds = LAST_ODDS + FIRST_ODDS * left * left / STAGES / STAGES;
        plans = plans.into_iter().map(|it| anneal(problem, it, share, odds, &mut dice)).collect();
        plans.sort_by_cached_key(|plan| play(problem, plan).0.size);
        plans.truncate(count - count / REPLACED);
        plans.extend_from_within(..count / REPLACED);
    }
    plans.swap_remove(0)
}

fn anneal(problem: &Problem, plan: Plan, work: usize, odds: usize, dice: &mut Dice) -> Plan {
    let count = plan.ranks.len();
    let mut search = Search {
        problem,
        stacks: std::iter::repeat_with(Stack::default).take(count).collect(),
        costs: vec![0; count],
        stack: Stack::start(problem, Assembler::default()),
        trial: Trial::new(problem, plan),
        work: 0,
    };
    search.record(0..search.trial.kept.len());
    while search.work < work {
        // Half of the time, a step that takes no byte may be added.
        let mut allowed = dice.below(2);
        while dice.below(ALWAYS) < odds {
            allowed += BYTE;
        }
        search.attempt(allowed, dice);
    }
    search.trial.plan
}

impl Search<'_> {
    /// Plays a step of the trial, and gives its cost.
    fn play(&mut self, step: usize) -> isize {
        let before = self.stack.assembler.size as isize;
        self.stack.play(self.problem, &self.trial.plan, step);
        self.work += 1;
        let is_optional = step >= self.problem.tasks.len();
        (self.stack.assembler.size as isize - before) * BYTE as isize + isize::from(is_optional)
    }

    /// Plays these kept steps from the present stack, and notes what each does.
    fn record(&mut self, positions: Range<usize>) {
        for at in positions {
            let step = self.trial.kept[at];
            self.stacks[step].copy_from(&self.stack);
            self.costs[step] = self.play(step);
        }
    }

    /// Makes a few changes, and keeps them unless they cost more than `allowed`.
    fn attempt(&mut self, allowed: usize, dice: &mut Dice) {
        let mut at = dice.below(self.trial.kept.len());
        let before = &self.stacks[self.trial.kept[at]];
        for _ in 0..MAX_CHANGES {
            self.trial.change(at, before, dice);
            if dice.below(100) < STOP_PERCENT && self.trial.touched().is_some() {
                break;
            }
            let near = (at + dice.below(2 * NEARBY + 1)).saturating_sub(NEARBY);
            at = near.min(self.trial.plan.steps.len() - 1);
        }
        self.work += 1;
        let Some(touched) = self.trial.touched() else { return };
        self.trial.rank(&touched);
        let first = self.trial.kept[touched[0].start];
        match self.judge(&touched, allowed as isize) {
            None => self.trial.undo(touched),
            Some(end) => {
                let start = touched[0].start;
                self.trial.keep(touched);
                self.stack.copy_from(&self.stacks[first]);
                self.record(start..end);
            }
        }
    }

    /// Where the trial's stack is again as it was, if it costs no more than `allowed` until there.
    fn judge(&mut self, [old, new]: &[Range<usize>; 2], allowed: isize) -> Option<usize> {
        self.stack.copy_from(&self.stacks[self.trial.kept[old.start]]);
        let mut spare = allowed;
        for at in old.clone() {
            spare += self.costs[self.trial.kept[at]];
        }
        for at in new.start..self.trial.plan.steps.len() {
            let step = self.trial.plan.steps[at];
            if at >= new.end {
                if self.stack.is_like(&self.stacks[step]) {
                    return (spare >= 0).then_some(at);
                }
                spare += self.costs[step];
            }
            spare -= self.play(step);
            if spare < -(MAX_DEFICIT as isize) || self.stack.height() > self.problem.max_stack {
                return None;
            }
        }
        (spare >= 0).then_some(self.trial.plan.steps.len())
    }
}
