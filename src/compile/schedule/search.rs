//! Simulated annealing over plans. Its budget is counted in steps and its randomness is seeded, so
//! the result is the same on every machine.

use super::plan::{BACKWARD, EAGER, FLIP, Order, PARK, PREFETCH, Plan, RAISE};
use super::problem::{Action, Problem, TaskId};
use super::stack::Stack;

/// With more items than this on the stack, other orders of work are tried from the start.
const CROWDED: usize = 64;
/// A small script gets this many tries for each task, and leaves the rest of the budget unused.
const TRIES_PER_TASK: usize = 40;
/// At the start, one change in this many that costs a byte is kept; at the end, none.
const FIRST_ODDS: usize = 32;

// Each of these odds is "one time in so many". They steer the search, and cannot make it wrong.
/// That a try makes no further change to a neighbour.
const STOP_ODDS: usize = 5;
/// That a change is to raise a shared value, to run a task one block further out, or to park its
/// result on the alt stack.
const RAISE_ODDS: usize = 4;
const LIFT_ODDS: usize = 8;
const PARK_ODDS: usize = 10;
/// That a change moves a task in its block's agenda: for an effect, and for any other task.
const EFFECT_MOVE_ODDS: usize = 2;
const TASK_MOVE_ODDS: usize = 5;
/// That an item goes back to the place that its first use gives it.
const RESET_ODDS: usize = 4;
/// How far an item may otherwise be moved from there, in half places.
const MAX_NUDGE: usize = 9;

/// SplitMix64.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits: u64 = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits ^ (bits >> 31)) % limit as u64) as usize
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }
}

/// The best schedule found by scheduling at most `work` tasks.
pub(super) fn search(problem: &Problem, work: usize) -> Stack {
    let (mut order, mut stack): (Order, Stack) = (Order::default(), Stack::default());
    let mut measure = |plan: &Plan, stack: &mut Stack| {
        order.arrange(problem, plan);
        stack.play(problem, plan, &order);
        if stack.peak > problem.max_stack { usize::MAX } else { stack.assembler.size() }
    };
    let mut current = Plan::first(problem);
    let mut cost = measure(&current, &mut stack);
    let is_crowded = stack.peak > CROWDED;
    if is_crowded {
        for other in [false, true].map(|is_late| Plan::in_step(problem, is_late)) {
            let measured = measure(&other, &mut stack);
            if measured < cost {
                (current, cost) = (other, measured);
            }
        }
    }
    let mut best: (usize, Plan) = (cost, current.clone());
    let is_open = |value: &TaskId| {
        !matches!(problem.tasks[*value].action, Action::Block | Action::Literal(1))
    };
    let open: Vec<TaskId> = (0..problem.tasks.len()).filter(is_open).collect();
    let tries: usize = (TRIES_PER_TASK * open.len()).min(work / problem.tasks.len());
    let (mut dice, mut trial) = (Dice(0), current.clone());
    for remaining in (0..tries).rev() {
        trial.copy_from(&current);
        let mut value = open[dice.below(open.len())];
        mutate(problem, &mut trial, value, &mut dice);
        // Most changes do nothing alone, and many pay only together with one to a neighbour.
        while !dice.one_in(STOP_ODDS) {
            let task = &problem.tasks[value];
            let near = task.operands.iter().chain(&task.users);
            value = near.clone().nth(dice.below(near.count() + 1)).copied().unwrap_or(value);
            mutate(problem, &mut trial, value, &mut dice);
        }
        let measured = measure(&trial, &mut stack);
        if (cost..measured).all(|_| dice.below(FIRST_ODDS * tries) < remaining) {
            std::mem::swap(&mut current, &mut trial);
            cost = measured;
            if cost < best.0 {
                best.0 = cost;
                best.1.copy_from(&current);
            }
        }
    }
    if tries > 0 || is_crowded {
        measure(&best.1, &mut stack);
    }
    stack
}

impl Plan {
    fn copy_from(&mut self, other: &Plan) {
        self.modes.clone_from(&other.modes);
        self.agendas.clone_from(&other.agendas);
        self.nudges.clone_from(&other.nudges);
        self.placement.clone_from(&other.placement);
    }
}

fn mutate(problem: &Problem, plan: &mut Plan, value: TaskId, dice: &mut Dice) {
    let task = &problem.tasks[value];
    let is_effect = problem.blocks[task.block].effects.contains(&value);
    let is_shared = task.users.len() > 1;
    if is_shared && dice.one_in(RAISE_ODDS) {
        plan.modes[value] ^= RAISE;
        return;
    }
    if task.can_lift() && dice.one_in(LIFT_ODDS) {
        plan.placement = plan.placement.with_lift(problem, value, dice.one_in(2)).into();
        return;
    }
    if task.action != Action::Item && dice.one_in(PARK_ODDS) {
        plan.modes[value] ^= PARK;
        return;
    }
    let modes: &[u8] = match (task.action, task.operands.len()) {
        (Action::Item, _) => {
            plan.nudges[value] = if dice.one_in(RESET_ODDS) {
                0
            } else {
                dice.below(2 * MAX_NUDGE + 1) as i8 - MAX_NUDGE as i8
            };
            return;
        }
        (Action::Literal(_), _) => &[EAGER],
        _ if dice.one_in(if is_effect { EFFECT_MOVE_ODDS } else { TASK_MOVE_ODDS }) => &[],
        (Action::If(_), _) => &[BACKWARD, FLIP, EAGER],
        (Action::Part, _) => &[],
        (Action::Op { mirror: Some(_), .. }, _) => &[BACKWARD, PREFETCH, EAGER, FLIP],
        (_, 2..) => &[BACKWARD, PREFETCH, EAGER],
        _ => &[EAGER],
    };
    if !modes.is_empty() {
        plan.modes[value] ^= modes[dice.below(modes.len())];
        return;
    }
    let agenda = &mut plan.agendas[plan.placement.block_of[value]];
    let listed = agenda.iter().position(|other| *other == value);
    if let Some(at) = listed {
        agenda.remove(at);
    }
    if is_effect || listed.is_none() || dice.one_in(2) {
        agenda.insert(dice.below(agenda.len() + 1), value);
    }
}
