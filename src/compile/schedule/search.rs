//! Simulated annealing over plans. Its budget is counted in steps and its randomness is seeded, so
//! the result is the same on every machine.

use super::plan::{BACKWARD, EAGER, FLIP, Order, PARK, PREFETCH, Plan, RAISE};
use super::problem::{Action, Problem, Value};
use super::stack::Stack;

/// The most items that either chain's stack holds, less those that an opcode's own pushes need.
pub(super) const MAX_STACK: usize = 996;
/// With more items than this, other orders of work are tried from the start.
const CROWDED: usize = 64;
const TRIES_PER_TASK: usize = 40;
/// The most tasks to schedule in all tries together. The library's own unoptimised unit tests
/// search less; the campaign and the integration tests do not.
pub(in crate::compile) const MAX_WORK: usize =
    if cfg!(all(test, debug_assertions)) { 30_000 } else { 400_000 };
/// At the start, one change in this many that costs a byte is kept; at the end, none.
const FIRST_ODDS: usize = 32;

/// SplitMix64.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits: u64 = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits ^ (bits >> 31)) % limit as u64) as usize
    }
}

/// The best schedule found by scheduling at most `work` tasks.
pub(super) fn search(problem: &Problem, work: usize) -> Stack {
    let (mut order, mut stack): (Order, Stack) = (Order::default(), Stack::default());
    let mut measure = |plan: &Plan, stack: &mut Stack| {
        order.arrange(problem, plan);
        stack.play(problem, plan, &order);
        if stack.peak > MAX_STACK { usize::MAX } else { stack.tape.size() }
    };
    let mut current: Plan = Plan::first(problem);
    let mut cost: usize = measure(&current, &mut stack);
    let is_crowded: bool = stack.peak > CROWDED;
    for is_late in [false, true].into_iter().filter(|_| is_crowded) {
        let other: Plan = Plan::in_step(problem, is_late);
        let measured: usize = measure(&other, &mut stack);
        if measured < cost {
            (current, cost) = (other, measured);
        }
    }
    let mut best: (usize, Plan) = (cost, current.clone());
    let is_open =
        |value: &Value| !matches!(problem.tasks[*value].action, Action::Block | Action::Literal(1));
    let open: Vec<Value> = (0..problem.tasks.len()).filter(is_open).collect();
    let tries: usize = (TRIES_PER_TASK * open.len()).min(work / problem.tasks.len());
    let (mut dice, mut trial): (Dice, Plan) = (Dice(0), current.clone());
    for remaining in (0..tries).rev() {
        trial.copy_from(&current);
        let mut value: Value = open[dice.below(open.len())];
        mutate(problem, &mut trial, value, &mut dice);
        // Most changes do nothing alone, and many pay only together with one to a neighbour.
        while dice.below(5) > 0 {
            let task: &super::problem::Task = &problem.tasks[value];
            let near = task.operands.iter().chain(&task.users);
            value = near.clone().nth(dice.below(near.count() + 1)).copied().unwrap_or(value);
            mutate(problem, &mut trial, value, &mut dice);
        }
        let measured: usize = measure(&trial, &mut stack);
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
        self.homes.clone_from(&other.homes);
    }
}

fn mutate(problem: &Problem, plan: &mut Plan, value: Value, dice: &mut Dice) {
    let task: &super::problem::Task = &problem.tasks[value];
    let is_effect: bool = problem.blocks[task.block].effects.contains(&value);
    let is_shared: bool = task.users.len() > 1;
    if is_shared && dice.below(4) == 0 {
        plan.modes[value] ^= RAISE;
        return;
    }
    if task.can_lift() && dice.below(8) == 0 {
        plan.homes = plan.homes.with_lift(problem, value, dice.below(2) == 0).into();
        return;
    }
    if task.action != Action::Item && dice.below(10) == 0 {
        plan.modes[value] ^= PARK;
        return;
    }
    let modes: &[u8] = match (task.action, task.operands.len()) {
        (Action::Item, _) => {
            plan.nudges[value] = if dice.below(4) == 0 { 0 } else { dice.below(19) as i8 - 9 };
            return;
        }
        (Action::Literal(_), _) => &[EAGER],
        _ if dice.below(if is_effect { 2 } else { 5 }) == 0 => &[],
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
    let agenda: &mut Vec<Value> = &mut plan.agendas[plan.homes.block_of[value]];
    let listed: Option<usize> = agenda.iter().position(|other| *other == value);
    listed.into_iter().for_each(|at| _ = agenda.remove(at));
    if is_effect || listed.is_none() || dice.below(2) == 0 {
        agenda.insert(dice.below(agenda.len() + 1), value);
    }
}
